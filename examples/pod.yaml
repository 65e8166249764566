# A Pod with no job beside it is the job.
#   trainctl submit -f examples/pod.yaml --wait
apiVersion: v1
kind: Pod
metadata:
  name: hello-pod
spec:
  restartPolicy: Never
  containers:
    - name: train
      image: busybox:1.37
      command: [sh, -c, "echo training; sleep 10"]
