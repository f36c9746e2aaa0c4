"""`trace snapshot` and `--save-on-stall`."""

import os
import time

import pytest
from clock.truth import MS, S
from harness import need

FAULTS = "SELECT * FROM diagnostics WHERE severity != 'info'"
SUMS = "SELECT instance FROM collectives WHERE name = 'MPI_Allreduce' AND rank = 0 ORDER BY 1"


def test_snapshots_end_at_one_instant_and_the_job_runs_on(cluster_job):
    job = cluster_job("", TICKS="1").await_ranks()
    orders = {name: job.order("snapshot", "-o", name) for name in ("first", "second")}
    whole = job.end()
    assert len(whole.column(SUMS)) == len(job.times("steps", 0)) - 1
    for name, order in orders.items():
        assert order.stdout == "took a snapshot of 6 running ranks on 3 hosts\n"
        report = job.trace.report(name)
        assert not report.rows(FAULTS)
        lows, highs = zip(*(edge for rank in job.ranks for edge in job.edges(report, rank)))
        assert len(lows) == 6 and max(lows) - min(highs) < 10 * MS
        assert order.given_ns < min(highs)
        job.assert_whole(report, job.steps_between(0, min(lows)))
        assert not {"hang", "deadlock"} & {finding["kind"] for finding in job.findings(name)}


def test_a_snapshot_of_the_flight_recorder_has_its_window(local_job):
    job = local_job("--keep-last 1s").await_ranks()
    time.sleep(1.5)
    order = job.order("snapshot", "-o", "now")
    assert "exists" in job.trace("snapshot", "run", "-o", "now", status=2).stderr
    assert "name of a run" in job.trace("snapshot", "run", "-o", "run", status=2).stderr
    job.end()
    report = job.trace.report("now")
    assert not report.rows(FAULTS)
    assert not report.rows("SELECT * FROM events WHERE name = 'MPI_Init'")
    lengths = report.column("SELECT end - start FROM recorded WHERE step = 0")
    assert len(lengths) == 2 and min(lengths) >= 0.99 * S
    assert "2 running ranks" in order.stdout
    assert "not running" in job.trace("snapshot", "run", "-o", "late", status=2).stderr
    assert not list(job.trace.folder.glob(".*"))


def test_a_snapshot_of_a_hung_job_shows_the_hang(local_job):
    job = local_job("", (2, 0, 1, 2, 3000)).await_ranks()
    job.order("snapshot", "-o", "hung")
    job.wait()
    calls = job.trace.report("hung").rows(
        "SELECT rank, name FROM events WHERE source = 'mpi' GROUP BY rank HAVING max(start)"
    )
    assert calls == [(0, "MPI_Waitall"), (1, "MPI_Allreduce")]


