"""Two ranks of NCCL on a real GPU. With TRACE_KEEP_LOGS, each scene is copied to that folder."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest
from cuda.gpu import needs_gpu
from nccl import known, scenes

pytestmark = needs_gpu


def check(trace, workloads, name):
    framework = name.split("-")[0]
    if framework != "c" and not importlib.util.find_spec(framework):
        pytest.skip(f"{framework} is not installed")
    folder = scenes.record(trace, workloads, name)
    if "TRACE_KEEP_LOGS" in os.environ:
        shutil.copytree(folder, Path(os.environ["TRACE_KEEP_LOGS"]) / name)
    known.check(trace, folder, name)


@pytest.mark.parametrize("name", scenes.COUNTED + scenes.FAULTY)
def test_counts_and_hangs(trace, workloads, name):
    check(trace, workloads, name)


@pytest.mark.alone
@pytest.mark.parametrize("name", scenes.TIMED)
def test_waits(trace, workloads, name):
    check(trace, workloads, name)
