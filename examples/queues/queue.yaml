# A Kueue queue with room for one of the two jobs in this folder. Applying it takes an administrator's rights.
#   kubectl apply -f examples/queues/queue.yaml
# Before Kueue 0.15, write v1beta1 for v1beta2.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: example-any-node
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: example-one-at-a-time
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: example-any-node
          resources:
            - {name: cpu, nominalQuota: 1500m}
            - {name: memory, nominalQuota: 8Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: one-at-a-time
spec:
  clusterQueue: example-one-at-a-time
