"""Jobs with a GPU for each rank, which are run on paper so that the truth is known."""

import contextlib
import json
import sqlite3
from collections import Counter

import pytest
from export.test_export_formats import print_otf2
from harness import Report
from nccl.paper import (
    COMMUNICATE,
    MS,
    NEVER,
    GpuRun,
    collective,
    kernel,
    receive,
    send,
    wait,
    work,
)
from predict.conftest import blank  # noqa: F401
from stats.runs import ask
from view.client import Viewer
from view.test_view_routes import links_within

STEPS = 20
WAITS = ("collective-wait", "late-sender", "late-receiver")


@pytest.fixture
def written(trace, blank):  # noqa: F811
    def write(run, **options):
        run.write(blank, trace.folder / "paper.sqlite", **options)
        return trace.folder / "paper.sqlite"

    return write


@pytest.fixture
def findings(trace, written):
    return lambda run, **options: ask(trace, "analyze", written(run, **options))["findings"]


def data_parallel(size, loads=None, slowness=None, forward_ms=10, steps=STEPS):
    """Each bucket of gradients is reduced while the next is computed."""

    def script(rank):
        scale = (slowness or {}).get(rank, 1)
        for _ in range(steps):
            yield work(2, "main;step")
            yield work((loads or {}).get(rank, 0), "main;load")
            yield kernel(forward_ms * scale, "forward")
            for bucket in range(4):
                yield kernel(5 * scale, "backward")
                yield collective(3, range(size), COMMUNICATE, count=1000 + bucket)
            yield kernel(scale, "optimise", after=COMMUNICATE)
            yield wait()

    return GpuRun(script, size)


