"""The code that writes and reads pages, under the sanitizers, with SQLite as the judge."""

import contextlib
import random
import sqlite3

import pytest
from fuzzing import build_fuzzer, fuzz
from harness import Report, run
from merge.generated import change

SOURCES = ["report/store/tree_*.c", "report/store/row_format.c", "report/store/pages.c"]
SOURCES += ["report/store/columns.c"]
TABLES = ["_events", "_names", "_clocks", "_mpi_completed", "_mpi_messages"]
SMALL_PAGES, LARGE_PAGES = 0, 1 << 30


@pytest.fixture(scope="module")
def tables(workloads, product_flags):
    program = build_fuzzer(workloads, "report/tables.c", SOURCES, *product_flags)
    return ["env", "ASAN_OPTIONS=detect_leaks=0", program]


def rows_of(path):
    return [Report(path).rows(f"SELECT * FROM {table}") for table in TABLES]


# From a lone root to a tree of three levels.
@pytest.mark.parametrize(
    "rows, pages", [(n, SMALL_PAGES) for n in (0, 1, 40, 900, 6000)] + [(6000, LARGE_PAGES)]
)
def test_a_loader_writes_what_sqlite_would(tables, tmp_path, rows, pages):
    run([*tables, "fill", rows, rows, pages], tmp_path)
    expected = rows_of(tmp_path / "inserted.sqlite")
    assert len(expected[-1]) == rows
    assert rows_of(tmp_path / "loaded.sqlite") == expected
    assert Report(tmp_path / "loaded.sqlite").value("PRAGMA integrity_check") == "ok"


def test_a_loader_passes_over_the_page_that_sqlite_keeps_for_locks(tables, tmp_path):
    run([*tables, "far"], tmp_path)
    assert (tmp_path / "loaded.sqlite").stat().st_size > 1 << 30
    assert rows_of(tmp_path / "loaded.sqlite") == rows_of(tmp_path / "inserted.sqlite")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM _events WHERE start % 3 = 0; UPDATE _names SET name = name || symbol",
        "PRAGMA page_size = 512; VACUUM",
        "PRAGMA page_size = 65536; PRAGMA auto_vacuum = FULL; VACUUM",
        "CREATE INDEX mine ON _events (start); ANALYZE",
    ],
)
def test_a_scanner_reads_what_sqlite_wrote(tables, tmp_path, sql):
    run([*tables, "fill", 1, 3000, SMALL_PAGES], tmp_path)
    change(tmp_path / "inserted.sqlite", sql)
    run([*tables, "copy", "inserted.sqlite"], tmp_path)
    assert rows_of(tmp_path / "copy.sqlite") == rows_of(tmp_path / "inserted.sqlite")


def test_a_scanner_reads_the_tables_of_another_release(tables, tmp_path):
    run([*tables, "fill", 1, 50, SMALL_PAGES], tmp_path)
    events, names, _, completed, messages = rows_of(tmp_path / "inserted.sqlite")
    change(
        tmp_path / "inserted.sqlite",
        """PRAGMA legacy_alter_table = ON; DROP TABLE _clocks;
           ALTER TABLE _names ADD COLUMN later; UPDATE _names SET later = 'new';
           ALTER TABLE _mpi_completed RENAME TO wide;
           CREATE TABLE _mpi_completed AS SELECT event_id, request FROM wide""",
    )
    run([*tables, "copy", "inserted.sqlite"], tmp_path)
    narrow = [(*row[:2], None) for row in completed]
    assert rows_of(tmp_path / "copy.sqlite") == [events, names, [], narrow, messages]


def test_no_damage_makes_a_scanner_misbehave(tables, tmp_path):
    run([*tables, "fill", 1, 700, SMALL_PAGES], tmp_path)
    assert fuzz([*tables, "fuzz", "loaded.sqlite"], tmp_path, 250)["noticed"] > 25


def random_calls(chance, count):
    """Rows of the tables that _mpi_sides reads, in every combination."""

    def maybe(value):
        return value if chance.random() < 0.9 else None

    def message():
        return [maybe(chance.randrange(9)) for _ in range(5)]

    requests = [(event, part) for event in range(1, count) for part in (0, 1)]
    chance.shuffle(requests)
    for event in range(1, count):
        other = chance.choice([event, chance.randrange(count), None])
        request, part = requests.pop()
        kinds = {
            "_events": (0.95, [chance.randrange(3), 1, 10 * event, maybe(7), 1]),
            "_mpi_send": (0.2, message()),
            "_mpi_receive": (0.4, [*message(), chance.randrange(3)]),
            "_mpi_received": (0.2, [*message(), other]),
            "_mpi_error": (0.05, [1, "failed"]),
            "_mpi_doubt": (0.05, [0, other]),
            "_mpi_wait": (0.4 * (part == 0), [maybe(request)]),
            "_mpi_isend": (0.3, message()),
        }
        present = {table for table, (odds, _) in kinds.items() if chance.random() < odds}
        yield from ((table, [event, *kinds[table][1]]) for table in sorted(present))
        if "_mpi_wait" not in present:
            yield "_mpi_completed", [event, maybe(request), part]
        if "_mpi_receive" not in present and chance.random() < 0.3:
            for started in (0, 1):
                yield "_mpi_started", [event, *message(), chance.randrange(2), started]


def test_merge_lists_the_sides_that_the_view_has(tables, tmp_path):
    run([*tables, "fill", 1, 0, SMALL_PAGES], tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "loaded.sqlite")) as db, db:
        for table, row in random_calls(random.Random(1), 6000):
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    expected = Report(tmp_path / "loaded.sqlite").rows("SELECT * FROM _mpi_sides")
    listed = run([*tables, "sides", "loaded.sqlite"], tmp_path).stdout.splitlines()
    assert len(expected) > 6000
    assert sorted(map(str.split, listed)) == sorted([*map(str, row)] for row in expected)
