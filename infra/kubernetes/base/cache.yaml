# The driver's weights, so that they are fetched and converted once. Workers get theirs from the driver.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sizzle-cache
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
