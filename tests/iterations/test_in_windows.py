"""Runs on paper of which only windows were recorded."""

import pytest
from analysis.planted import edited, sql
from iterations.loops import spmd
from predict.paper import MS, reduce, work

STEP_MS, STALL_MS = 10, 500


def stalling(rank):
    """Rank 2 stalls in step 60, from 0.6 s to 1.1 s."""
    for step in range(200):
        yield work(STEP_MS + STALL_MS * (rank == 2 and step == 60), "main;solve")
        yield reduce()


def windowed(trace, name, windows_ms):
    """Each rank keeps the calls that begin in its own windows."""
    script = ["INSERT INTO _window (task_id, time, is_open) SELECT task_id, 0, 0 FROM _tasks"]
    for task, windows in enumerate(windows_ms, 1):
        for window in windows:
            edges = (f"({task}, {ms * MS}, {is_open})" for ms, is_open in zip(window, (1, 0)))
            script += [f"INSERT INTO _window (task_id, time, is_open) VALUES {', '.join(edges)}"]
        inside = " OR ".join(f"start BETWEEN {a * MS} AND {b * MS}" for a, b in windows)
        script += [f"DELETE FROM _events WHERE thread_id = {task} AND NOT ({inside})"]
    script += ["DELETE FROM _mpi_collective WHERE event_id NOT IN (SELECT event_id FROM _events)"]
    return edited(trace.report(name), trace, ";".join(script))


@pytest.mark.parametrize("late_rank", range(3))
def test_windows_that_begin_apart_number_the_steps_alike(trace, written, late_rank):
    windows = [
        [(205 + 100 * (rank == late_rank), 1405), (1805 + 70 * (rank != late_rank), 2305)]
        for rank in range(3)
    ]
    report = windowed(trace, written(spmd(stalling)), windows)
    query = "SELECT count(*) AS ranks, max(end) - min(end) AS apart"
    steps = sql(trace, f"{query} FROM iterations GROUP BY iteration", report)
    assert {step["ranks"] for step in steps} == {3}
    assert sum(step["apart"] > MS for step in steps) <= 1, "only the stall may part their ends"
    common_ms = (1405 - 305 - STALL_MS) + (2305 - 1875)
    assert len(steps) == pytest.approx(common_ms / STEP_MS, abs=4)


@pytest.mark.parametrize(
    "window, words",
    [((200, 1000), "from 200 ms to 1.00 s"), ((700, 1600), "from 700 ms to 1.60 s")],
)
def test_a_step_that_a_window_cuts_is_of_the_main_loop(trace, written, window, words):
    report = windowed(trace, written(spmd(stalling)), [[window]] * 3)
    assert f"iterations, {words}" in trace("analyze", report).stdout