@pytest.mark.alone
def test_one_stall_among_many_steps_is_saved_and_explained(cluster_job):
    """The steps take at least 4 s, and only 1.9 s around the stall and the last 0.5 s are kept."""
    steps = int(os.environ.get("TRACE_STALL_STEPS", 400))
    stall = steps // 4
    options = "--keep-last 500ms --save-on-stall 400ms"
    job = cluster_job(options, (steps, 4 * 10**6 // steps, 1, stall, 900), tasks_on_each=1)
    report = job.wait()
    job.assert_whole(report, [stall - 1, stall])
    assert report.rows("SELECT * FROM diagnostics WHERE code = 'stall-saved'")
    for rank in job.ranks:
        times = job.times("steps", rank)
        if sum(later - sooner > 400 * MS for sooner, later in zip(times, times[1:])) > 1:
            pytest.skip("the machine made stalls of its own")
    assert len(report.column(SUMS)) < 0.9 * steps
    assert report.column("SELECT late_rank FROM waits WHERE wait_ns > 600e6 AND rank = 2") == [1]
    told = [finding for finding in job.findings() if finding["cause_function"] == "rare_detour"]
    print(told)
    assert told and all(finding["cause_ranks"] == [1] for finding in told)


def test_a_snapshot_of_a_summary_has_the_totals_of_all_its_events(local_job):
    job = local_job("--summary --keep-last 1h", TICKS="1").await_ranks()
    orders = {name: job.order("snapshot", "-o", name) for name in ("first", "second")}
    job.end()
    for name, order in orders.items():
        report = job.trace.report(name)
        assert not report.rows(FAULTS)
        assert report.rows("SELECT * FROM recorded") == report.rows("SELECT * FROM recorded_events")
        for rank in job.ranks:
            marks = "SELECT sum(calls) FROM totals WHERE source = 'nvtx' AND rank = ?"
            times = job.times("ticks", rank)
            due = sum(began < order.given_ns + 300 * MS for began in times) - 1
            possible = sum(began < order.returned_ns for began in times)
            assert due <= report.value(marks, rank) <= possible


def test_windows_of_a_summary_have_each_message_once(local_job):
    job = local_job("--summary").await_ranks()
    started = job.order("start")
    job.order("snapshot", "-o", "inside")
    stopped = job.order("stop")
    job.order("start")
    whole = job.end()
    job.assert_whole(whole, job.steps_between(started.returned_ns, stopped.given_ns))
    for report in (whole, job.trace.report("inside")):
        assert not report.rows(FAULTS)
        assert not report.rows(
            "SELECT 1 FROM messages WHERE tag GROUP BY tag, dst_rank HAVING count(*) > 1"
        )


def test_a_summary_saves_no_stall_while_it_keeps_no_events(local_job):
    options = "--summary --start-later --keep-last 1s --save-on-stall 100ms"
    report = local_job(options, (4, 0, 1, 2, 700)).wait()
    assert report.column("SELECT sum(calls) FROM totals WHERE name = 'MPI_Allreduce'") == [8]
    assert not report.rows("SELECT * FROM diagnostics WHERE code GLOB 'stall-*'")


def test_no_more_than_ten_windows_are_saved(local_job):
    job = local_job("--keep-last 10ms --save-on-stall 10ms", (10**6, 20000), ranks=1)
    job.await_ranks()
    time.sleep(12)
    report = job.end()
    assert report.rows("SELECT * FROM diagnostics WHERE code = 'stall-not-saved'")
    kept_ns = report.value("SELECT sum(end - start) FROM recorded WHERE step = 0")
    # The first window reaches back to before the program began.
    began_ns = report.value("SELECT start FROM processes WHERE step = 0")
    assert 10.2 * S - began_ns <= kept_ns < 11.3 * S


def test_a_stall_just_before_the_end_is_saved(trace, workloads):
    program = workloads.build("control/ranges.c")
    options = ["--keep-last", "10ms", "--save-on-stall", "400ms"]
    trace(*options, program, 50, 0, env={"LAST_PAUSE_US": "405000"})
    report = trace.report()
    assert report.rows("SELECT * FROM diagnostics WHERE code = 'stall-saved'")
    assert report.value("SELECT count(*) FROM events WHERE name = 'main'") == 50


def test_a_stall_just_before_a_ranks_end_is_saved_by_the_others(trace, workloads):
    program = workloads.build("control/ranges.c")
    stalling = ["-n", 1, "env", "LAST_PAUSE_US=405000", program, 2, 0]
    options = ["--keep-last", "10ms", "--save-on-stall", "400ms"]
    trace(*options, need("mpirun.openmpi"), *stalling, ":", "-n", 1, program, 300, 10_000)
    report = trace.report()
    ended = report.value("SELECT max(end) FROM events WHERE rank = 0")
    assert report.value("SELECT count(*) FROM events WHERE rank = 1 AND end < ?", ended) > 10


def test_a_threads_pause_is_no_stall_while_another_makes_calls(trace, workloads):
    program = workloads.build("control/ranges.c")
    done = trace("--keep-last", "1s", "--save-on-stall", "60ms", program, 20, 70_000, 1000)
    if int(done.stdout) > 50_000:
        pytest.skip("the machine made stalls of its own")
    assert not trace.report().rows("SELECT * FROM diagnostics WHERE code GLOB 'stall-*'")


def test_stalls_need_a_window(trace):
    assert "--keep-last" in trace("--save-on-stall", "1s", "true", status=2).stderr
