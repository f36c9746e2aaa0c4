"""A report with other views, or without some tables, gets today's answers and is not changed."""

import pytest
from merge.generated import change
from stats.runs import ask, event, make, pick


@pytest.fixture
def outdated(trace):
    report = make(trace, ("p", [event("mpi", "MPI_Send", 100, 350)]))
    change(
        report.path,
        "DROP VIEW recorded; DROP TABLE _cuda_kernel; DROP TABLE _sample; DROP VIEW blocked_calls;"
        "CREATE VIEW blocked_calls AS SELECT 'the old rule' AS name",
    )
    before = report.path.read_bytes()
    yield report
    assert report.path.read_bytes() == before
    assert sorted(path.name for path in trace.folder.glob("made.sqlite*")) == ["made.sqlite"]


def test_every_reader_gives_todays_answers(trace, outdated):
    assert outdated.column("SELECT name FROM blocked_calls") == ["the old rule"]
    assert ask(trace, "sql", "made", "SELECT name FROM blocked_calls") == []
    assert ask(trace, "sql", "made", "SELECT * FROM kernels, samples") == []
    assert pick(ask(trace, "stats", "made", "-r", "ranks"), "mpi_percent") == [(25.0,)]
    assert pick(ask(trace, "analyze", "made")["efficiency"], "parallel") == [(0.75,)]
    assert ">25.0%" in trace("export", "made", "--type", "html", "-o", "-").stdout
    trace("status", "made")
    trace("diff", "made", "made")


@pytest.mark.parametrize("name", ["events", "names", "recorded", "findings"])
def test_a_users_table_may_have_any_name(trace, outdated, name):
    own = f"CREATE TEMP TABLE {name} AS SELECT 7 AS x; SELECT x FROM {name}"
    rows = ask(trace, "sql", "made", f"{own}; SELECT count(*) AS x FROM main.events")
    assert pick(rows, "x") == [(7,), (1,)]


@pytest.mark.parametrize("sql", ["DELETE FROM _events", "CREATE TABLE t (x)", "DROP VIEW events"])
def test_it_can_still_only_be_read(trace, outdated, sql):
    assert "may only read" in trace("sql", "made", sql, status=None).stderr
