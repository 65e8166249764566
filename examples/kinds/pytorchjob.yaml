# A master and two workers, which print the ranks that the Training Operator gives them.
#   trainctl submit -f examples/kinds/pytorchjob.yaml --wait
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: hello-pytorch
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: pytorch
              image: busybox:1.37
              command: [sh, -c, 'echo "rank $RANK of $WORLD_SIZE"; sleep 20']
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: pytorch
              image: busybox:1.37
              command: [sh, -c, 'echo "rank $RANK of $WORLD_SIZE"; sleep 10']
