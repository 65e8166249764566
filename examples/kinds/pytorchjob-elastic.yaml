# Three workers and no master. The job is Running as soon as two have started.
#   trainctl submit -f examples/kinds/pytorchjob-elastic.yaml --wait
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: hello-pytorch-elastic
spec:
  runPolicy:
    backoffLimit: 3
  elasticPolicy:
    rdzvBackend: c10d
    minReplicas: 2
    maxReplicas: 3
  pytorchReplicaSpecs:
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: pytorch
              image: busybox:1.37
              command: [sh, -c, 'echo "$PET_NNODES nodes meet at $PET_RDZV_ENDPOINT"; sleep 10']
