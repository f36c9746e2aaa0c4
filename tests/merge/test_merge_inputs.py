"""What REPORT may be, and what becomes of files that are missing, damaged or not ours."""

import contextlib
import os
import random
import shutil
import sqlite3

import pytest
from harness import Report, run
from merge.generated import MESSAGES_A_STEP, SMALL, Size, ask, change, leftovers, ranks_in


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def spoil_table(path, table):
    report = Report(path)
    page = report.value("SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    overwrite(path, (page - 1) * report.value("PRAGMA page_size"), b"\xff" * 64)


def make_foreign(path):
    path.unlink()
    change(path, "CREATE TABLE customers (name)")


# What is done to a report, and what the message then says.
FAULTS = {
    "empty": (lambda path: path.write_bytes(b""), "is not a trace report"),
    "text": (lambda path: path.write_text("rank,time\n" * 99), "is not a trace report"),
    "foreign": (make_foreign, "is not a trace report"),
    "newer": (lambda path: change(path, "PRAGMA user_version = 99"), "use a newer trace"),
    "truncated": (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
    "events": (lambda path: spoil_table(path, "_events"), "is damaged"),
}


@pytest.mark.parametrize(
    "name", ["small", "small.sqlite", "small.ranks", "small.ranks/", "./small.ranks/../small"]
)
def test_a_missing_merge_is_made_on_demand(trace, small, name):
    assert ranks_in(trace, name) == [0, 1, 2]
    assert trace.report("small").value("SELECT count(*) FROM processes") == 3


@pytest.mark.parametrize("options, suffix", [([], "sqlite"), (["--logs"], "log")])
def test_a_ranks_file_is_a_report(trace, generate, options, suffix):
    folder = generate(trace.folder, "small", SMALL, *options)
    before = sorted(trace.folder.rglob("*"))
    assert ranks_in(trace, folder / f"rank-1.{suffix}") == [1]
    assert sorted(trace.folder.rglob("*")) == before


def test_only_an_outdated_merge_is_made_again(trace, small):
    merged = trace.folder / "small.sqlite"
    late = (small / "rank-2.sqlite").rename(trace.folder / "late")
    assert "lacks rank 2" in trace("merge", "small").stderr
    made = merged.stat().st_ino
    assert ranks_in(trace, "small") == [0, 1]
    assert merged.stat().st_ino == made
    late.rename(small / "rank-2.sqlite")
    assert ranks_in(trace, "small") == [0, 1, 2]


def test_a_merge_outlives_its_rank_files(trace, small):
    trace("merge", "small")
    (small / "rank-0.sqlite").unlink()
    assert ranks_in(trace, "small") == [0, 1, 2]
    shutil.rmtree(small)
    assert ranks_in(trace, "small") == [0, 1, 2]


@pytest.mark.parametrize("fault", ["deleted", "truncated", "events", "all", "log"])
def test_a_merge_that_would_lose_a_rank_needs_force(trace, generate, fault):
    folder = generate(trace.folder, "run", SMALL, *(["--logs"] if fault == "log" else []))
    whole = trace.merged("run").path.read_bytes()
    for path in folder.glob("rank-*" if fault == "all" else "rank-1.*"):
        if fault == "deleted":
            path.unlink()
        else:
            FAULTS.get(fault, FAULTS["truncated"])[0](path)
    # A file of another size makes the report outdated.
    with open(next(folder.glob("rank-2.*")), "ab") as file:
        file.write(bytes(8))

    assert "is not replaced" in trace("sql", "run", "SELECT 1").stderr
    assert "-f to lose that rank" in trace("merge", "run", status=2).stderr
    assert trace.report("run").path.read_bytes() == whole
    assert not leftovers(trace.folder)
    if fault != "all":
        trace("merge", "run", "-f")
        assert trace.report("run").path.read_bytes() != whole


def test_the_end_of_a_run_keeps_a_rank_that_only_its_report_has(trace, subject):
    script = f"mpiexec.mpich -n 2 {subject} plain 3; {trace.path} merge r; rm r.ranks/rank-1.*"
    assert "is not replaced" in trace("-o", "r", "sh", "-c", script).stderr
    assert trace.report("r").value("SELECT count(*) FROM events WHERE rank = 1") == 3


def test_a_merge_of_a_running_script_is_replaced_after_its_next_launch(trace, subject):
    wait = "until test -s r.ranks/local.log; do sleep 0.02; done"
    script = f"{subject} plain 1; {wait}; {trace.path} merge r; mpiexec.mpich -n 1 ./none; true"
    assert "is not replaced" not in trace("-o", "r", "sh", "-c", script).stderr
    assert trace.report("r").rows("SELECT step, complete FROM _tasks") == [(1, 1)]


def test_some_ranks_can_be_merged_and_their_merge_with_others(trace, small):
    trace("merge", small / "rank-0.sqlite", small / "rank-2.sqlite", "-o", "even")
    assert ranks_in(trace, "even") == [0, 2]
    trace("merge", "even", small / "rank-1.sqlite", "-o", "all")
    trace("merge", "small")
    query = "SELECT src_rank, dst_rank, tag, send_start, recv_end FROM messages ORDER BY 1, 2, 3, 4"
    assert ask(trace, "all", query) == ask(trace, "small", query)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_rank_file_is_named_and_the_rest_are_merged(trace, small, fault):
    spoil, words = FAULTS[fault]
    spoil(small / "rank-1.sqlite")
    said = trace("merge", "small").stderr
    assert "rank-1.sqlite" in said and words in said
    assert ranks_in(trace, "small") == [0, 2]
    assert ["error"] in ask(trace, "small", "SELECT severity FROM diagnostics")
    assert not leftovers(trace.folder)


@pytest.mark.parametrize(
    "table, columns, words",
    [
        ("_mpi_isend", "comm, tag, peer, bytes, sequence", "`tag` where `peer` belongs"),
        ("_mpi_isend", "comm, tag, bytes, sequence", "`tag` where `peer` belongs"),
        ("_events", "count, thread_id, name_id, start, duration", "`count` where `thread_id`"),
        ("_events", None, "`event_id` must be the key"),
    ],
)
def test_a_column_that_has_moved_is_not_read_as_another(trace, small, table, columns, words):
    first = f"event_id INTEGER PRIMARY KEY, {columns}"
    made = (
        f"({first}); INSERT INTO {table} SELECT event_id, {columns}" if columns else "AS SELECT *"
    )
    change(
        small / "rank-1.sqlite",
        f"""PRAGMA legacy_alter_table = ON; ALTER TABLE {table} RENAME TO old;
            CREATE TABLE {table} {made} FROM old; DROP TABLE old""",
    )
    said = trace("merge", "small").stderr
    assert "rank-1.sqlite" in said and f"table {table}" in said and words in said
    assert ranks_in(trace, "small") == [0, 2]


@pytest.mark.parametrize("options", [[], ["--shards"]], ids=str)
def test_a_table_that_a_rank_file_lacks_counts_as_empty(trace, generate, options):
    """So does each that was added since the file was written."""
    size = Size(10, 5)
    folder = generate(trace.folder, "run", size)
    # A ticket that no message has, so that merge asks SQLite about the tables beside it.
    change(folder / "rank-2.sqlite", "INSERT INTO _mpi_numbered VALUES (1, -7, 0)")
    trace("merge", "run", "-o", "whole")
    for rank in (0, 2, 8):
        with contextlib.closing(sqlite3.connect(folder / f"rank-{rank}.sqlite")) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            empty = [
                name for [name] in tables if not db.execute(f"SELECT 1 FROM {name}").fetchall()
            ]
            assert len(empty) > 30
            db.executescript("BEGIN;" + "".join(f"DROP TABLE {name};" for name in empty) + "COMMIT")
    assert "damaged" not in trace("merge", "run", *options).stderr
    matched = ask(trace, "run", "SELECT sum(send_start < recv_end) FROM messages")
    assert matched == [[str(size.ranks * size.steps * MESSAGES_A_STEP)]]
    for view in ("events", "messages", "processes", "clocks", "diagnostics"):
        query = f"SELECT * FROM {view}"
        assert ask(trace, "run", query) == ask(trace, "whole", query)


@pytest.mark.parametrize("options", [["--threads", 1], ["--threads", 3], ["--shards"]], ids=str)
def test_damage_that_shows_late_leaves_no_row_behind(trace, generate, options):
    """Each of these tables is first read in another round."""
    folder = generate(trace.folder, "run", Size(10, 5))
    for rank, table in [(1, "_mpi_group"), (4, "_mpi_isend"), (8, "_nvtx_payload")]:
        spoil_table(folder / f"rank-{rank}.sqlite", table)
    assert trace("merge", "run", *options).stderr.count("is damaged") == 3
    trace("merge", *(folder / f"rank-{rank}.sqlite" for rank in (0, 2, 3, 5, 6, 7, 9)))
    for query in ("SELECT * FROM events", "SELECT * FROM messages", "SELECT * FROM processes"):
        assert ask(trace, "run", query) == ask(trace, "merged", query)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_report_gets_one_clear_line(trace, small, fault):
    spoil, words = FAULTS[fault]
    trace("merge", "small", "-o", "copy")
    spoil(trace.folder / "copy.sqlite")
    [line] = trace("sql", "copy", "SELECT * FROM events", status=2).stderr.splitlines()
    assert words in line


def test_what_is_intact_in_a_damaged_report_is_read(trace, small):
    trace("merge", "small", "-o", "copy")
    spoil_table(trace.folder / "copy.sqlite", "_mpi_messages")
    assert ranks_in(trace, "copy") == [0, 1, 2]


def test_a_damaged_merge_is_replaced_only_when_forced(trace, small):
    trace("merge", "small")
    FAULTS["truncated"][0](trace.folder / "small.sqlite")
    assert "-f" in trace("merge", "small", status=2).stderr
    trace("merge", "small", "-f")
    assert ranks_in(trace, "small") == [0, 1, 2]


@pytest.mark.parametrize("content", [b"", b"trc1" + bytes(99), b"trc2" + bytes(99), b"text\n" * 30])
def test_an_unreadable_log_is_named_and_the_rest_are_merged(trace, generate, content):
    (generate(trace.folder, "small", SMALL, "--logs") / "rank-1.log").write_bytes(content)
    assert "rank-1.log cannot be read" in trace("merge", "small").stderr
    assert ranks_in(trace, "small") == [0, 2]


@pytest.mark.parametrize("is_cut", [True, False])
def test_a_log_is_read_up_to_its_damage(trace, generate, is_cut):
    size = Size(2, 2000)
    log = generate(trace.folder, "run", size, "--logs") / "rank-1.log"
    if is_cut:
        os.truncate(log, log.stat().st_size * 2 // 3)
    else:
        overwrite(log, log.stat().st_size * 2 // 3, bytes(16))
    assert "warning: rank 1" in trace("merge", "run").stderr
    report = trace.report("run")
    whole, part = report.column("SELECT count(*) FROM events GROUP BY rank")
    assert whole == size.events_a_rank and whole / 3 < part < whole
    assert report.value("SELECT count(*) FROM messages WHERE recv_end < send_start") == 0


def test_random_damage_never_stops_a_merge(trace, small):
    path = small / "rank-1.sqlite"
    intact = path.read_bytes()
    for seed in range(25):
        chance = random.Random(seed)
        path.write_bytes(intact)
        for _ in range(20):
            overwrite(
                path, chance.randrange(len(intact) * 9 // 10, len(intact)), chance.randbytes(1)
            )
        trace("merge", "small", "-f")
        counts = trace.report("small").column(
            "SELECT count(*) FROM events WHERE rank IN (0, 2) GROUP BY rank"
        )
        assert min(counts) >= SMALL.events_a_rank, seed


def test_files_of_different_runs_are_refused(trace, small, generate):
    other = generate(trace.folder, "other", Size(4, 1))
    assert "from different runs" in trace("merge", "small", "other", status=2).stderr
    shutil.copy(other / "rank-3.sqlite", small)
    assert "from different runs" in trace("stats", "small", status=2).stderr
    assert sorted(path.name for path in trace.folder.iterdir()) == ["other.ranks", "small.ranks"]


def test_a_rank_is_not_merged_twice(trace, small):
    shutil.copy(small / "rank-1.sqlite", trace.folder / "again.sqlite")
    assert "both hold rank 1" in trace("merge", "small", "again", status=2).stderr


def test_no_input_or_other_file_is_overwritten(trace, small):
    said = trace("merge", "small", "-f", "-o", small / "rank-0", status=2).stderr
    assert "is one of the files to merge" in said
    (trace.folder / "mine.sqlite").write_text("mine")
    assert "-f" in trace("merge", "small", "-o", "mine", status=2).stderr
    assert (trace.folder / "mine.sqlite").read_text() == "mine"


def test_a_merge_without_room_says_so_and_blames_no_input(trace, generate):
    generate(trace.folder, "run", Size(2, 1000))
    for blocks in (1, 400, 2000):
        limited = ["sh", "-c", f'ulimit -f {blocks} && exec "$@"', "sh"]
        said = run([*limited, trace.path, "merge", "run"], trace.folder, status=2).stderr
        assert "cannot write run.sqlite" in said and "damaged" not in said
        assert [path.name for path in trace.folder.iterdir()] == ["run.ranks"]
