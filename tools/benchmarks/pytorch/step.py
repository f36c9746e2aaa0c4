"""A training step that is bound by its launches. For each line in the first named pipe it runs so
many steps, and writes their mean time in nanoseconds to the second."""

import importlib
import sys
import time

torch = importlib.import_module("torch")  # The type checker does not have it.
layers = [layer for _ in range(16) for layer in (torch.nn.Linear(64, 64), torch.nn.ReLU())]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
batch = torch.randn(32, 64).cuda()

with open(sys.argv[1]) as orders, open(sys.argv[2], "w") as answers:
    for steps in map(int, orders):
        start = time.perf_counter_ns()
        for _ in range(steps):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
        torch.cuda.synchronize()
        answers.write(f"{(time.perf_counter_ns() - start) // steps}\n")
        answers.flush()
