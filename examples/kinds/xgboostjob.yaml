# A master and a worker, which print the ranks that the Training Operator gives them.
#   trainctl submit -f examples/kinds/xgboostjob.yaml --wait
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: hello-xgboost
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: xgboost
              image: busybox:1.37
              command: [sh, -c, 'echo "rank $RANK of $WORLD_SIZE"; sleep 15']
    Worker:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: xgboost
              image: busybox:1.37
              command: [sh, -c, 'echo "rank $RANK of $WORLD_SIZE"; sleep 10']
