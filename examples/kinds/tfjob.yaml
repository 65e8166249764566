# A chief, a worker and a parameter server, which is stopped when the chief ends.
#   trainctl submit -f examples/kinds/tfjob.yaml --wait
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: hello-tf
spec:
  runPolicy:
    cleanPodPolicy: Running
  tfReplicaSpecs:
    Chief:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: tensorflow
              image: busybox:1.37
              command: [sh, -c, 'echo "$TF_CONFIG"; sleep 15']
    Worker:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: tensorflow
              image: busybox:1.37
              command: [sh, -c, 'echo "$TF_CONFIG"; sleep 10']
    PS:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: tensorflow
              image: busybox:1.37
              command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
