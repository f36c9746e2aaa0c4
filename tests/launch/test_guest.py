"""The program runs as it would untraced, and is followed wherever it goes."""

import json
import os
import signal
import sys

import pytest
from harness import ROOT, finish, need, run, wait_until
from processes import family, is_alive, send, signal_group, signal_job


def count(report, name="plain"):
    return report.value("SELECT count(end) FROM events WHERE name = ?", name)


def test_a_lone_process_leaves_one_file(trace, subject):
    done = trace(subject, "threads", 4, "say", "hello")

    assert (done.stdout, done.stderr) == ("hello\n", "trace: the report is report1.sqlite\n")
    assert os.listdir(trace.folder) == ["report1.sqlite"]
    threads = trace.report().rows("SELECT step, rank, count(*) FROM events GROUP BY tid")
    assert threads == [(0, 0, 1000)] * 4


def test_closing_and_reusing_descriptors_loses_and_spoils_nothing(trace, subject):
    trace(subject, "plain", 1, "reuse", 0, "plain", 1_000_000)

    assert count(trace.report()) == 1_000_001
    own = {path.name: path.read_text() for path in trace.folder.glob("own-*")}
    assert own == {f"own-{index}": f"own-{index}" for index in range(20)}


def test_output_stays_where_it_was_named_after_chdir(trace, subject):
    (trace.folder / "away").mkdir()
    trace("-o", "my run", "sh", "-c", 'cd away && mpirun.openmpi -n 1 "$0" plain 5', subject)

    assert os.listdir(trace.folder / "away") == []
    assert count(trace.report("my run")) == 5


def test_workers_of_a_fork_pool_keep_their_own_pids(trace, workloads):
    library = workloads.build("launch/marker.c", "-shared", "-fPIC")
    done = trace(sys.executable, ROOT / "tests/workloads/launch/pool.py", library)

    found = trace.report().rows("SELECT CAST(pid AS TEXT), count(*) FROM events GROUP BY pid")
    assert dict(found) == json.loads(done.stdout)


def test_exec_and_children_are_followed_through_an_emptied_environment(trace, subject):
    trace("sh", "-c", 'env -i "$0" plain 2; exec "$0" plain 3', subject)

    assert trace.report().rows(
        "SELECT program, end_reason, (SELECT count(*) FROM events WHERE process_id = p.process_id) "
        "FROM processes p ORDER BY start"
    ) == [("sh", "exec", 0), ("env", "exec", 0), ("subject", "exit", 2), ("subject", "exit", 3)]


ORPHAN = '"$0" touch pid await go plain 5 >/dev/null 2>&1 & until [ -s pid ]; do :; done; exit 3'


def test_a_child_that_sleeps_on_does_not_hold_the_command(trace, subject):
    trace("sh", "-c", ORPHAN, subject, status=3)
    child = int((trace.folder / "pid").read_text())

    assert is_alive(child)
    (trace.folder / "go").touch()
    wait_until(lambda: not is_alive(child))
    assert "still-running" in trace.report().column("SELECT code FROM diagnostics")


def test_wait_all_says_what_it_waits_for(trace, subject):
    job = trace.start("--wait", "all", "sh", "-c", ORPHAN, subject)
    said = job.stderr.readline()
    (trace.folder / "go").touch()
    finish(job, status=3)

    assert f"waiting for process {int((trace.folder / 'pid').read_text())}" in said
    assert count(trace.report()) == 5


@pytest.mark.parametrize("wrapper", [[], ["env"]])
def test_a_static_executable_runs_and_is_explained(trace, workloads, wrapper):
    program = workloads.folder / "static"
    source = "int main(void) { return 5; }"
    run(["sh", "-c", f"echo '{source}' | cc -static -x c -o {program} -"], trace.folder)

    assert "static" in trace(*wrapper, program, status=5).stderr
    assert "static-executable" in trace.report().column("SELECT code FROM diagnostics")


def test_a_source_that_was_asked_for_says_why_it_is_empty(trace):
    assert "MPI was never initialised" in trace("-t", "mpi", "true").stderr
    assert trace.report().rows("SELECT severity, code FROM diagnostics") == [
        ("warning", "empty-mpi")
    ]


