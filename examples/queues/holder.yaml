# Holds 1 of the queue's 1.5 CPUs for an hour, or until it is deleted: half for the head, half for the submitter.
#   trainctl submit -f examples/queues/holder.yaml --until running
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: holder
  labels:
    kueue.x-k8s.io/queue-name: one-at-a-time
spec:
  entrypoint: python -c 'import time; time.sleep(3600)'
  # Kueue refuses a RayJob whose cluster would outlive it.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.54.0
    headGroupSpec:
      rayStartParams:
        object-store-memory: "100000000"
        disable-usage-stats: "true"
      template:
        spec:
          terminationGracePeriodSeconds: 5
          containers:
            - name: head
              image: rayproject/ray:2.54.0
              resources:
                requests: {cpu: 500m, memory: 2Gi}
