# A Job of two ranks inside an AppWrapper, which resets it up to twice if it fails.
#   trainctl submit -f examples/kinds/appwrapper.yaml --wait
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata:
  name: hello-wrapper
  annotations:
    workload.codeflare.dev.appwrapper/retryLimit: "2"
spec:
  components:
    - template:
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: hello-wrapper
        spec:
          completions: 2
          parallelism: 2
          completionMode: Indexed
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: train
                  image: busybox:1.37
                  command: [sh, -c, 'echo "rank $JOB_COMPLETION_INDEX"; sleep 10']
