# For the Training Operator: a launcher that lists its two workers, which are stopped when it ends.
#   trainctl submit -f examples/kinds/mpijob-v1.yaml --wait
apiVersion: kubeflow.org/v1
kind: MPIJob
metadata:
  name: hello-mpi-v1
spec:
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: launcher
              image: busybox:1.37
              command: [sh, -c, "cat /etc/mpi/hostfile; sleep 10"]
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: worker
              image: busybox:1.37
              command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
