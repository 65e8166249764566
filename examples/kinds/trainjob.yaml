# A runtime of its own, and a TrainJob that runs it on two nodes.
#   trainctl submit -f examples/kinds/trainjob.yaml --wait
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: hello-runtime
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              backoffLimit: 0
              template:
                spec:
                  restartPolicy: Never
                  containers:
                    - name: node
                      image: busybox:1.37
                      command: [sh, -c, "true"]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: hello-trainjob
spec:
  runtimeRef:
    kind: TrainingRuntime
    name: hello-runtime
  trainer:
    numNodes: 2
    command: [sh, -c, 'echo "node $PET_NODE_RANK of $PET_NNODES"; sleep 10']
