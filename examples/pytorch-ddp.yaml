# Three ranks of real data-parallel training, on CPUs. It needs the Kubeflow Training Operator.
# As written, the last rank runs out of memory in epoch 3, and takes the others with it:
#   trainctl submit -f examples/pytorch-ddp.yaml --wait
# With a smaller shard it finishes:
#   trainctl recreate ddp --env SHARD_MB=50 --wait
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: ddp
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &rank
        spec:
          containers:
            - name: pytorch
              image: pytorch/pytorch:2.9.1-cuda12.8-cudnn9-runtime
              env:
                - name: SHARD_MB
                  value: "2000"
              resources:
                requests: {cpu: 100m}
                limits: {memory: 1Gi}
              command:
                - python
                - -uc
                - |
                  import os, torch, torch.distributed as dist
                  dist.init_process_group("gloo")
                  rank, last = dist.get_rank(), dist.get_world_size() - 1
                  model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
                  x = torch.randn(256, 8)
                  for epoch in range(1, 6):
                      for step in range(10):
                          loss = (model(x) - x.sum(1, keepdim=True)).pow(2).mean()
                          model.zero_grad()
                          loss.backward()
                          for weight in model.parameters():
                              weight.data -= 0.05 * weight.grad
                      print(f"epoch {epoch} loss {loss.item():.4f}")
                      if epoch == 3 and rank == last:
                          print("loading validation shard")
                          shard = torch.ones(int(os.environ["SHARD_MB"]) << 20, dtype=torch.uint8)
                  dist.destroy_process_group()
    Worker:
      replicas: 2
      restartPolicy: Never
      template: *rank
