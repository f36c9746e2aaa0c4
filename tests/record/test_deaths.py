"""However a job ends, what it did before is in the report."""

import csv
import os
import signal
import time

import pytest
from harness import finish, wait_until
from processes import family, is_alive, kill_at_once, named, send, send_to_groups, signal_job

DEATHS = {"segv": -signal.SIGSEGV, "abort": -signal.SIGABRT, "kill": -signal.SIGKILL, "_exit": 7}


def codes(report):
    """Of the warnings, but for stalls, which depend on the host's load."""
    warned = "SELECT code FROM diagnostics WHERE severity != 'info' AND code != 'stalled'"
    return report.column(warned)


def status(trace):
    cache = {"XDG_CACHE_HOME": trace.folder.parent / "cache"}
    answer = trace("status", "report1", "--format", "csv", status=None, env=cache).stdout
    return list(csv.DictReader(answer.splitlines()))


@pytest.mark.parametrize("how", DEATHS)
def test_a_program_that_dies_loses_nothing(trace, subject, how):
    trace(subject, "plain", 50_000, "push", "last", "die", how, status=DEATHS[how])

    report = trace.report()
    assert report.rows("SELECT name, count(*), count(end) FROM events GROUP BY 1") == [
        ("last", 1, 0),
        ("plain", 50_000, 50_000),
    ]
    ending = (7, None, "exit") if how == "_exit" else (None, -DEATHS[how], "kill")
    assert report.rows("SELECT exit_status, signal, end_reason FROM processes") == [ending]


def test_a_dead_child_that_nobody_waits_for_is_not_running(trace, subject):
    trace(subject, "neglect", "abort", "tick", 100)

    report = trace.report()
    endings = report.rows("SELECT end_reason, signal FROM processes ORDER BY end")
    assert endings == [("kill", signal.SIGABRT), ("exit", None)]
    assert codes(report) == ["cut-short"]


def test_a_process_outlives_its_first_thread(trace, subject):
    trace(subject, "hand-over", 40)

    assert trace.report().value("SELECT count(end) FROM events") == 40
    assert codes(trace.report()) == []


@pytest.mark.parametrize("how", [*DEATHS, "MPI_Abort"])
@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_one_rank_fails_and_takes_the_job_down(trace, ranks_program, how, launcher, request):
    job = [ranks_program, "fail", how]
    expected = DEATHS.get(how, 7)
    if launcher == "srun":
        srun = ["srun", "--mpi=pmix", "-N3", "--kill-on-bad-exit"]
        cluster = request.getfixturevalue("cluster")
        assert cluster.run([trace.path, *srun, *job], trace.folder, status=None).returncode
    else:
        trace(
            "mpirun.openmpi", "-n", "3", *job, status=128 - expected if expected < 0 else expected
        )

    report = trace.report()
    barriers = "SELECT rank, count(end) FROM events WHERE name = 'MPI_Barrier' GROUP BY 1"
    assert report.rows(barriers) == [(0, 100), (1, 100), (2, 100)]
    waiting = report.rows("SELECT rank, peer, tag FROM mpi_pending WHERE name = 'MPI_Recv'")
    assert sorted(waiting) == [(0, 2, 42), (1, 2, 42)]
    assert "cut-short" in codes(report)


@pytest.fixture
def deadlock(trace, ranks_program, request):
    how = getattr(request, "param", "recv")
    job = trace.start("mpirun.openmpi", "-n", "2", ranks_program, "hang", how)
    wait_until(lambda: sum(row["ranges"] != "" and row["call"] != "" for row in status(trace)) == 2)
    yield job
    if job.poll() is None:
        signal_job(job, signal.SIGTERM)
        finish(job, status=None)


@pytest.mark.parametrize(
    "deadlock, call",
    [("recv", "MPI_Recv"), ("wait", "MPI_Wait"), ("poll", "MPI_Test")],
    indirect=["deadlock"],
)
def test_status_shows_where_each_rank_hangs(trace, deadlock, call):
    before = status(trace)
    after = wait_until(
        lambda: (rows := status(trace))[0]["elapsed_ns"] != before[0]["elapsed_ns"] and rows
    )

    for rank, row in enumerate(after):
        assert (row["rank"], row["state"], row["ranges"]) == (str(rank), "running", "solve > halo")
        assert row["call"].split()[0] == call and row["since"] == before[rank]["since"]
        if call != "MPI_Test":
            assert row["waits_for"].startswith(f"receive from rank {1 - rank}, tag 42")
    assert os.listdir(trace.folder) == ["report1.ranks"]


@pytest.mark.parametrize("how", ["everything at once", "SIGTERM, then SIGKILL", "the group"])
def test_a_deadlock_that_is_killed_shows_its_receives(trace, deadlock, how):
    pids = family(deadlock.pid)
    if how == "SIGTERM, then SIGKILL":
        send(trace.folder, pids, signal.SIGTERM)
        time.sleep(2)
    if how == "the group":
        send_to_groups(trace.folder, named(pids, "ranks"), signal.SIGKILL)
    else:
        kill_at_once(trace.folder, pids)
    finish(deadlock, status=None)

    report = trace.merged()
    assert sorted(report.rows("SELECT rank, name, peer, tag FROM mpi_pending")) == [
        (0, "MPI_Recv", 1, 42),
        (1, "MPI_Recv", 0, 42),
    ]
    assert report.value("SELECT count(*) FROM events WHERE name = 'MPI_Send'") == 200_000
    assert set(codes(report)) == {"cut-short"}


def test_sigkill_during_the_finish(trace, subject):
    job = trace.start(subject, "plain", 3_000_000)
    wait_until(lambda: any(path.is_file() for path in trace.folder.glob(".trace-partial-*")))
    kill_at_once(trace.folder, family(job.pid))
    finish(job, status=-signal.SIGKILL)

    assert not (trace.folder / "report1.sqlite").exists()
    assert trace.merged().value("SELECT count(end) FROM events") == 3_000_000


def test_the_next_run_clears_what_sigkill_left(trace, subject):
    job = trace.start("sh", "-c", 'echo "$TRACE_SESSION"; exec "$0" plain 1 await never', subject)
    session = job.stdout.readline().strip()
    trace("true")
    assert os.path.exists(session)

    pids = family(job.pid)
    kill_at_once(trace.folder, pids)
    finish(job, status=-signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids)))
    trace("true")

    assert not os.path.exists(session)


def test_sigkill_of_the_task_alone_ends_its_program(trace, subject):
    job = trace.start(subject, "plain", 9, "touch", "up", "await", "never")
    wait_until((trace.folder / "up").exists)
    pids = family(job.pid)
    signal_job(job, signal.SIGKILL)
    finish(job, status=-signal.SIGKILL)

    wait_until(lambda: not any(map(is_alive, pids)))
    assert trace.merged().rows("SELECT signal, end_reason FROM processes") == [(9, "kill")]
    assert trace.report().value("SELECT count(*) FROM events") == 9
