"""Events besides the totals: only where they are asked for, and counted once."""

import csv

import pytest
from harness import finish, wait_until
from mpi.libraries import OPEN_MPI
from summary.figures import truth

REDUCTIONS = "SELECT count(*) FROM events WHERE name = 'MPI_Allreduce' GROUP BY rank"


def check_whole_run(trace):
    """Returns how many rounds there were."""
    report = trace.report()
    rounds = len(truth(trace.folder, 0))
    summed = "SELECT sum(calls) FROM totals WHERE name = 'MPI_Allreduce' GROUP BY rank"
    assert report.column(summed) == [rounds] * 2
    calls = trace("stats", "report1", "--report", "calls", "--format", "csv").stdout
    [row] = [row for row in csv.DictReader(calls.splitlines()) if row["name"] == "MPI_Allreduce"]
    assert int(row["calls"]) == 2 * rounds
    assert sorted(report.rows("SELECT process_id, start, end FROM recorded")) == sorted(
        report.rows("SELECT process_id, start, end FROM processes")
    )
    assert not report.rows("SELECT * FROM diagnostics WHERE severity != 'info' OR lost")
    return rounds


def test_keep_last_has_the_end_in_full(trace, steady):
    job = trace.start(
        "--summary", "--keep-last", "0.3s", *OPEN_MPI.launch(2, steady, "tick", 10**6)
    )
    try:
        wait_until(lambda: (ends := truth(trace.folder, 0)) and ends[-1] > ends[0] + 1.5)
    finally:
        (trace.folder / "end").touch()
    finish(job)
    rounds = check_whole_run(trace)
    assert all(count < rounds for count in trace.report().column(REDUCTIONS))
    assert trace.report().value("SELECT count(*) FROM events WHERE name = 'MPI_Finalize'") == 2
    assert "kept for only" in " ".join(trace("analyze", "report1").stdout.split())


def test_a_capture_range_has_its_events(trace, steady):
    ranges = ["-c", "nvtx", "-p", "detail", "--capture-range-end", "repeat"]
    trace("--summary", *ranges, *OPEN_MPI.launch(2, steady, "tick", 160))
    check_whole_run(trace)
    report = trace.report()
    assert report.column(REDUCTIONS) == [6, 6]
    assert report.value("SELECT count(end) FROM events WHERE name = 'detail'") == 4
    assert report.value("SELECT count(*) FROM events") == 16
    assert report.value("SELECT count(*) FROM recorded_events") == 4


@pytest.mark.parametrize("count, pause_us", [(500, 0), (5000, 20), (100_000, 0)])
def test_quick_capture_ranges_are_kept_or_missed_aloud(trace, workloads, count, pause_us):
    ranges = ["-c", "nvtx", "-p", "main", "--capture-range-end", "repeat"]
    trace("--summary", *ranges, workloads.build("control/ranges.c"), count, pause_us)
    report = trace.report()
    assert report.value("SELECT sum(calls) FROM totals WHERE name = 'main'") == count
    kept = report.value("SELECT count(end) FROM events WHERE name = 'main'")
    assert kept >= 500
    assert ("ranges-too-fast" in report.column("SELECT code FROM diagnostics")) == (kept < count)


@pytest.mark.parametrize("options", [[], ["--start-later", "--keep-last", "1h"]])
def test_start_and_stop(trace, steady, options):
    def let_rounds_pass():
        rounds = len(truth(trace.folder, 1))
        wait_until(lambda: len(truth(trace.folder, 1)) > rounds + 5)

    job = trace.start("--summary", *options, *OPEN_MPI.launch(2, steady, "tick", 10**6))
    try:
        for order in ["start", "stop"] * 2:
            let_rounds_pass()
            trace(order, "report1")
        let_rounds_pass()
    finally:
        (trace.folder / "end").touch()
    finish(job)
    rounds = check_whole_run(trace)
    report = trace.report()
    assert all(8 <= count <= rounds - 12 for count in report.column(REDUCTIONS))
    assert report.column("SELECT count(*) FROM recorded_events GROUP BY rank") == [2, 2]
    assert not report.rows(
        "SELECT * FROM events e WHERE end IS NULL OR NOT EXISTS (SELECT 1 FROM recorded_events r "
        "WHERE r.process_id = e.process_id AND e.start BETWEEN r.start AND r.end)"
    )
