"""Call sites are named outside the program, while it runs."""

import shutil
import signal
import subprocess
from pathlib import Path

import processes
import pytest
from harness import ROOT, finish, wait_until

SOURCE = ROOT / "tests/workloads/mpi/paced.c"
[LINE] = [n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if "the site" in text]
QUERY = """SELECT function, file, line FROM call_sites JOIN events USING (event_id)
           WHERE name = 'MPI_Barrier'"""
NAMED = [("main", str(SOURCE), LINE)]


@pytest.fixture
def started(trace, workloads):
    """Starts the program, and returns when it waits before its barrier."""
    shutil.copy(workloads.build("mpi/paced.c", compiler="mpicc.mpich"), trace.folder)

    def start(**options):
        running = trace.start("--mpi-call-sites", "./paced", stdin=subprocess.PIPE, **options)
        running.stdout.readline()
        return running

    return start


def pass_barrier(running):
    running.stdin.write("\n")
    running.stdin.flush()
    running.stdout.readline()


def find(running, name):
    [pid] = wait_until(lambda: processes.named(processes.family(running.pid), name))
    return pid


def test_a_killed_run_keeps_its_names_and_the_program_has_no_libdw(trace, started):
    running = started()
    pass_barrier(running)
    assert "libdw" not in Path(f"/proc/{find(running, 'paced')}/maps").read_text()

    def is_named():
        trace("merge", "report1", "-f", "-o", "early", status=None)
        early = trace.report("early")
        return early.path.exists() and early.rows(QUERY) == NAMED

    wait_until(is_named)
    processes.kill_at_once(trace.folder, processes.family(running.pid))
    finish(running, None)
    (trace.folder / "paced").unlink()
    assert trace.merged().rows(QUERY) == NAMED


def test_a_program_that_is_rebuilt_while_it_runs(trace, started):
    running = started()
    (trace.folder / "paced").unlink()
    shutil.copy("/bin/sh", trace.folder / "paced")
    assert "warning" not in finish(running).stderr
    assert trace.report().rows(QUERY) == NAMED


def test_without_libdw_the_cause_is_given_and_functions_are_named(trace, started):
    (trace.folder / "libdw.so.1").touch()
    done = finish(started(env={"LD_LIBRARY_PATH": str(trace.folder)}))
    assert f"lack files and lines: {trace.folder}/libdw.so.1: file too short" in done.stderr
    assert trace.report().rows(QUERY) == [("main", None, None)]


def test_naming_adds_no_calls_to_the_programs(trace, workloads):
    program = workloads.build("mpi/paced.c", compiler="mpicc.mpich")
    options = ["-t", "mpi,osrt", "--osrt-threshold=0"]
    trace(*options, "-o", "plain", program)
    trace(*options, "-o", "named", "--mpi-call-sites", program)
    assert trace.report("named").rows(QUERY) == NAMED
    calls = (
        "SELECT name, path FROM osrt_calls WHERE path GLOB '/proc/self/*' OR path = ? ORDER BY 1, 2"
    )
    assert trace.report("named").rows(calls, str(program)) == trace.report("plain").rows(
        calls, str(program)
    )


def test_a_stopped_namer_holds_nobody(trace, started):
    running = started()
    processes.send(trace.folder, [find(running, "trace-namer")], signal.SIGSTOP)
    finish(running, timeout=30)
    assert trace.report().rows(QUERY) == NAMED


def test_a_dead_namer_costs_only_names(trace, started):
    running = started()
    processes.send(trace.folder, [find(running, "trace-namer")], signal.SIGKILL)
    assert "have no names: trace-namer died" in finish(running).stderr
    assert trace.report().rows(QUERY.replace("file, line", "object, address > 0")) == [
        (None, str(trace.folder / "paced"), 1)
    ]
