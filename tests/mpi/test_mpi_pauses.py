"""MPI_Pcontrol, alone and beside a capture range."""

import pytest
from mpi.libraries import MPICH

WINDOW = ["-c", "nvtx", "-p", "window"]


@pytest.fixture
def pauses(workloads):
    return MPICH.build(workloads, "pauses.c")


@pytest.mark.parametrize(
    "options, script",
    [
        ([], "kept 0 lost 2 kept"),
        (WINDOW, "1 lost [ kept ] lost 1 lost"),
        (WINDOW, "0 [ lost 1 kept ] lost"),
    ],
)
def test_each_pause_is_lifted_only_by_its_own_cause(trace, pauses, options, script):
    trace("-t", "mpi,nvtx", *options, pauses, *script.split())

    marks = trace.report().column("SELECT name FROM nvtx_marks")
    assert marks == ["kept"] * script.count("kept")


def test_a_pause_is_told_once_and_explains_an_empty_source(trace, pauses):
    trace("-t", "mpi,nvtx", pauses, *"0 lost 1 0 lost".split())

    assert trace.report().rows("SELECT code, message FROM diagnostics") == [
        ("paused", "the program paused recording with MPI_Pcontrol(0)"),
        ("empty-nvtx", "nvtx recorded nothing: no such call was seen while capture was on"),
    ]
