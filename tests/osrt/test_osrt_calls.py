"""What -t osrt records."""

import csv
import errno
import os
import signal

import pytest
from harness import finish, wait_until
from processes import send


@pytest.fixture
def blocking(workloads):
    return workloads.build("osrt/blocking.c")


@pytest.fixture
def play(trace, blocking):
    def played(scene, *options, **how):
        done = trace("-t", "osrt", *options, blocking, scene, **how)
        return trace.report(), done

    return played


def totals(report, name):
    query = "SELECT path, sum(calls), sum(bytes) FROM osrt_totals WHERE name = ? GROUP BY 1"
    return {os.path.basename(path): (n, size) for path, n, size in report.rows(query, name)}


@pytest.mark.parametrize("threshold", ["0", "1000", "10s"])
def test_totals_are_the_same_at_any_threshold(play, threshold):
    report, _ = play("files", "--osrt-threshold", threshold)
    expected = {"first": (1000, 10_000), "second": (1000, 3000), "null": (1000, 1000)}
    assert totals(report, "write") == expected
    assert totals(report, "fprintf") == {"third": (1, 9)}
    assert totals(report, "fgets") == {"third": (2, 9)}
    failed = "SELECT name, path, errors FROM osrt_totals WHERE errors ORDER BY path"
    assert report.rows(failed) == [("open", None, 1), ("open", "missing", 1)]
    if threshold != "1000":
        count = report.value("SELECT count(*) FROM events WHERE name = 'write'")
        assert count == (3000 if threshold == "0" else 0)


@pytest.mark.parametrize("flag", ["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"])
def test_variants_go_by_the_name_in_the_source(trace, workloads, flag):
    trace("-t", "osrt", "--osrt-threshold=0", workloads.build("osrt/blocking.c", flag), "files")
    query = "SELECT name, error FROM osrt_calls WHERE path LIKE '%third' OR error ORDER BY start"
    assert trace.report().rows(query) == [
        *((name, None) for name in ("fopen", "fprintf", "fgets", "fgets", "fclose")),
        ("open", errno.ENOENT),
        ("open", errno.EFAULT),
    ]


@pytest.mark.parametrize("flag", ["-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2"])
def test_each_family_of_calls_has_what_the_program_saw(trace, workloads, flag):
    program = workloads.build("osrt/families.c", flag)
    done = trace("-t", "osrt", "--osrt-threshold=0", program)
    assert done.stdout == "0.5 and 1 2 3 4 5 6 seven\nline\n"
    found = trace.report().rows(
        """SELECT name, ifnull(bytes, -1), ifnull(error, 0), kind, path FROM osrt_calls
           WHERE tid = pid ORDER BY start"""
    )
    made = [line.split() for line in done.stderr.splitlines() if not line.startswith("trace:")]
    assert len(made) > 30
    assert [[str(value) for value in row[:3]] for row in found] == made
    paths = {name: path for name, _, _, kind, path in found if kind == "io"}
    assert paths["fcntl"] == paths["fstat"] == str(trace.folder / "data")
    assert paths["sendmsg"].startswith("socket:") and paths["puts"].startswith("pipe:")


def test_more_files_than_a_table_holds(play):
    report, _ = play("many-files", "--osrt-threshold", "10s")
    assert totals(report, "write") == {f"file{n}": (2, 2 * (n % 10)) for n in range(300)}


def test_short_calls_are_counted_after_sigkill(play):
    report, _ = play("killed", "--osrt-threshold", "10s", status=-signal.SIGKILL)
    assert totals(report, "write") == {"null": (1000, 1000)}


def test_only_the_contended_lock_is_an_event_and_it_has_a_backtrace(play, trace):
    report, done = play("contended")
    [(address, duration, stack, file)] = report.rows(
        """SELECT address, duration, stack, file FROM osrt_calls JOIN stacks USING (stack_id)
           WHERE name = 'pthread_mutex_lock'"""
    )
    assert (address, os.path.basename(file)) == (int(done.stdout), "blocking.c")
    assert duration >= 20_000_000
    assert stack.startswith("_start;") and stack.endswith(";contended;wait_for_mutex")
    assert totals_of(report, "pthread_mutex_lock") == 1
    assert "wait_for_mutex" in trace("stats", "report1", "--report", "locks").stdout
    start = report.value("SELECT start FROM events WHERE name = 'pthread_mutex_lock'")
    cut = trace("stats", "report1", "-r", "locks", "-f", "csv", "--time", f"{start}/{start + 9}")
    assert [row["total_ns"] for row in csv.DictReader(cut.stdout.splitlines())] == ["9"]


