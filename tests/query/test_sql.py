"""`trace sql` never changes data, and text stays text in each of its formats."""

import json
import os
import subprocess

import pytest
from stats.runs import ask, csv_rows, event, make

TEXTS = [
    'say "hi", twice; ok',
    "it's'); DROP TABLE _events; --",
    "back\\slash %s %n",
    "two\nlines\r\n\tand a tab",
    "\x1b[2J\x9b31m",
    "波 \U0001f30a",
    "007",
    "1e5",
    "null",
    "",
    "x" * 100_000,
]
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"]
NAMES = "SELECT name FROM events ORDER BY event_id"


@pytest.fixture
def made(trace):
    return make(trace, ("p", [event("nvtx", text, 0, 1) for text in TEXTS + FORMULAS]))


def output(trace, *words):
    """Not through a text pipe, which would translate line ends."""
    command = [trace.path, *words]
    return subprocess.run(
        command, cwd=trace.folder, capture_output=True, check=True
    ).stdout.decode()


def test_no_statement_changes_the_report_or_makes_a_file(trace, made):
    before = made.path.read_bytes()
    for statement in [
        "DELETE FROM _events",
        "UPDATE _events SET start = 5",
        "INSERT INTO _events (start) VALUES (1)",
        "DELETE FROM events",
        "WITH x AS (SELECT 1) REPLACE INTO _run (run_id) SELECT * FROM x",
        "DROP VIEW events",
        "DROP TABLE _names",
        "ALTER TABLE _events ADD COLUMN more",
        "CREATE TABLE mine (x)",
        "CREATE INDEX mine ON _events (start)",
        "CREATE TEMP TABLE t (x); CREATE TEMP TRIGGER g AFTER INSERT ON t"
        " BEGIN DELETE FROM _events; END; INSERT INTO t VALUES (1)",
        "UPDATE sqlite_master SET sql = ''",
        "PRAGMA writable_schema = ON",
        "PRAGMA user_version = 9",
        "PRAGMA journal_mode = WAL",
        "ANALYZE",
        "VACUUM",
        "VACUUM INTO 'copy.sqlite'",
        "ATTACH 'other.sqlite' AS other",
        "ATTACH 'made.sqlite' AS again; DELETE FROM again._events",
        "SELECT load_extension('missing')",
        "SELECT 1 WHERE 0; DELETE FROM _events",
    ]:
        assert trace("sql", "made", statement, status=2).stderr.count("\n") == 1, statement
    assert made.path.read_bytes() == before
    assert os.listdir(trace.folder) == ["made.sqlite"]


def test_temporary_tables_and_a_query_from_standard_input(trace, made):
    query = "\ufeffCREATE TEMP TABLE t AS SELECT 2 AS x;\r\nINSERT INTO t VALUES (4), (9), (NULL);"
    query += "\r\n-- a note\r\n\tSELECT median(x) AS m, round(stdev(x), 3) AS s FROM t"
    (trace.folder / "query.sql").write_bytes(query.encode())
    with open(trace.folder / "query.sql") as file:
        assert ask(trace, "sql", "made", "-", stdin=file) == [{"m": 4, "s": 3.606}]


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_a_comment_ends_with_its_line(trace, made, ending):
    lines = ["-- mine", "SELECT 1 -- one", "+ 2 AS sum", ""]
    (trace.folder / "query").write_bytes(ending.join(lines).encode())
    with open(trace.folder / "query") as file:
        assert ask(trace, "sql", "made", "-", stdin=file) == [{"sum": 3}]


def test_a_carriage_return_in_quotes_is_data(trace, made):
    query = " -- it's\rSELECT /* ' -- */ hex('--\r''\r') AS \"--\r\" -- last\r, 1 AS [']"
    assert ask(trace, "sql", "made", query) == [{"--\r": "2D2D0D270D", "'": 1}]


def test_json_keeps_every_text(trace, made):
    assert [row["name"] for row in ask(trace, "sql", "made", NAMES)] == TEXTS + FORMULAS
    for report, key in (("ranges", "name"), ("nvtx_sum", "Range")):
        names = {row[key].removeprefix(":") for row in ask(trace, "stats", "made", "-r", report)}
        assert names == {*TEXTS, *FORMULAS}


def test_csv_keeps_every_text_and_disarms_formulas(trace, made):
    expected = ["name", *TEXTS, *(f"'{text}" for text in FORMULAS)]
    assert csv_rows(output(trace, "sql", "made", NAMES, "-f", "csv")) == [[x] for x in expected]
    rows = csv_rows(output(trace, "stats", "made", "-r", "ranges", "-f", "csv"))
    assert sorted(row[-1] for row in rows) == sorted(expected)
    query = "SELECT -1 AS '=n', NULL AS a, '' AS b"
    assert output(trace, "sql", "made", query, "-f", "csv") == '\'=n,a,b\n-1,,""\n'


def test_a_table_has_a_line_for_each_row_and_steers_no_terminal(trace, made):
    lines = output(trace, "sql", "made", NAMES).split("\n")[2:-1]
    escaped = [r"two\nlines\x0d\n\tand a tab", r"\x1b[2J\u009b31m"]
    assert lines == [*TEXTS[:3], *escaped, *TEXTS[5:], *FORMULAS[:-1], r"\t=1"]


def test_values_keep_their_type_and_every_digit(trace, made):
    query = """SELECT 9223372036854775807 AS i, 0.1 + 0.2 AS r, 2.0 AS w, NULL AS n, x'00ff' AS b,
               CAST(x'61ff' AS TEXT) AS t, CAST(x'610062' AS TEXT) AS z, 1 AS i, 9e999 AS f"""
    [row] = json.loads(output(trace, "sql", "made", query, "-f", "json"))
    expected = {"i": 2**63 - 1, "r": 0.1 + 0.2, "w": 2.0, "n": None, "b": "00ff"}
    expected |= {"t": "a\ufffdFF", "z": "a\ufffd00b", "i:1": 1, "f": float("inf")}
    assert repr(row).lower() == repr(expected).lower()


def test_no_rows(trace, made):
    assert ask(trace, "sql", "made", "SELECT 1 AS x WHERE 0") == []
    assert output(trace, "sql", "made", "SELECT 1 AS x WHERE 0", "-f", "csv") == "x\n"


def test_a_full_disk_is_an_error(trace, made):
    with open("/dev/full", "w") as full:
        assert "cannot write" in trace("sql", "made", NAMES, stdout=full, status=2).stderr


@pytest.mark.parametrize(
    "words, cure",
    [
        (["made", "SELECT * FROM evnts"], "--schema"),
        (["made", "SELEC 1"], "syntax error"),
        (["made", " ; "], "the query is empty"),
        (["made", "SELECT", "1"], "in quotes"),
        (["missing", "SELECT 1"], "check the name"),
    ],
)
def test_bad_input(trace, made, words, cure):
    done = trace("sql", *words, status=2)
    assert cure in done.stderr and done.stderr.count("\n") == 1
