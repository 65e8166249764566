# Fits the line y = 3x + 2 by gradient descent, and fails on purpose: the learning rate is too high, so the loss explodes.
#   trainctl submit -f examples/diverging-fit.yaml --wait
#   trainctl describe fit-line
# Change LEARNING_RATE to "0.5" and it converges:
#   trainctl recreate -f examples/diverging-fit.yaml --wait
apiVersion: batch/v1
kind: Job
metadata:
  name: fit-line
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: busybox:1.37
          env:
            - name: LEARNING_RATE
              value: "1.5"
          command:
            - awk
            - |
              BEGIN {
                rate = ENVIRON["LEARNING_RATE"]
                for (epoch = 1; epoch <= 200; epoch++) {
                  loss = dw = db = 0
                  for (i = 0; i < 100; i++) {
                    x = i / 100
                    miss = w * x + b - (3 * x + 2)
                    loss += miss * miss / 100; dw += 2 * miss * x / 100; db += 2 * miss / 100
                  }
                  if (epoch <= 5 || epoch % 50 == 0) printf "epoch %d loss %.6f\n", epoch, loss
                  if (loss > 1000000) {
                    printf "error: the loss diverged at epoch %d with learning rate %s\n", epoch, rate
                    exit 1
                  }
                  w -= rate * dw; b -= rate * db
                }
                printf "fitted y = %.3fx + %.3f\n", w, b
              }
          resources:
            requests: {cpu: 50m, memory: 16Mi}
