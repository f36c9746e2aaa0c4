"""A call that is under way when --delay ends is not recorded, and the readers must say so."""

import contextlib
import sqlite3

import pytest
from stats.runs import event, insert, make

MS = 1_000_000


@pytest.mark.parametrize(
    "first_call_ms, has_world, is_delayed, expected",
    [
        (900, True, True, "rank 0 has no event in the first 700 ms"),
        (None, True, True, "rank 0 has no event in the first 800 ms"),
        (230, True, True, None),
        (900, False, True, None),
        (900, True, False, None),
    ],
)
def test_a_long_time_before_the_first_event_is_in_doubt(
    trace, first_call_ms, has_world, is_delayed, expected
):
    def calls(ms):
        return [] if ms is None else [event("mpi", "MPI_Barrier", ms * MS, (ms + 1) * MS)]

    make(trace, ("model", calls(first_call_ms)), ("model", calls(201)), end=1000 * MS)
    with contextlib.closing(sqlite3.connect(trace.folder / "made.sqlite")) as db, db:
        db.execute("DELETE FROM _window")
        db.execute("UPDATE _processes SET world_size = ?", [2 if has_world else None])
        for (task_id,) in db.execute("SELECT task_id FROM _tasks").fetchall():
            insert(db, "_window", task_id=task_id, time=0, is_open=not is_delayed)
            if is_delayed:
                insert(db, "_window", task_id=task_id, time=200 * MS, is_open=True)

    for said in (
        trace("stats", "made").stderr,
        trace("diff", "made", "made").stderr,
        " ".join(trace("analyze", "made").stdout.split()),
    ):
        assert expected in said if expected else "has no event in" not in said
        assert "more like it" not in said
