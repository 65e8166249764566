# Two processes, which print their ids. It needs Training Operator 1.9.
#   trainctl submit -f examples/kinds/jaxjob.yaml --wait
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: hello-jax
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: jax
              image: busybox:1.37
              command: [sh, -c, 'echo "process $PROCESS_ID of $NUM_PROCESSES"; sleep 10']
