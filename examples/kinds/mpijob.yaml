# For the MPI Operator: a launcher that lists its two workers, which are stopped when it ends.
#   trainctl submit -f examples/kinds/mpijob.yaml --wait
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: hello-mpi
spec:
  runPolicy:
    cleanPodPolicy: Running
    backoffLimit: 0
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
