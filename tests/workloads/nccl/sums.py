"""Sums over two processes of JAX under mpirun. `sums.py SCENE PORT` prints what each rank
knows. In the scene `late`, rank 1 is late for each sum but the first."""

import json
import os
import sys
import time

import jax

RANK, SUMS = int(os.environ["OMPI_COMM_WORLD_RANK"]), 20
delay_s = 0.0


def prepare():
    global delay_s
    start = time.perf_counter()
    time.sleep(0.13 if RANK else 0.03)  # the delay
    delay_s += time.perf_counter() - start


# NCCL lets two ranks share a GPU only if it takes them for two hosts.
os.environ["NCCL_HOSTID"] = f"host-{RANK}"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax.distributed.initialize(f"127.0.0.1:{sys.argv[2]}", 2, RANK, local_device_ids=[0])
total = jax.pmap(lambda part: jax.lax.psum(part, "ranks"), "ranks")
part = jax.numpy.ones((1, 3000), "float32")
for step in range(SUMS):
    if step and sys.argv[1] == "late":
        prepare()
    assert total(part)[0, 0] == 2
truth = {
    "rank": RANK,
    "delay_s": delay_s,
    "operations": {"ncclAllReduce": [SUMS, SUMS * part.nbytes]},
}
sys.stdout.write(json.dumps(truth) + "\n")
