# The nightly run in one pod, with an embedded Ray. It needs no operator.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sizzle-nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 72000
      backoffLimit: 4 # The waits add up to more than the lease of a killed run.
      podFailurePolicy:
        rules:
          # Wrong settings; published, with too many failed videos.
          - action: FailJob
            onExitCodes: {containerName: sizzle, operator: In, values: [2, 3]}
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false # A Service named sizzle-* would otherwise add SIZZLE_* variables.
          securityContext: {runAsNonRoot: true, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: sizzle
              image: sizzle:cpu
              args: [sizzle, run, "s3://footage", --lake, "s3://lake", --json]
              envFrom: [{configMapRef: {name: sizzle}}, {secretRef: {name: sizzle, optional: true}}]
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              resources:
                limits: {cpu: "8", memory: 16Gi}
              volumeMounts:
                - {name: cache, mountPath: /cache}
                - {name: shared-memory, mountPath: /dev/shm}
          volumes:
            - {name: cache, persistentVolumeClaim: {claimName: sizzle-cache}}
            - {name: shared-memory, emptyDir: {medium: Memory}}