def tensor_and_data_parallel(loads):
    def script(rank):
        for _ in range(STEPS):
            yield work(1, "main;step")
            yield work(loads.get(rank, 0), "main;load")
            for _ in range(3):
                yield kernel(5)
                yield collective(1, range(rank // 4 * 4, rank // 4 * 4 + 4))
            yield collective(3, range(rank % 4, 16, 4))
            yield wait()

    return GpuRun(script, 16)


def pipeline(*stages_ms):
    def script(rank):
        ranks = range(len(stages_ms))
        for step in range(4 * STEPS):
            if rank > 0:
                yield receive(0.2, ranks, rank - 1)
            yield kernel(stages_ms[rank], "stage")
            if rank < ranks[-1]:
                yield send(0.2, ranks, rank + 1)
            if step % 8 == 7:
                yield wait()

    return GpuRun(script, len(stages_ms))


def long_steps(before=lambda rank, step: 0, count=lambda rank, step: 1000, waits=True):
    def script(rank):
        for step in range(60):
            yield work(before(rank, step), "main;before")
            yield kernel(400)
            yield collective(3, range(4), count=count(rank, step))
            if waits or step == 59:
                yield wait()

    return GpuRun(script, 4)


@pytest.mark.parametrize(
    ("size", "job"),
    [
        (4, lambda loads: data_parallel(4, loads)),
        (64, lambda loads: data_parallel(64, loads, steps=8)),
        (16, tensor_and_data_parallel),
    ],
)
def test_a_slow_loader_costs_each_other_rank_what_the_job_lost(findings, size, job):
    late, healthy = job({2: 20}), job({})
    spread = job(dict.fromkeys(range(size), 20 / size))
    first = findings(late)[0]
    assert (first["kind"], first["cause_ranks"], first["cause"]) == ("collective-wait", [2], "work")
    lost_ns = late.length_ns - healthy.length_ns
    assert first["cost_ns"] == pytest.approx((size - 1) * lost_ns, rel=0.1)
    assert first["gain_ns"] == pytest.approx(late.length_ns - spread.length_ns, rel=0.1)


@pytest.mark.parametrize(
    ("slow", "healthy"),
    [
        (lambda: data_parallel(4, slowness={2: 1.5}), lambda: data_parallel(4)),
        (lambda: pipeline(5, 5, 10, 5), lambda: pipeline(5, 5, 5, 5)),
    ],
)
def test_a_slow_gpu_is_blamed(findings, slow, healthy):
    first = findings(slow())[0]
    assert first["kind"] in WAITS and (first["cause_ranks"], first["cause"]) == ([2], "gpu")
    lost_ns = slow().length_ns - healthy().length_ns
    assert first["cost_ns"] == pytest.approx(3 * lost_ns, rel=0.1)
    assert [each for each in findings(healthy()) if each["kind"] in WAITS] == []


def test_a_wait_behind_the_hosts_own_work_is_not_blamed(findings):
    def script(rank):
        load_ms = 15 * (rank == 2)
        for _ in range(STEPS):
            yield work(load_ms, "main;load")
            yield collective(1, range(4))
            yield work(30 - load_ms, "main;step")
            yield wait()

    assert [each for each in findings(GpuRun(script, 4)) if each["kind"] in WAITS] == []


def test_windows_that_differ_match_the_same_operations(findings):
    first, *_ = findings(
        data_parallel(4, {2: 20}), windows=lambda rank: [((100 + 10 * rank) * MS, 1000 * MS)]
    )
    assert (first["kind"], first["cause_ranks"]) == ("collective-wait", [2])


@pytest.mark.parametrize(
    ("change", "changed"),
    [
        ("--speed-up=forward=2", {"slowness": {2: 1.5}, "forward_ms": 5}),
        ("--balance", {"slowness": dict.fromkeys(range(4), 4.5 / 4)}),
    ],
)
def test_predictions(trace, written, change, changed):
    answer = ask(trace, "predict", written(data_parallel(4, slowness={2: 1.5})), change)
    assert answer["predicted_ns"] == pytest.approx(data_parallel(4, **changed).length_ns, rel=0.03)


def killed(_rank):
    return 20_000 * MS, 9


def at_different_times(signal):
    return lambda rank: ((12_000 + 330 * rank) * MS, signal)


def two_windows(rank):
    return [(300 * MS, (1200 + 400 * rank) * MS), (19_990 * MS, NEVER)]


@pytest.mark.parametrize(
    ("job", "options"),
    [
        ({}, {"ends": at_different_times(9)}),
        ({}, {"ends": at_different_times(None)}),
        ({}, {"ends": killed, "windows": two_windows}),
        ({"before": lambda rank, _: 390 * (rank == 3), "waits": False}, {"ends": killed}),
    ],
    ids=["killed", "running", "paused", "hosts-far-ahead"],
)
def test_a_healthy_job_whose_record_breaks_off_has_no_hang(findings, job, options):
    kinds = {each["kind"] for each in findings(long_steps(**job), **options)}
    assert not kinds & {"hang", "deadlock", "gpu-hang", "mismatch"}


@pytest.mark.parametrize(
    ("kind", "ends"),
    [("hang", killed), ("deadlock", lambda rank: (4100 * MS, 11) if rank == 2 else killed(rank))],
)
def test_a_rank_that_is_stuck_or_died_is_missed(findings, kind, ends):
    run = long_steps(before=lambda *place: 60_000 * (place == (2, 10)))
    [found] = [each for each in findings(run, ends=ends) if each["kind"] == kind]
    assert (found["cause_ranks"], found["ranks"]) == ([2], [0, 1, 3])


@pytest.mark.parametrize("odd", [[0], [3], [0, 1]])
def test_the_fewer_or_the_changed_ranks_are_blamed_for_a_mismatch(findings, odd):
    run = long_steps(count=lambda rank, step: 1000 + (rank in odd and step == 9))
    first = findings(run, ends=killed)[0]
    assert (first["kind"], first["cause_ranks"]) == ("deadlock", odd)


def test_the_views_take_steps_in_proportion_to_the_operations(written):
    def cost(view, path):
        ticks = []
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.set_progress_handler(lambda: ticks.append(1), 100)
            db.execute(f"SELECT * FROM {view}").fetchall()
        return len(ticks)

    def costs(steps):
        run = data_parallel(4, {2: 20}, steps=steps)
        path = written(run, ends=lambda _: (run.length_ns - 20 * MS, 9))
        views = "nccl_kernels nccl_transfers nccl_mismatches waits blocked_calls"
        return {view: cost(view, path) for view in views.split()}

    few, many = costs(8), costs(32)
    assert [view for view in few if many[view] > 5 * few[view]] == []


def test_arrows_join_the_kernels_of_a_message(trace, prefix, written):
    report = Report(written(pipeline(5, 5, 10)))
    kernels = "SELECT event_id FROM kernels WHERE name GLOB ? ORDER BY rank, start"
    sends, receives = (report.column(kernels, name) for name in ("*Send", "*Recv"))
    assert len(sends) == 2 * 4 * STEPS
    viewer = Viewer(prefix / "bin" / "trace", report.path, "--cache", trace.folder)
    try:
        links = links_within(viewer, 0, 100 * MS)
    finally:
        viewer.stop()
    shown = {(start, end) for kind, start, end in links if kind == "message"}
    assert (sends[0], receives[0]) in shown and shown <= set(zip(sends, receives))

    events = json.loads(trace("export", report.path, "-t", "json", "-o", "-").stdout)["traceEvents"]
    arrows = Counter(each["ph"] for each in events if each.get("name") == "message")
    assert arrows == {"s": len(sends), "f": len(sends)}

    trace("export", report.path, "-t", "otf2", "-o", "archive")
    printed = print_otf2(trace, "archive/traces.otf2")
    assert "ncclDevKernel_Send" in printed and "MPI_SEND" not in printed
