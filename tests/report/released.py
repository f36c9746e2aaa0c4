"""Runs that the first release recorded, and what their programs said of themselves.

shares-1.tar.xz is never made anew. For each run of tests/workloads/report/shares.c it has the
logs, the report that the release merged from them, the program's output and, in commands.txt, the
options. It also has that release's reports of two runs in tests/cuda/logs.
"""

import shutil
import tarfile
from collections import namedtuple
from pathlib import Path

import pytest
from harness import Tracer
from stats.runs import recorded

CPU_RUNS = ["whole", "window", "last", "killed", "threads", "processes", "serial", "osrt"]
GPU_RUNS = ["halo", "ocean"]
RUNS = CPU_RUNS + GPU_RUNS

Interval = namedtuple("Interval", "rank pid name start end")


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("shares-1.tar.xz")) as archive:
        archive.extractall(folder)


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    unpack(folder)
    return folder


@pytest.fixture(scope="session", params=["reports", "logs"])
def released(request, prefix, archive, tmp_path_factory):
    """A tracer in whose folder each run has a report: the release's, or today's of its logs."""
    trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp(request.param))
    if request.param == "reports":
        shutil.copytree(archive / "reports", trace.folder, dirs_exist_ok=True)
        return trace
    shutil.copytree(archive / "logs", trace.folder, dirs_exist_ok=True)
    for name in CPU_RUNS:
        trace("merge", name)
    for name in GPU_RUNS:
        recorded(trace, name)
    return trace


def truth_of(archive, name):
    lines = (archive / "truth" / f"{name}.truth").read_text().splitlines()
    return [
        Interval(int(rank), int(pid), what, int(start), int(end))
        for rank, pid, what, start, end in map(str.split, lines)
    ]
