"""A call that an exception or a longjmp leaves ends there."""

import pytest
from mpi.libraries import each_library


@each_library
@pytest.mark.parametrize("way", [(), ("longjmp",)], ids=["exception", "longjmp"])
def test_the_call_ends_and_later_messages_keep_their_pairs(trace, workloads, mpi, way):
    trace(*mpi.launch(2, mpi.build(workloads, "leaving.cpp"), *way))
    report = trace.report()
    left = report.rows("SELECT rank, name FROM mpi_errors ORDER BY rank, start")
    names = ["MPI_Recv", "MPI_Recv", "MPI_Wait", "MPI_Waitany"]
    assert left == [(0, "MPI_Send")] * 2 + [(1, name) for name in names]
    calls = report.rows("SELECT rank, start, end FROM events ORDER BY rank, start")
    assert all(end is not None for *_, end in calls)
    assert all(one[2] <= later[1] for one, later in zip(calls, calls[1:]) if one[0] == later[0])
    # The even ones were cut short, and their receives never returned.
    messages = report.rows(
        """SELECT m.bytes, r.bytes FROM messages m
           LEFT JOIN mpi_point_to_point r ON r.event_id = m.recv_event ORDER BY m.send_start"""
    )
    assert messages == [(size, size if size % 2 else None) for size in range(1, 8)]
