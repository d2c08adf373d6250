# Every pod gets these variables, and those of the Secret `sizzle`, which you create.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sizzle
data:
  AWS_DEFAULT_REGION: us-east-1
  SIZZLE_MAX_RUNTIME: 6h
  SIZZLE_MIN_AGE: 10m
