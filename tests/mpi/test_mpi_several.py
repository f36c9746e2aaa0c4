"""A process has several MPI libraries: one over the other, or side by side."""

import sys

import pytest
from harness import need
from mpi.libraries import MPICH, OPEN_MPI

COMPLAINTS = "SELECT code FROM diagnostics WHERE severity != 'info'"
CALLS = "SELECT name FROM events WHERE source = 'mpi' AND rank = ? ORDER BY start"
BOTH = """
from ctypes import CDLL, byref, c_int
asked, used = CDLL("libmpi.so.40"), CDLL("libmpich.so.12")
number = byref(c_int())
asked.MPI_Get_version(number, number)
used.MPI_Init(None, None)
used.MPI_Barrier(0x44000000)
used.MPI_Finalize()
"""


@pytest.mark.parametrize("flags", [(), ("-DFOREIGN",)], ids=["standard ABI", "its own ABI"])
def test_a_layer_that_translates(trace, workloads, flags):
    layer = workloads.build("mpi/layer.c", "-shared", "-fPIC", "-ldl", *flags, name="liblayer.so")
    done = trace(*MPICH.launch(2, workloads.build("mpi/layer.c", "-DPROGRAM", layer)))
    assert done.stdout == "5 6 7\n"
    report = trace.report()
    for rank, name in enumerate(["MPI_Send", "MPI_Recv"]):
        expected = ["MPI_Init", "MPI_Comm_rank", *[name] * 3, "MPI_Finalize"]
        assert report.column(CALLS, rank) == expected
    messages = "SELECT src_rank, dst_rank, tag, bytes, send_event + recv_event > 0 FROM messages"
    assert sorted(report.rows(messages)) == [(0, 1, 10 + n, 4 * n, 1) for n in (1, 2, 3)]
    assert report.column(COMPLAINTS) == []


def test_the_library_that_is_initialised_is_the_traced_one(trace):
    need(OPEN_MPI.launcher)
    trace(*MPICH.launch(2, sys.executable, "-c", BOTH))
    report = trace.report()
    assert report.column(CALLS, 1) == ["MPI_Get_version", "MPI_Init", "MPI_Barrier", "MPI_Finalize"]
    assert report.column("SELECT count(*) FROM collectives GROUP BY comm_id, instance") == [2]
    assert report.column(COMPLAINTS) == []


def test_a_later_call_to_another_is_named(trace):
    need(OPEN_MPI.launcher)
    trace(*MPICH.launch(1, sys.executable, "-c", BOTH + "asked.MPI_Get_version(number, number)"))
    report = trace.report()
    assert report.column(CALLS, 0)[-1] == "MPI_Finalize"
    reason = report.value("SELECT message FROM diagnostics WHERE code = 'mpi-second-library'")
    assert "libmpi.so.40" in reason