@pytest.mark.parametrize("error", ["ENOSYS", "ENOLCK"])
def test_a_file_system_without_locks(trace, subject, workloads, error):
    no_locks = workloads.build("launch/no_locks.c", "-shared", "-fPIC", f"-DLOCK_ERROR={error}")
    env = {"LD_PRELOAD": str(no_locks)}
    probe = ["sqlite3", "probe.db", "CREATE TABLE t (x)"]
    assert run(probe, trace.folder, env=env, status=None).returncode

    trace("mpirun.openmpi", "-n", "2", subject, "plain", 5, env=env)
    trace("merge", "report1", env=env)
    answer = trace("sql", "report1", "SELECT count(*) n FROM events", "--format", "csv", env=env)
    assert answer.stdout.split() == ["n", "10"]


def test_what_a_process_inherits_passes_through(trace):
    show = (
        "cat; cat <&7; ls /proc/$$/fd; umask; grep -E '^(Sig[BI]|Cpus_allowed:)' /proc/self/status"
    )
    outer = 'echo seven >7; trap "" USR1 CHLD; umask 027; echo in | taskset 1 "$@" 7<7'

    bare = run(["bash", "-c", outer, "-", "bash", "-c", show], trace.folder)
    traced = run(["bash", "-c", outer, "-", trace.path, "bash", "-c", show], trace.folder)

    assert traced.stdout == bare.stdout
    assert bare.stdout.startswith("in\nseven\n")


def test_closed_standard_streams_get_none_of_our_files(trace, subject):
    run(["sh", "-c", '"$@" <&- >&- 2>&-', "-", trace.path, subject, "plain", 5], trace.folder)

    assert count(trace.report()) == 5


def test_no_process_or_shared_memory_is_left(trace, subject):
    job = trace.start("sh", "-c", 'echo "$TRACE_SESSION"; exec "$0" plain 1 await go', subject)
    session = job.stdout.readline().strip()
    pids = wait_until(lambda: len(family(job.pid)) == 4 and family(job.pid))
    assert os.stat(session).st_mode & 0o777 == 0o700

    (trace.folder / "go").touch()
    finish(job)

    assert not os.path.exists(session) and not any(map(is_alive, pids))


def deliver(trace, how, job, number):
    if how == "pid":
        signal_job(job, number)
    elif how == "group":
        signal_group(job, number)
    else:
        send(trace.folder, family(job.pid), number)


@pytest.mark.parametrize("how", ["pid", "group", "each process"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR1, signal.SIGRTMIN + 1])
def test_a_signal_reaches_the_program_once(trace, subject, how, number):
    number = int(number)
    job = trace.start(
        subject, "catch", number, "touch", "up", "await", "go", "tick", 40, "caught", number
    )
    wait_until(lambda: (trace.folder / "up").exists() and len(family(job.pid)) == 4)
    deliver(trace, how, job, number)
    (trace.folder / "go").touch()

    assert finish(job).stdout == "caught 1\n"
    assert count(trace.report(), "numbered") == 40


def test_no_file_of_a_run_holds_the_environment(trace, subject):
    secret = "hunter2-6f1c"
    trace("mpirun.openmpi", "-n", "2", subject, "plain", 5, env={"API_TOKEN": secret})

    files = [path for path in trace.folder.rglob("*") if path.is_file()]
    assert len(files) >= 3 and not any(secret.encode() in path.read_bytes() for path in files)


def test_a_report_does_not_hold_open_mpis_job_key(trace):
    task = [trace.path, "printenv", "OMPI_MCA_orte_precondition_transports"]
    key = run(["mpirun.openmpi", "-n", "1", *task], trace.folder).stdout.strip()

    assert trace.report().value("SELECT run_id FROM run").startswith("openmpi ")
    assert key and key.encode() not in trace.report().path.read_bytes()


def test_the_users_asan_options_stay_as_they_are(trace):
    mine = "verify_asan_link_order=0:" + os.environ.get("ASAN_OPTIONS", "detect_leaks=0")
    job = ["mpirun.openmpi", "-n", "1", "printenv", "ASAN_OPTIONS"]

    assert trace("--ranks", "1", *job, env={"ASAN_OPTIONS": mine}).stdout.startswith(mine)


def test_a_report_estimates_its_own_overhead(trace, subject):
    trace(subject, "plain", 100_000)

    [(events, events_ns, recorder_cpu_ns, percent)] = trace.report().rows(
        "SELECT events, events_ns, recorder_cpu_ns, percent FROM overhead"
    )
    assert events == 100_000 and events_ns > 5 * events and recorder_cpu_ns > 0 and percent > 0


def test_a_program_under_valgrind_is_traced_without_a_warning(trace, without_asan):
    assert "warning" not in trace(need("valgrind"), "-q", "--tool=none", "/bin/true").stderr
    assert "true" in trace.report().column("SELECT program FROM processes")
