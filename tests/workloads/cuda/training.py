"""Three PyTorch training steps. With an argument, the last runs under PyTorch's own profiler, or
is followed by NCCL operations."""

import sys

import torch
import torch.distributed

mode = sys.argv[1] if len(sys.argv) > 1 else ""
torch.manual_seed(0)
layers = [torch.nn.Linear(4096, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 16)]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.Adam(model.parameters())
batch = torch.randn(2048, 4096)


def step():
    with torch.cuda.nvtx.range("step"):
        optimizer.zero_grad()
        loss = model(batch.cuda()).square().mean()
        loss.backward()
        optimizer.step()
        return loss.item()


step()
step()
if mode == "profiler":
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        step()
    print(sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profiler.events()))
else:
    print(step())
if mode == "nccl":
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
    torch.distributed.all_to_all_single(torch.empty(1000).cuda(), torch.ones(1000).cuda())
    torch.cuda.synchronize()
    torch.distributed.destroy_process_group()
