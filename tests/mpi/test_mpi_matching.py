"""Matching stays right with threads, gaps, very many tags, other worlds, and calls that hang."""

import pytest
from mpi.libraries import MPICH, OPEN_MPI, each_library


def check_pairs(report):
    """Returns how many messages have both sides. In streams.c, a receive's room gives it away."""
    [(pairs, wrong)] = report.rows(
        """SELECT count(*), total(r.bytes != m.bytes OR m.recv_end < m.send_start) FROM messages m
           JOIN _mpi_receive r ON r.event_id = m.recv_post_event WHERE send_event IS NOT NULL"""
    )
    assert wrong == 0
    return pairs


def trace_streams(trace, workloads, mpi, way, count, *options):
    trace(*options, *mpi.launch(2, mpi.build(workloads, "streams.c"), way, count))
    return trace.report()


@each_library
def test_threads(trace, workloads, mpi):
    report = trace_streams(trace, workloads, mpi, "threads", 600)
    assert check_pairs(report) == report.value("SELECT count(*) FROM messages") == 4 * 600
    assert report.value("SELECT count(send_done_event) FROM messages") == 4 * 600


def test_more_tags_than_the_collector_keeps_counters_for(trace, workloads):
    report = trace_streams(trace, workloads, OPEN_MPI, "tags", 145_000)
    assert check_pairs(report) == report.value("SELECT count(*) FROM messages") == 145_000


@pytest.mark.parametrize(
    "count, order, tags",
    [
        (140_000, "reverse", "same"),
        (5000, "shuffled", "same"),
        (5000, "halves", "tags"),
        *[(5000, order, "mixed") for order in ("reverse", "shuffled", "halves")],
    ],
)
def test_many_outstanding_receives(trace, workloads, count, order, tags):
    trace(*OPEN_MPI.launch(1, OPEN_MPI.build(workloads, "outstanding.c"), count, order, tags))
    report = trace.report()
    assert check_pairs(report) == report.value("SELECT count(*) FROM messages") == count


@pytest.mark.parametrize(
    "options", ["--on-full drop --buffer-size 64K", "--max-size 1M", "--keep-last 0.01s"]
)
def test_events_that_were_not_kept_never_make_a_wrong_pair(trace, workloads, options):
    report = trace_streams(trace, workloads, OPEN_MPI, "plain", 30_000, *options.split())
    check_pairs(report)
    kept = report.value("SELECT count(*) FROM events WHERE name IN ('MPI_Isend', 'MPI_Ssend')")
    assert report.value("SELECT count(send_event) FROM messages") == kept
    # Merge parts a pair of unequal sizes, so look at the numbers themselves too.
    for table in ("_mpi_isend", "_mpi_received"):
        assert report.value(f"SELECT count(*) FROM {table} WHERE sequence % 251 != bytes") == 0


@each_library
def test_spawned_worlds_are_steps_of_their_own(trace, workloads, mpi):
    if mpi is MPICH:
        pytest.skip("Debian's MPICH cannot spawn")
    trace(*mpi.launch(2, mpi.build(workloads, "spawn.c")))
    found = trace.report().rows(
        """SELECT tag, step, src_rank, dst_step, dst_rank FROM messages
           WHERE send_start < recv_end"""
    )
    expected = []
    for child in (1, 2):
        ring = [(0, 0), (0, 1), (child, 0), (child, 1)]
        expected += [(1, *one, *other) for one, other in zip(ring, ring[::-1])]
        expected += [(2, *one, *other) for one, other in zip(ring, ring[1:] + ring)]
    assert sorted(found) == sorted(expected)
    worlds = "SELECT step FROM communicators WHERE name = 'MPI_COMM_WORLD' ORDER BY 1"
    assert trace.report().column(worlds) == [0, 1, 2]
    freed = "SELECT count(*) FROM collectives WHERE name = 'MPI_Comm_free' GROUP BY comm_id"
    assert sorted(trace.report().column(freed)) == [2] * 8 + [4] * 2
    made = "SELECT count(*) FROM communicators WHERE made_by = 'MPI_Comm_split'"
    assert trace.report().value(made) == 8


@each_library
def test_an_abort_leaves_what_each_rank_waited_for(trace, workloads, mpi):
    result = trace(*mpi.launch(5, mpi.build(workloads, "stuck.c")), status=None)
    assert result.returncode != 0
    pending = trace.merged().rows(
        """SELECT rank, name, request_name, operation, peer, peer_kind, tag FROM mpi_pending
           WHERE rank < 4 ORDER BY rank, request_event"""
    )
    requests = [("MPI_Irecv", "receive", None, "any", 8), ("MPI_Issend", "send", 3, "rank", 9)]
    assert pending == [
        (0, "MPI_Recv", None, "receive", 1, "rank", 7),
        *[(1, "MPI_Waitall", *request) for request in requests],
        *[(2, "MPI_Waitany", *request) for request in requests],
        (3, "MPI_Bcast", None, "collective", 4, None, None),
    ]
    assert trace.report().column("SELECT rank FROM events WHERE name = 'MPI_Abort'") == [4]


def test_mpich_aborts_a_copy_of_the_world_and_nothing_is_lost(trace, workloads):
    result = trace(*MPICH.launch(5, MPICH.build(workloads, "stuck.c"), "copy"), status=None)
    assert result.returncode != 0
    pending = trace.merged().column("SELECT name FROM events WHERE end IS NULL ORDER BY rank")
    assert pending == [f"MPI_{name}" for name in "Recv Waitall Waitany Bcast Abort".split()]


def test_programs_that_run_at_once_are_worlds_of_their_own(trace, workloads):
    script = 'for place in 1 2 3; do "$0" $place 3 & done; wait'
    trace("sh", "-c", script, MPICH.build(workloads, "alone.c"))
    report = trace.report()
    assert report.value("SELECT max(start) < min(end) FROM events WHERE name = 'MPI_Finalize'")
    members = "SELECT count(*) FROM collectives WHERE name = 'MPI_Barrier' GROUP BY comm_id"
    assert report.column(members) == [1] * 3
    waits = "SELECT count(*) FROM waits"
    assert trace("sql", "report1", waits, "--format", "csv").stdout.split()[1] == "0"
    assert "waiting" not in trace("analyze", "report1").stdout
