# Four ranks each throw a million darts at a square, with a seed of their own, and estimate pi from the hits.
#   trainctl submit -f examples/estimate-pi.yaml --wait
apiVersion: batch/v1
kind: Job
metadata:
  name: estimate-pi
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: estimate
          image: busybox:1.37
          command:
            - awk
            - |
              BEGIN {
                rank = ENVIRON["JOB_COMPLETION_INDEX"]
                srand(rank + 1)
                for (darts = 1; darts <= 1000000; darts++) {
                  x = rand(); y = rand()
                  if (x * x + y * y <= 1) hits++
                  estimate = 4 * hits / darts
                  if (darts % 250000 == 0) printf "rank %d: %d darts, pi is about %.4f\n", rank, darts, estimate
                }
                error = estimate - 3.14159265
                exit (error > 0.02 || error < -0.02)
              }
          resources:
            requests: {cpu: 50m, memory: 16Mi}
