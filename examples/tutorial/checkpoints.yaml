# A place for results that outlives the job. docs/tutorial.md uses it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: checkpoints
spec:
  # Every pod of the job mounts it, and they may be on different nodes.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
