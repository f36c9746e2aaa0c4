"""Trains a small model for three steps, then does what its arguments name. It prints what it sees
of PyTorch and Python, which tracing must not change."""

import os
import sys

import torch

DEVICE = "cuda" if "cuda" in sys.argv else "cpu"


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU())
        self.head = torch.nn.Linear(16, 1)

    def forward(self, batch):
        return self.head(self.body(batch))


def train(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    data = torch.utils.data.TensorDataset(torch.randn(12, 8))
    loader = torch.utils.data.DataLoader(data, 4, num_workers=1, multiprocessing_context="fork")
    for (batch,) in loader:
        loss = model(batch.to(DEVICE)).square().mean()
        loss.backward()
        optimizer.step()
    print(loss.item())


def profiler():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        torch.nn.Tanh()(torch.ones(2))
    print([event.name for event in profile.events()])


def failure():
    try:
        torch.nn.Softmax(dim=5)(torch.ones(2))
    except IndexError as error:
        print(error)


def compiled():
    def backend(graph, _):
        print("a graph of", len(graph.graph.nodes))
        return graph

    for whole in True, False:
        torch.compiler.reset()
        model = torch.compile(Net(), backend=backend, fullgraph=whole)
        print(model(torch.ones(4, 8)).sum().item())


torch.manual_seed(0)
torch.set_num_threads(1)
print(torch.cuda.is_initialized(), os.environ.get("PYTHONPATH"), sys.path[1:])
train(Net().to(DEVICE))
for scene in profiler, failure, compiled:
    if scene.__name__ in sys.argv:
        scene()
