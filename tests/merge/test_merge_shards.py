"""A report in shards gives the answers of a report in one file."""

import shutil
import sqlite3

import pytest
from merge.generated import ask, ranks_in


@pytest.fixture(scope="module")
def sharded(large_run):
    large_run("merge", "large", "--shards", "-o", "sharded")
    assert len(list(large_run.folder.glob("sharded.shards/*events*"))) > 2
    assert len(list(large_run.folder.glob("sharded.shards/*messages*"))) > 1
    return large_run


QUERIES = [
    "SELECT * FROM messages",
    "SELECT * FROM collectives",
    "SELECT * FROM mpi_pending",
    "SELECT outcome, count(*), sum(start) FROM mpi_completions GROUP BY 1",
    "SELECT name, count(*), sum(duration), min(event_id), max(event_id) FROM events GROUP BY 1",
    "SELECT * FROM events WHERE event_id IN (0, 1, '7', 60000.0, 70000.5, 249696, 249697, NULL)",
    "SELECT count(*) FROM events WHERE event_id > 1000 AND event_id < 200000",
    "SELECT count(*) FROM events WHERE event_id >= 1000.5 AND event_id <= '200000'",
    "SELECT event_id FROM events ORDER BY event_id DESC LIMIT 3",
    "SELECT rowid, * FROM _mpi_messages WHERE rowid % 9973 = 0 OR rowid = 76800",
    "SELECT count(m.tag) FROM events e LEFT JOIN messages m ON m.send_event = e.event_id",
    "SELECT sum(b.start - a.start) FROM events a JOIN events b ON b.event_id = 250000 - a.event_id",
]


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_gives_the_same_rows(sharded, query):
    assert ask(sharded, "sharded", query) == ask(sharded, "large", query)


@pytest.mark.parametrize("command", ["stats", "analyze"])
def test_a_command_gives_the_same_output(sharded, command):
    expected = sharded(command, "large", "--format", "json").stdout
    assert "MPI_" in expected
    assert sharded(command, "sharded", "--format", "json").stdout == expected


def test_another_client_fails_rather_than_see_a_part(sharded):
    report = sharded.report("sharded")
    with pytest.raises(sqlite3.OperationalError, match="shards_that_only_trace_reads"):
        report.rows("SELECT count(*) FROM events")
    assert report.value("SELECT count(*) FROM processes") == 48


def test_the_report_can_move_with_its_shards_and_names_a_missing_one(trace, small):
    trace("merge", "small", "--shards", "-o", "kept")
    (trace.folder / "other").mkdir()
    for name in ("kept.sqlite", "kept.shards"):
        shutil.move(trace.folder / name, trace.folder / "other")
    assert ranks_in(trace, "other/kept") == [0, 1, 2]
    [shard] = trace.folder.glob("other/kept.shards/*events*")
    shard.unlink()
    failed = trace("sql", "other/kept", "SELECT count(*) FROM events", status=2)
    assert f"{shard.name} (it is missing)" in failed.stderr


def test_a_new_merge_removes_the_earlier_shards_and_nothing_else(trace, small):
    folder = trace.folder / "small.shards"
    trace("merge", "small", "--shards")
    first = set(folder.iterdir())
    trace("merge", "small", "--shards")
    assert len(list(folder.iterdir())) == len(first) and not first & set(folder.iterdir())
    (folder / "notes.txt").touch()
    trace("merge", "small")
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
    assert trace.report("small").value("SELECT count(DISTINCT rank) FROM events") == 3
