# A Volcano job whose master starts once both workers are ready, and ends the job when it is done.
#   trainctl submit -f examples/kinds/vcjob.yaml --wait
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: hello-volcano
spec:
  schedulerName: volcano
  # Only the workers: the master has no pod until they run, so a gang of three would never form.
  minAvailable: 2
  plugins:
    svc: []
  tasks:
    - name: master
      replicas: 1
      dependsOn:
        name: [worker]
      policies:
        - event: TaskCompleted
          action: CompleteJob
        - event: PodFailed
          action: TerminateJob
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, "cat /etc/volcano/worker.host; sleep 10"]
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:1.37
              command: [sh, -c, 'trap "exit 0" TERM; sleep 3600 & wait']
