# Two workers in collective mode, which print where they meet.
#   trainctl submit -f examples/kinds/paddlejob.yaml --wait
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: hello-paddle
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: paddle
              image: busybox:1.37
              command: [sh, -c, 'echo "$PADDLE_NNODES nodes meet at $PADDLE_MASTER"; sleep 10']
