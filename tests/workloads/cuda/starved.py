"""A loop whose GPU waits for Python. It prints the nanoseconds that this took."""

import time

import torch


def augment():
    total = 0
    for number in range(1_000_000):
        total += number * number
    return total


matrix = torch.randn(8192, 8192, device="cuda")
(matrix @ matrix).sum().item()
lost_ns = 0
for _ in range(30):
    start = time.monotonic_ns()
    augment()
    lost_ns += time.monotonic_ns() - start
    (matrix @ matrix).sum().item()
print(lost_ns)
