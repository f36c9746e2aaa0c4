"""The SQLite export: plain tables, for clients that know nothing of `trace`."""

import json
from collections import Counter

import pytest
from harness import Report

ANALYSIS = ["findings", "critical_path", "wait_causes", "efficiency", "iterations"]
TYPES = {"integer": {"INTEGER", "REAL"}, "real": {"REAL"}, "text": {"TEXT"}}


def exported(trace, report, *options):
    trace("export", report.path, "-o", "tables.sqlite", *options)
    return Report(trace.folder / "tables.sqlite")


@pytest.mark.parametrize("name", ["story", "halo"])
def test_every_view_is_a_table_with_its_rows_and_types(trace, request, name):
    report = request.getfixturevalue(name)
    tables = exported(trace, report)
    views = report.column("SELECT name FROM sqlite_master WHERE name NOT GLOB '_*'")
    assert set(tables.rows("SELECT name, type FROM sqlite_master")) == {
        (each, "table") for each in views + ANALYSIS
    }
    assert tables.value("PRAGMA integrity_check") == "ok"
    for view in views:
        query = f"SELECT * FROM {view}"
        assert Counter(tables.rows(query)) == Counter(report.rows(query)), view
    for table in views + ANALYSIS:
        for column, declared in tables.rows("SELECT name, type FROM pragma_table_info(?)", table):
            kinds = tables.column(f'SELECT DISTINCT typeof("{column}") FROM {table}')
            assert declared in ("INTEGER", "REAL", "TEXT"), (table, column)
            assert all(declared in TYPES[kind] for kind in set(kinds) - {"null"}), (table, column)


def test_the_analysis_s_tables_are_those_of_trace_sql(trace, generated):
    report = generated(4, 20_000)
    tables = exported(trace, report)
    for table in ANALYSIS:
        query = f"SELECT * FROM {table}"
        asked = json.loads(trace("sql", report.path, query, "--format", "json").stdout)
        assert asked and tables.rows(query) == [pytest.approx(tuple(x.values())) for x in asked]
    kinds = dict(tables.rows("SELECT name, type FROM pragma_table_info('findings')"))
    assert (kinds["cause_file"], kinds["cause_line"]) == ("TEXT", "INTEGER")


def test_an_excerpt_has_the_rows_of_its_ranks_and_time(trace, halo):
    start, end = halo.rows("SELECT start, end FROM kernels WHERE rank = 1 ORDER BY start")[5]
    tables = exported(trace, halo, "--ranks", "1", "--time", f"{start}ns/{end}ns")
    kept = halo.column(
        f"SELECT event_id FROM events WHERE rank = 1 AND start <= {end} AND end >= {start}"
    )
    assert sorted(tables.column("SELECT event_id FROM events")) == sorted(kept)
    kernels = set(halo.column("SELECT event_id FROM kernels")) & set(kept)
    assert set(tables.column("SELECT rowid FROM CUPTI_ACTIVITY_KIND_KERNEL")) == kernels != set()
    assert tables.column("SELECT DISTINCT rank FROM processes") == [1]
    assert tables.rows("SELECT * FROM StringIds") == halo.rows("SELECT * FROM StringIds")


def test_an_export_is_not_taken_for_a_report(trace, story):
    exported(trace, story)
    assert "is an export, which" in trace("analyze", "tables.sqlite", status=2).stderr
