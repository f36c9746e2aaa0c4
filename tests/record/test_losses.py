"""When events cannot be kept, the program runs on, and each lost one is counted."""

import signal
import time

import pytest
from harness import Report, finish, run, wait_until
from processes import family, named, send
from record.mounts import on_small_disk


def accounts(report):
    """The events that were kept, and those lost by each cause."""
    lost = report.rows("SELECT code, sum(lost) FROM diagnostics WHERE lost > 0 GROUP BY 1")
    return report.value("SELECT count(*) FROM events"), dict(lost)


def numbers(report):
    return report.rows("SELECT min(payload), max(payload), count(*) FROM nvtx_ranges")[0]


def recorder_of(job, trace):
    wait_until((trace.folder / "up").exists)
    return wait_until(lambda: named(family(job.pid), "trace-recorder"))


def test_ten_million_events_into_a_megabyte(trace, subject):
    script = '"$0" -t nvtx -o small/run "$@" && cp small/run.sqlite .'
    done = on_small_disk(trace, "small", "1m", script, subject, "numbered", 10**7, "say", "done")

    [warning] = [line for line in done.stderr.splitlines() if "warning" in line]
    kept, lost = accounts(trace.report("run"))
    assert done.stdout == "done\n" and str(10**7 - kept) in warning
    assert kept > 1000 and lost == {"disk-full": 10**7 - kept}
    assert numbers(trace.report("run")) == (0, kept - 1, kept)


def test_a_disk_that_someone_else_fills(trace, subject):
    job = '"$0" numbered 100; sleep 0.5; cat /dev/zero >small/hog; "$0" plain 1000000; echo done'
    script = '"$0" -t nvtx -o small/run sh -c "$1" "$2" && "$0" merge small/run -o run'
    done = on_small_disk(trace, "small", "8m", script, job, subject)

    kept, lost = accounts(trace.report("run"))
    assert done.stdout == "done\n"
    assert kept >= 100 and lost == {"disk-full": 1_000_100 - kept}


def test_shared_memory_without_room_for_a_buffer(trace, subject):
    done = on_small_disk(trace, "/dev/shm", "512k", '"$0" "$@"', subject, "plain", 500, "say", "ok")

    kept, lost = accounts(trace.report())
    assert done.stdout == "ok\n" and kept + sum(lost.values()) == 500
    assert kept == 500 or "warning" in done.stderr


def test_shared_memory_that_is_full_from_the_start(trace, subject):
    on_small_disk(trace, "/dev/shm", "4k", '"$0" "$@"', subject, "plain", 500)

    assert accounts(trace.report()) == (500, {})


def test_a_limit_on_file_size(trace, subject):
    script = 'ulimit -f 4096; exec "$@"'
    run(["bash", "-c", script, "-", trace.path, subject, "plain", 10**6], trace.folder)

    kept, lost = accounts(trace.report())
    assert kept > 1000 and lost == {"disk-full": 10**6 - kept}


def test_a_killed_recorder(trace, subject):
    job = trace.start(
        subject, "tick", 30, "touch", "up", "await", "go", "numbered", 10**6, "say", "ok"
    )
    send(trace.folder, recorder_of(job, trace), signal.SIGKILL)
    (trace.folder / "go").touch()
    done = finish(job)

    kept, lost = accounts(trace.report())
    assert done.stdout == "ok\n" and "recorder was killed" in done.stderr
    assert lost == {"recorder-died": 10**6 + 30 - kept}
    assert trace.report().value("SELECT exit_status FROM processes") == 0


@pytest.mark.parametrize("policy", ["wait", "drop"])
def test_a_recorder_that_falls_behind(trace, subject, policy):
    script = ["plain", 1, "touch", "up", "await", "go", "plain", 99_999, "touch", "through"]
    job = trace.start("--buffer-size", "64K", "--on-full", policy, subject, *script)
    recorder = recorder_of(job, trace)
    send(trace.folder, recorder, signal.SIGSTOP)
    (trace.folder / "go").touch()
    if policy == "wait":
        time.sleep(0.5)
        send(trace.folder, recorder, signal.SIGCONT)
    finish(job)

    kept, lost = accounts(trace.report())
    if policy == "wait":
        assert (kept, lost) == (100_000, {})
        assert trace.report().value("SELECT count(*) FROM stalls") > 0
    else:
        assert lost == {"events-dropped": 100_000 - kept}


