# Stays Queued, half a CPU short, until the holder goes. Time in the queue does not count against --start-timeout.
#   trainctl submit -f examples/queues/waiter.yaml --queue-timeout 1h --start-timeout 10m --start-attempts 3
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: waiter
  labels:
    kueue.x-k8s.io/queue-name: one-at-a-time
spec:
  entrypoint: python -c 'print(sum(n * n for n in range(1000)))'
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
