"""Data-parallel training with a common mistake, for docs/tutorial-pytorch.md."""

import os

import torch
import torch.distributed as dist

rank, local_rank = int(os.environ["RANK"]), int(os.environ["LOCAL_RANK"])
if torch.cuda.device_count() == 1:
    # NCCL lets ranks share a GPU only if it takes them for different hosts.
    os.environ.update(NCCL_HOSTID=f"host-{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
torch.cuda.set_device(local_rank % torch.cuda.device_count())
dist.init_process_group("nccl")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 512).cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

for step in range(1, 101):
    optimizer.zero_grad()
    loss = model(torch.randn(64, 512, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
    if step % 50 == 0 and rank == 0:
        dist.all_reduce(loss.detach(), dist.ReduceOp.AVG)
        print(f"step {step}: loss {loss.item():.3f}", flush=True)
torch.cuda.synchronize()
dist.destroy_process_group()