def totals_of(report, name):
    return report.value("SELECT sum(calls) FROM osrt_totals WHERE name = ?", name)


def test_backtraces_can_be_turned_off(play):
    report, _ = play("contended", "--osrt-backtrace-threshold", "none")
    assert report.value("SELECT count(*) FROM backtraces") == 0
    assert report.rows("SELECT * FROM diagnostics") == []


def test_a_killed_program_shows_the_calls_it_was_in(trace, blocking):
    running = trace.start("-t", "osrt", blocking, "stuck")
    pid = int(running.stdout.readline())

    def all_asleep():
        places = [
            open(f"/proc/{pid}/task/{t}/wchan").read() for t in os.listdir(f"/proc/{pid}/task")
        ]
        return any("pipe" in at for at in places) and any("futex" in at for at in places)

    wait_until(all_asleep)
    send(trace.folder, [pid], signal.SIGKILL)
    finish(running, -signal.SIGKILL)
    query = (
        "SELECT name, substr(path, 1, 5), tid = pid FROM osrt_calls WHERE end IS NULL ORDER BY 1"
    )
    assert trace.report().rows(query) == [("read", "pipe:", 1), ("sem_wait", None, 0)]


def test_a_cancelled_call_ends_with_ecanceled(play):
    report, _ = play("cancel", "--osrt-threshold=0")
    query = "SELECT error FROM osrt_calls WHERE name = 'pthread_cond_wait' AND end NOT NULL"
    assert report.column(query) == [errno.ECANCELED] * 10


def test_writes_from_handlers_are_kept_or_counted_as_lost(play):
    report, done = play("handlers")
    made = int(done.stderr.split("writes: ")[1].split()[0])
    lost = report.value("SELECT ifnull(sum(lost), 0) FROM diagnostics")
    assert totals_of(report, "write") + lost == made


def test_recording_goes_on_after_a_longjmp_out_of_a_call(play):
    assert totals(play("jump")[0], "write") == {"after": (1, 5)}


def test_a_vfork_child_does_not_pass_for_its_parent(play):
    report, _ = play("vfork", "--osrt-threshold=0")
    assert totals(report, "write") == {"parent": (1, 6)}
    assert report.column("SELECT name FROM events WHERE name LIKE 'wait%'") == ["waitpid"]
    assert report.value("SELECT count(*) FROM events WHERE tid != pid") == 0


def test_mutexes_keep_their_errors(play):
    report, _ = play("mutex-kinds", "--osrt-threshold=0")
    assert report.column("SELECT error FROM osrt_calls WHERE kind = 'lock'") == [errno.EDEADLK]


def test_old_symbol_versions_pass_by(play):
    assert totals_of(play("old-condition")[0], "pthread_cond_timedwait") == 1


def test_io_report_has_a_row_for_each_file(play, trace):
    play("files")
    table = trace("stats", "report1", "--report", "files", "--format", "csv").stdout
    rows = {os.path.basename(row["path"]): row for row in csv.DictReader(table.splitlines())}
    assert (rows["first"]["written_bytes"], rows["first"]["calls"]) == ("10000", "1002")
    assert (rows["third"]["written_bytes"], rows["third"]["read_bytes"]) == ("9", "9")


@pytest.mark.parametrize("threshold", ["0", "10s"])
def test_copies_characters_and_scans_are_counted(trace, workloads, threshold):
    program = workloads.build("osrt/copies.c", "-fno-inline")
    assert trace("-t", "osrt", "--osrt-threshold", threshold, program).stdout == "!"
    report = trace.report()
    assert totals(report, "fputc") == {"text": (4001, 4000)}
    assert totals(report, "sendfile (read)") == {"text": (1, 1000)}
    assert (totals_of(report, "fscanf"), totals_of(report, "putchar")) == (2001, 1)
    table = trace("stats", "report1", "--report", "files", "--format", "csv").stdout
    rows = {os.path.basename(row["path"]): row for row in csv.DictReader(table.splitlines())}
    columns = ("written_bytes", "read_bytes", "errors")
    assert [rows["text"][column] for column in columns] == ["38000", "1230", "1"]
    assert [rows["copy"][column] for column in columns] == ["1200", "0", "0"]


@pytest.mark.parametrize(
    "option",
    [
        "--osrt-threshold=-1",
        "--osrt-threshold=",
        "--osrt-backtrace-threshold=soon",
        "--sample=gpu",
        "--sampling-frequency=0",
        "--sample-stack-size=64K",
        "--cpuctxsw=yes",
    ],
)
def test_bad_values_are_refused_in_one_line(trace, option):
    [line] = trace(option, "true", status=2).stderr.splitlines()
    assert option.split("=")[0] in line
