# A Ray cluster of a head and one worker, which sums squares and is then shut down.
#   trainctl submit -f examples/kinds/rayjob.yaml --wait
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: hello-ray
spec:
  entrypoint: >-
    python -c "import ray; square = ray.remote(lambda n: n * n); print(sum(ray.get([square.remote(n) for n in range(10)])))"
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.54.0
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: head
              image: rayproject/ray:2.54.0
              resources:
                requests:
                  cpu: 500m
                  memory: 1Gi
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 1
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: rayproject/ray:2.54.0
                resources:
                  requests:
                    cpu: 500m
                    memory: 1Gi
