"""How the tracer's own processes ask to be scheduled."""

import os
import subprocess

import processes
import pytest
from harness import finish, run, start


def test_on_a_full_node_they_go_to_their_ranks_core(workloads, product_flags, tmp_path):
    if not 1 < len(os.sched_getaffinity(0)) == os.cpu_count():
        pytest.skip("this needs all cores of a machine that has several")
    program = workloads.build("record/homing.c", *product_flags, "-lpthread")
    home, bound = run([program], tmp_path).stdout.split()
    assert home == bound


def test_they_keep_the_jobs_niceness(trace):
    line = ["nice", "-n", 5, trace.path, "-t", "none", "sh", "-c", "sleep 0.3; echo; read line"]
    job = start(line, trace.folder, stdin=subprocess.PIPE)
    job.stdout.readline()
    [recorder] = processes.named(processes.family(job.pid), "trace-recorder")
    niceness = os.getpriority(os.PRIO_PROCESS, recorder)
    job.stdin.write("\n")
    finish(job)
    assert niceness == min(19, os.getpriority(os.PRIO_PROCESS, 0) + 5)
