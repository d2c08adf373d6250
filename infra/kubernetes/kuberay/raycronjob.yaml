# The nightly run on a Ray cluster that exists only while it lasts. RayCronJob needs KubeRay 1.6 and its feature gate.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: sizzle-nightly
spec:
  schedule: "0 2 * * *" # In the operator's time zone. From KubeRay 1.7, `timeZone` sets another.
  jobTemplate:
    entrypoint: sizzle run s3://footage --lake s3://lake --json
    shutdownAfterJobFinishes: true
    ttlSecondsAfterFinished: 300
    activeDeadlineSeconds: 72000 # It ends before the next one starts.
    backoffLimit: 0 # KubeRay retries whatever the exit code, and a retry after code 3 would hide the failed videos.
    rayClusterSpec:
      rayVersion: 2.61.0
      authOptions: {mode: token}
      headGroupSpec:
        rayStartParams: {num-cpus: "0"} # It plans, gates and publishes.
        template:
          spec:
            automountServiceAccountToken: false
            enableServiceLinks: false # The head's Service would otherwise add SIZZLE_* variables.
            securityContext: &pod-security {runAsNonRoot: true, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
            containers:
              - name: ray
                image: sizzle:cpu
                envFrom: &variables [{configMapRef: {name: sizzle}}, {secretRef: {name: sizzle, optional: true}}]
                securityContext: &security {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
                resources:
                  limits: {cpu: "2", memory: 8Gi}
                volumeMounts: [{name: cache, mountPath: /cache}]
            volumes: [{name: cache, persistentVolumeClaim: {claimName: sizzle-cache}}]
      # The sizes are fixed, because a run divides its work among the CPUs and GPUs that it finds.
      workerGroupSpecs:
        - groupName: cpu # Decoding, speech and scoring; also the encoders, where there is no GPU.
          replicas: 4
          minReplicas: 4
          maxReplicas: 4
          rayStartParams: {}
          template:
            spec:
              automountServiceAccountToken: false
              enableServiceLinks: false
              securityContext: *pod-security
              containers:
                - name: ray
                  image: sizzle:cpu
                  envFrom: *variables
                  securityContext: *security
                  resources:
                    limits: {cpu: "8", memory: 16Gi}
        - groupName: gpu # The encoders. Set all three counts to 0 to do without.
          replicas: 1
          minReplicas: 1
          maxReplicas: 1
          rayStartParams: {}
          template:
            spec:
              automountServiceAccountToken: false
              enableServiceLinks: false
              securityContext: *pod-security
              tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
              containers:
                - name: ray
                  image: sizzle:cuda
                  envFrom: *variables
                  securityContext: *security
                  resources:
                    limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
    # It starts the run and follows its log. KubeRay's default pod is refused where the `restricted` standard holds.
    submitterPodTemplate:
      spec:
        restartPolicy: Never
        automountServiceAccountToken: false
        securityContext: *pod-security
        containers:
          - name: submitter
            image: sizzle:cpu
            securityContext: *security
            resources:
              requests: {cpu: 500m, memory: 200Mi}
              limits: {cpu: "1", memory: 1Gi}
