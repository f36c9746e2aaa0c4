"""Loads one part of the GPU at a time, in a range each. It prints how many bytes it copied, and how
many millijoules the GPU used meanwhile."""

import json
import time

import pynvml
import torch

matrix = torch.randn(16384, 16384, device="cuda", dtype=torch.bfloat16)
source, target = (torch.zeros(4 << 30, device="cuda", dtype=torch.uint8) for _ in range(2))
pinned = torch.zeros(1 << 29, dtype=torch.uint8).pin_memory()
pynvml.nvmlInit()
gpu = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{torch.cuda.get_device_properties(0).uuid}")


def load(name, seconds, work):
    """Returns how often the work was done."""
    times, end = 0, time.monotonic() + seconds
    with torch.cuda.nvtx.range(name):
        while time.monotonic() < end:
            work()
            torch.cuda.synchronize()
            times += 1
    return times


matrix @ matrix
time.sleep(0.5)
energy_mj = -pynvml.nvmlDeviceGetTotalEnergyConsumption(gpu)
with torch.cuda.nvtx.range("all"):
    load("product", 3, lambda: matrix @ matrix)
    load("copy", 1.2, lambda: target.copy_(source))
    uploads = load("upload", 1.2, lambda: target[: len(pinned)].copy_(pinned, non_blocking=True))
energy_mj += pynvml.nvmlDeviceGetTotalEnergyConsumption(gpu)
time.sleep(0.5)
print(json.dumps({"uploaded_bytes": uploads * len(pinned), "energy_mj": energy_mj}))