def test_max_size_keeps_the_start(trace, subject):
    trace("--max-size", "2M", subject, "numbered", 10**6)

    kept, lost = accounts(trace.report())
    assert 2**20 < trace.report().path.stat().st_size <= 2 * 2**20
    assert lost == {"max-size": 10**6 - kept} and numbers(trace.report()) == (0, kept - 1, kept)


def test_keep_last_keeps_the_end_and_what_is_still_open(trace, subject):
    trace("--keep-last", "500ms", subject, "push", "whole", "tick", 200)

    report = trace.report()
    first, last, count = numbers(report)
    assert 100 < first and (last, count - 1) == (199, 200 - first)
    assert accounts(report) == (count, {"keep-last": first})
    assert report.rows("SELECT name FROM events WHERE end IS NULL") == [("whole",)]
    oldest = report.value("SELECT min(start) FROM events WHERE name = 'numbered'")
    assert report.value("SELECT end FROM run") - oldest > 400e6


def test_delay_and_duration_choose_a_window_and_end_nothing(trace, subject):
    done = trace("--delay", "0.5", "--duration", "0.5", subject, "tick", 150, "say", "done")

    first, last, count = numbers(trace.report())
    assert done.stdout == "done\n" and 0 < first and last < 149 and count == last - first + 1
    assert trace.report().value("SELECT min(start) FROM events") >= 500e6
    assert trace.report().value("SELECT end_reason FROM processes") == "capture-stopped"


@pytest.mark.parametrize(
    "outer, inner, records",
    [("-y 0.01", "0.3", True), ("-y 1h", "0", True), ("-d 0.01", "0.3", False)],
)
def test_an_inner_delay_replaces_the_outer_one_but_revives_nothing(
    trace, subject, outer, inner, records
):
    script = f'sleep 0.1; "$0" -y {inner} "$1" tick 70'
    trace(*outer.split(), "sh", "-c", script, trace.path, subject)

    assert numbers(trace.report())[1] == (69 if records else None)


def test_kill_ends_the_program_after_the_duration(trace, subject):
    trace("-d", "0.5", "--kill", "sigterm", subject, "plain", 5, "await", "never", status=-15)

    assert accounts(trace.report()) == (5, {})


@pytest.mark.parametrize(
    "script",
    [
        '$1 "$0" plain 5; "$0" await never',
        '$1 "$0" plain 5 await never; "$0" await never',
        'while :; do $1 "$0" plain 5 tick 200; done',
    ],
    ids=["after a launch", "during a launch", "in a loop of launches"],
)
def test_kill_ends_a_script_that_calls_a_launcher(trace, subject, script):
    command = ["sh", "-c", script, subject, "mpiexec.mpich -n 1"]
    trace("-d", "1", "--kill", "sigterm", *command, status=-15, timeout=30)

    assert (
        trace.report().value("SELECT count(*) FROM events WHERE name = 'plain' AND step = 0") == 5
    )


def test_a_program_that_ends_before_the_delay_is_explained(trace, subject):
    assert "before --delay was over" in trace("-y", "1h", subject, "plain", 5).stderr


def test_no_merge_leaves_logs_that_are_merged_on_demand(trace, subject):
    trace("--no-merge", "mpirun.openmpi", "-n", "2", subject, "plain", 5)

    assert [path.name for path in sorted(trace.folder.glob("**/[!.]*.*[!s]"))] == [
        "rank-0.log",
        "rank-1.log",
    ]
    answer = trace("sql", "report1", "SELECT count(*) n FROM events", "--format", "csv")
    assert answer.stdout.split() == ["n", "10"]
    assert accounts(Report(trace.folder / "report1.sqlite")) == (10, {})
