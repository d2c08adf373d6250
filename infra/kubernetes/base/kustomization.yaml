# What both ways of running share.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [settings.yaml, cache.yaml]
images:
  - {name: sizzle, newName: registry.example.com/sizzle}
