"""Fits a line on several processes. docs/tutorial.md runs it, and breaks it with the variable FAULT."""

import os
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

STEPS = 60
FAULT = os.environ.get("FAULT", "none")


def load_batch(step):
    width = 8
    if dist.get_rank() == 1 and step == 33:
        if FAULT == "crash":
            width = 7
        if FAULT == "hang":
            time.sleep(3600)
    time.sleep(0.2)
    inputs = torch.randn(32, width)
    return inputs, inputs.sum(dim=1, keepdim=True)


def main():
    dist.init_process_group("gloo")
    model = DistributedDataParallel(torch.nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for step in range(1, STEPS + 1):
        inputs, targets = load_batch(step)
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if dist.get_rank() == 0 and step % 5 == 0:
            print(f"step {step}/{STEPS} loss {loss.item():.4f}", flush=True)
    if dist.get_rank() == 0:
        torch.save(model.module.state_dict(), "/out/last.pt")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
