"""A PyTorch training loop without annotations. It prints its steps and their time, in ns."""

import sys
import time

import torch

STEPS = 60


def make_model(kind):
    if kind == "transformer":
        layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
        return torch.nn.TransformerEncoder(layer, 4), (32, 256, 512)
    blocks = [[torch.nn.Conv2d(64, 64, 3, padding=1), torch.nn.ReLU()] for _ in range(6)]
    return torch.nn.Sequential(*sum(blocks, [])), (32, 64, 96, 96)


model, shape = make_model(sys.argv[1])
optimizer = torch.optim.Adam(model.cuda().parameters())
batch = torch.randn(shape).pin_memory()
began = time.monotonic_ns()
for step in range(STEPS):
    optimizer.zero_grad()
    loss = model(batch.cuda(non_blocking=True)).square().mean()
    loss.backward()
    optimizer.step()
    if step % 10 == 9:
        loss.item()
print(STEPS, time.monotonic_ns() - began)
