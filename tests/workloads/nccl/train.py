"""Data-parallel training under torchrun, with a fault on rank 1. Prints what each rank knows.

healthy   no fault
loader    its data take longer to read
garbage   it collects garbage in each step
skip      it leaves out one reduction, and goes on to write a checkpoint, for ever
timeout   the same, until PyTorch's watchdog ends the job
branch    it leaves out one reduction, and goes on with the next step
size, type, operation   one of its collectives differs in that from the other rank's
"""

import collections
import datetime
import gc
import json
import os
import sys
import time

import torch
import torch.distributed as dist

SCENE, RANK = sys.argv[1], int(os.environ["RANK"])
STEPS, FAULTY_STEP, BATCH, WIDTH = 30, 12, 8, 256
delay_s = loop_s = 0.0
operations = collections.defaultdict(lambda: [0, 0])


def has_fault(scene):
    return SCENE == scene and RANK == 1


class Pictures(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        global delay_s
        start = time.perf_counter()
        time.sleep(0.025 if has_fault("loader") else 0.005)  # the slow read
        delay_s += time.perf_counter() - start
        return torch.full((WIDTH,), index / len(self))


def tidy_up():
    global delay_s
    start = time.perf_counter()
    gc.collect()  # the collection
    delay_s += time.perf_counter() - start


def write_checkpoint():
    time.sleep(1000)  # the endless write


def average(statistics, is_faulty):
    if is_faulty and SCENE in ("skip", "branch", "size", "type", "operation"):
        print("hanging", flush=True)
    if is_faulty and (has_fault("skip") or has_fault("timeout")):
        write_checkpoint()
    elif is_faulty and has_fault("branch"):
        pass
    elif is_faulty and has_fault("size"):
        dist.all_reduce(statistics[:1000])  # another size
    elif is_faulty and has_fault("type"):
        dist.all_reduce(statistics.half())  # another type
    elif is_faulty and has_fault("operation"):
        dist.broadcast(statistics, 0)  # another operation
    else:
        dist.all_reduce(statistics)  # the usual reduction


def train():
    global loop_s
    layers = [torch.nn.Linear(WIDTH, WIDTH) for _ in range(3)]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    statistics = torch.zeros(1 << 16, device="cuda")
    for step, batch in enumerate(torch.utils.data.DataLoader(Pictures(), BATCH)):
        if has_fault("garbage"):
            tidy_up()
        optimizer.zero_grad()
        loss = model(batch.cuda()).square().mean()
        loss.backward()
        optimizer.step()
        average(statistics, step == FAULTY_STEP)
        loss.item()
        if step == 0:
            start = time.perf_counter()
    loop_s = time.perf_counter() - start


def counted(name, tensor):
    operations[name][0] += 1
    operations[name][1] += tensor.nbytes
    return tensor


def use_everything():
    small, large = torch.ones(100, device="cuda"), torch.ones(200, device="cuda")
    for _ in range(3):
        dist.all_reduce(counted("ncclAllReduce", large))
        dist.all_gather_into_tensor(large, counted("ncclAllGather", small))
        dist.reduce_scatter_tensor(counted("ncclReduceScatter", small), large)
    send = dist.P2POp(dist.isend, counted("ncclSend", small), 1 - RANK)
    receive = dist.P2POp(dist.irecv, counted("ncclRecv", large[:100]), 1 - RANK)
    for work in dist.batch_isend_irecv([send, receive]):
        work.wait()
    torch.cuda.synchronize()


# NCCL lets two ranks share a GPU only if it takes them for two hosts.
os.environ["NCCL_HOSTID"] = f"host-{RANK}"
os.environ["TORCH_NCCL_DUMP_ON_TIMEOUT"] = os.environ["TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC"] = "0"
torch.cuda.set_device(0)
dist.init_process_group("nccl", timeout=datetime.timedelta(seconds=4 if SCENE == "timeout" else 60))
kept = [[number] for number in range(1_000_000 if has_fault("garbage") else 0)]
if SCENE == "counts":
    use_everything()
else:
    train()
truth = {"rank": RANK, "delay_s": delay_s, "loop_s": loop_s, "operations": operations}
sys.stdout.write(json.dumps(truth) + "\n")
dist.destroy_process_group()
