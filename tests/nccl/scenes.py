"""Jobs of two ranks that use NCCL on one GPU. Each leaves its logs, and what it printed."""

import json
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

from cuda.gpu import link_with, mpi_flags
from harness import ROOT, finish, need, run
from processes import family, send

SOURCES = ROOT / "tests" / "workloads" / "nccl"
SOURCE_OF = {"c": "exchange.c", "torch": "train.py", "jax": "sums.py"}
ONE_GPU = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
KILLED = ["torch-branch", "c-crossed", "torch-skip", "torch-size", "torch-type", "torch-operation"]
FAULTY = [*KILLED, "torch-timeout"]
# After the `+`: the user has a plug-in, or no wrapper sees the calls, as if NCCL were static.
COUNTED = [f"{name}-counts{way}" for name in ("c", "torch", "jax") for way in ("", "+own")]
COUNTED.append("c-counts+static")
TIMED = [
    "c-late",
    "c-sender",
    "c-graph",
    "c-even",
    "jax-late",
    "torch-loader",
    "torch-garbage",
    "torch-healthy",
]
CALLS = """AllReduce AllGather ReduceScatter Broadcast Reduce Send Recv GroupStart GroupEnd
CommInitRank CommInitRankConfig CommSplit CommDestroy"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def exchange(folder, is_static):
    flags = [*link_with("libnccl", Path(sys.prefix)), *mpi_flags()]
    flags += [f"-Dnccl{call}=pnccl{call}" for call in CALLS.split() if is_static]
    run([need("nvcc"), "-O2", "-g", "-o", "exchange", SOURCES / "exchange.c", *flags], folder)
    return folder / "exchange"


def command_of(folder, program, scene, way):
    mpirun = [need("mpirun"), "--bind-to", "none", "-n", 2]
    if program == "c":
        return [*mpirun, exchange(folder, way == "static"), scene]
    if program == "jax":
        return [*mpirun, sys.executable, SOURCES / "sums.py", scene, free_port()]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    return [*torchrun, *address, SOURCES / "train.py", scene]


def record(trace, workloads, name):
    """Returns a folder with the scene's logs, its `output` and its `source`."""
    scene, _, way = name.partition("+")
    env = dict(ONE_GPU)
    if way == "own":
        env["NCCL_PROFILER_PLUGIN"] = str(workloads.build("nccl/own_plugin.c", "-shared", "-fPIC"))
    command = command_of(trace.folder, *scene.split("-"), way)
    job = trace.start("--no-merge", "-o", name, *command, env=env)
    if name in KILLED:
        assert any("hanging" in line for line in job.stdout), job.stderr.read()
        time.sleep(4)
        send(trace.folder, family(job.pid), signal.SIGKILL)
    output = finish(job, None if name in FAULTY else 0, timeout=90).stdout
    folder = trace.folder / f"{name}.ranks"
    (folder / "output").write_text(output)
    shutil.copy(SOURCES / SOURCE_OF[name.split("-")[0]], folder / "source")
    return folder


def truths(folder):
    """What each rank said of itself, in their order."""
    lines = (folder / "output").read_text().splitlines()
    return sorted((json.loads(line) for line in lines if line[:1] == "{"), key=lambda x: x["rank"])
