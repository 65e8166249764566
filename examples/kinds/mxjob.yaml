# A scheduler, a server and a worker. It needs Training Operator 1.8 or older.
#   trainctl submit -f examples/kinds/mxjob.yaml --wait
apiVersion: kubeflow.org/v1
kind: MXJob
metadata:
  name: hello-mx
spec:
  jobMode: MXTrain
  mxReplicaSpecs:
    Scheduler:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: mxnet
              image: busybox:1.37
              command: [sh, -c, 'echo "$DMLC_ROLE"; sleep 15']
    Server:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: mxnet
              image: busybox:1.37
              command: [sh, -c, 'echo "$DMLC_ROLE"; sleep 10']
    Worker:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: mxnet
              image: busybox:1.37
              command: [sh, -c, 'echo "$DMLC_ROLE"; sleep 10']
