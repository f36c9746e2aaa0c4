"""Calls that are under way when a window opens or closes."""

import itertools
import json
import time

import pytest
from analysis.planted import edited, sql
from clock.truth import MS
from harness import finish, wait_until
from mpi.libraries import OPEN_MPI

WAITS = "SELECT name, kind, rank, late_rank, late_event IS NULL, start, end FROM waits ORDER BY 6"
KINDS = {"MPI_Allreduce": "collective-wait", "MPI_Ssend": "late-receiver"}


@pytest.fixture
def start_job(trace, workloads):
    program = workloads.build("control/edges.c", compiler="mpicc.openmpi")

    def start(call, *options, ranks=2):
        job = trace.start("-o", "run", *options, *OPEN_MPI.launch(ranks, program, call))
        await_round(trace, 1, ranks)
        return job

    yield start
    for name in ("go-1", "go-2"):
        (trace.folder / name).touch()


def await_round(trace, number, ranks=2):
    wait_until(lambda: len(list(trace.folder.glob(f"at-{number}-*"))) == ranks)


def record_the_first_wait(trace, job):
    """In a window that lies within it."""
    trace("start", "run")
    trace("stop", "run")
    for name in ("go-1", "go-2"):
        (trace.folder / name).touch()
    finish(job)


def window(report, rank):
    [span] = report.rows("SELECT start, end FROM recorded_events WHERE step = 0 AND rank = ?", rank)
    return span


def assert_rank_0_waited_throughout(trace, call):
    report = trace.report("run")
    kind = KINDS.get(call, "late-sender")
    first, second = report.rows(WAITS)
    assert first[:6] == (call, kind, 0, 1, 0, window(report, 0)[0])
    assert second[:5] == (call, kind, 0, 1, 1) and second[6] == window(report, 1)[1]
    text = trace("analyze", "run", "--format", "json").stdout
    findings = json.loads(text)["findings"]
    assert "before recording did" not in text
    assert [1] in [finding["cause_ranks"] for finding in findings]
    assert [0] not in [finding["cause_ranks"] for finding in findings if finding["kind"] == kind]
    blamed = trace("sql", "run", "SELECT sum(cost_ns) FROM wait_causes", "--format", "csv").stdout
    assert int(blamed.split()[1]) == sum(end - start for *_, start, end in (first, second))


@pytest.mark.parametrize("option", ["--start-later", "--summary"])
@pytest.mark.parametrize("call", ["MPI_Waitall", "MPI_Sendrecv", "MPI_Allreduce", "MPI_Ssend"])
def test_waits_at_both_edges_of_a_window_count(trace, start_job, call, option):
    job = start_job(call, option)
    trace("start", "run")
    (trace.folder / "go-1").touch()
    await_round(trace, 2)
    trace("stop", "run")
    (trace.folder / "go-2").touch()
    finish(job)
    assert_rank_0_waited_throughout(trace, call)


def test_blame_passes_through_cut_waits_whichever_window_closes_first(trace, start_job):
    job = start_job("MPI_Recv", "--start-later", ranks=3)
    record_the_first_wait(trace, job)
    report = trace.report("run")
    closed = window(report, 0)[1]
    for order in itertools.permutations(range(3)):
        script = ";".join(
            f"UPDATE _window SET time = {closed + 10 * place} WHERE abs(time - {closed}) < {MS}"
            f" AND task_id IN (SELECT task_id FROM _tasks WHERE step = 0 AND rank = {rank})"
            for place, rank in enumerate(order)
        )
        query = "SELECT rank, cause_rank FROM wait_causes GROUP BY 1, 2 HAVING sum(cost_ns) > 1000"
        blamed = sql(trace, query, edited(report, trace, script))
        assert [tuple(row.values()) for row in blamed] == [(0, 1), (2, 1)], order


def test_a_send_that_was_only_moving_its_data_did_not_wait(trace, start_job):
    job = start_job("MPI_Ssend", "--start-later")
    record_the_first_wait(trace, job)
    assert len(trace.report("run").rows(WAITS)) == 1
    large = edited(trace.report("run"), trace, "UPDATE _mpi_messages SET bytes = 1e10")
    assert trace.report(large).rows(WAITS) == []


def test_the_same_holds_for_a_delay_and_a_duration(trace, start_job):
    began = time.monotonic()
    job = start_job("MPI_Recv", "--delay", "2s", "--duration", "2s")
    ready = time.monotonic()
    time.sleep(2.2)
    (trace.folder / "go-1").touch()
    await_round(trace, 2)
    is_on_time = ready - began < 1.5 and time.monotonic() - began < 3.9
    time.sleep(2.2)
    (trace.folder / "go-2").touch()
    finish(job)
    if not is_on_time:
        pytest.skip("the machine is too slow for a window by the clock")
    assert_rank_0_waited_throughout(trace, "MPI_Recv")


@pytest.mark.parametrize("option", ["--start-later", "--summary"])
def test_a_call_that_spans_a_whole_window_is_recorded(trace, start_job, option):
    job = start_job("MPI_Recv", option)
    record_the_first_wait(trace, job)
    report = trace.report("run")
    start, end = window(report, 0)
    assert end - start > 100 * MS
    assert report.rows("SELECT name, rank, start, end > ? FROM events", end) == [
        ("MPI_Recv", 0, start, 1)
    ]
