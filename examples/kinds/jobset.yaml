# One step that prepares the data, and then two workers.
#   trainctl submit -f examples/kinds/jobset.yaml --wait
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: hello-jobset
spec:
  replicatedJobs:
    - name: prepare
      template:
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'echo "preparing the data"; sleep 2']
    - name: worker
      dependsOn:
        - name: prepare
          status: Complete
      template:
        spec:
          parallelism: 2
          completions: 2
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: busybox:1.37
                  command: [sh, -c, 'echo "worker $JOB_COMPLETION_INDEX"; sleep 10']
