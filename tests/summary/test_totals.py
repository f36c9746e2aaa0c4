"""What --summary counts, against what the programs did."""

import pytest
from mpi import traffic
from mpi.libraries import OPEN_MPI, each_library
from summary.figures import FROM_EVENTS, FROM_TOTALS, figures, truth

ROUNDS = 300


def test_calls_and_bytes_by_rank_name_and_peer(trace, steady):
    trace("--summary", *OPEN_MPI.launch(3, steady, "exchange", ROUNDS))
    report = trace.report()
    assert report.value("SELECT count(*) FROM events") == 0
    assert report.value("SELECT count(*) FROM samples") == 0
    assert not report.rows("SELECT * FROM diagnostics WHERE severity != 'info' OR lost")
    for rank in range(3):
        to, of = (rank + 1) % 3, (rank - 1) % 3
        found = report.rows(
            "SELECT name, peer, sum(calls), sum(bytes), sum(received_bytes) FROM totals "
            "WHERE rank = ? GROUP BY 1, 2",
            rank,
        )
        for name, peer, *amounts in [
            ("round", None, 1, None, None),
            ("done", None, 1, None, None),
            ("MPI_Isend", to, 1, 100 + rank, None),
            ("MPI_Irecv", None, 1, None, None),
            ("MPI_Irecv", of, 0, 100 + of, 100 + of),
            ("MPI_Sendrecv", to, 1, 7, None),
            ("MPI_Sendrecv", of, 0, None, 7),
            ("MPI_Startall", to, 0, 30, None),
            ("MPI_Startall", of, 0, None, 30),
            ("MPI_Send", None, 1, None, None),
            ("MPI_Allreduce", None, 1, 12, 12),
        ]:
            assert (name, peer, *(each and each * ROUNDS for each in amounts)) in found
        assert ("MPI_Testall", None, *truth(trace.folder, rank), None, None) in found


@each_library
def test_random_traffic_adds_up_as_its_events_do(trace, workloads, mpi):
    traffic.write_scripts(trace.folder, f"summary {mpi.name}", 12)
    command = mpi.launch(traffic.RANKS, mpi.build(workloads, "traffic.c"))
    trace("--summary", "--keep-last", "1h", *command)
    report = trace.report()
    assert figures(report, FROM_TOTALS) == figures(report, FROM_EVENTS)
    assert all(figures(report, FROM_EVENTS).values())
    times = "SELECT rank, name, sum({}) FROM {} WHERE role IN ('send', 'wait') GROUP BY 1, 2"
    for summed, kept in zip(
        report.rows(times.format("total_ns", "totals")),
        report.rows(times.format("duration", "events")),
        strict=True,
    ):
        assert summed == (*kept[:2], pytest.approx(kept[2], rel=1e-3, abs=200))


def test_threads_that_wait_together_count_once(trace, steady):
    trace("--summary", *OPEN_MPI.launch(2, steady, "threads"))
    report = trace.report()
    [whole_ns] = [1e9 * seconds for seconds in truth(trace.folder, 1)]
    of_name = "SELECT sum(calls), sum(total_ns) FROM totals WHERE rank = 1 AND name = ?"
    [(receives, receive_ns)] = report.rows(of_name, "MPI_Recv")
    in_mpi_ns = report.value(
        "SELECT (SELECT sum(total_ns) FROM time_totals WHERE rank = 1 AND measure = 'mpi') - "
        "(SELECT sum(total_ns) FROM totals WHERE rank = 1 AND source = 'mpi' "
        "AND name NOT IN ('MPI_Recv', 'MPI_Barrier'))"
    )
    assert receives == 3 and receive_ns > 1.5 * whole_ns
    assert receive_ns / 3 <= in_mpi_ns <= 1.01 * whole_ns
    [(ranges, range_ns)] = report.rows(of_name, "handed over")
    assert ranges == 1 and range_ns >= in_mpi_ns * 0.99
    # A call of over a second is shared out among the intervals.
    assert not report.rows(
        "SELECT * FROM totals WHERE name = 'handed over' AND total_ns > 1.001 * (end - start)"
    )


def test_names_made_up_for_ever_are_summed_together(trace, steady):
    done = trace("--summary", steady, "names", 100_000)
    report = trace.report()
    assert "too many different names" in done.stderr
    assert report.value("SELECT sum(calls) FROM totals WHERE source = 'nvtx'") == 100_000
    assert report.value("SELECT sum(calls) FROM totals WHERE name = 'MPI_Finalize'") == 1
    assert report.path.stat().st_size < 2**20


def test_short_calls_of_the_c_library_count(trace):
    trace("--summary", "-t", "osrt", *"dd if=/dev/zero of=/dev/null bs=10 count=5000".split())
    [(calls, written)] = trace.report().rows(
        "SELECT sum(calls), sum(bytes) FROM totals WHERE name = 'write'"
    )
    assert (calls, written) == (5000, 50_000)
