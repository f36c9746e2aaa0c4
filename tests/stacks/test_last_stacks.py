"""Where each rank of a hung or crashed job is, while it runs and afterwards."""

import json
import sys

import processes
import pytest
from analysis.planted import analyze
from harness import ROOT, finish, need, start, wait_until
from sample.allowed import need_perf, need_sampler

OCEAN = ROOT / "tests/workloads/stacks/ocean.f90"
ATMOSPHERE = ROOT / "tests/workloads/stacks/atmosphere.py"


def place(path, text):
    [line] = [number for number, line in enumerate(path.open(), 1) if text in line]
    return str(path), line


def groups(trace):
    printed = trace("status", "report1", "--stacks", "--format", "json", status=None).stdout
    return [(row["ranks"], row["file"], row["line"]) for row in json.loads(printed or "[]")]


@pytest.mark.parametrize(
    "missing, how, stuck_at, has_perf",
    [
        (1, "", place(OCEAN, "stuck here"), True),
        (3, "sleeps", place(ATMOSPHERE, "stuck asleep"), True),
        (3, "spins", place(ATMOSPHERE, "stuck spinning"), False),
    ],
)
def test_the_missing_rank_of_fortran_and_python(trace, workloads, missing, how, stuck_at, has_perf):
    pytest.importorskip("mpi4py")
    (need_perf if has_perf else need_sampler)(trace)
    ocean = workloads.build("stacks/ocean.f90", "-O0", compiler="mpifort.openmpi")
    before = [] if has_perf else [workloads.build("sample/without_perf.c")]
    ranks = ["-n", 2, ocean, missing, ":", "-n", 2, sys.executable, ATMOSPHERE, missing, how or "-"]
    fortran, python = ("0", "2-3") if missing == 1 else ("0-1", "2")
    true = {
        (str(missing), *stuck_at),
        (fortran, *place(OCEAN, "others wait")),
        (python, *place(ATMOSPHERE, "others wait")),
    }
    job = start([*before, trace.path, need("mpirun.openmpi"), *ranks], trace.folder)
    try:
        # A call's name comes with a rank's first sample within it, which may be after its call
        # path. Once a rank of each program has it, the groups are true only when all have.
        for call in ["MPI_Barrier", "mpi_barrier"] * has_perf:
            wait_until(
                lambda: f"in {call}\n" in trace("status", "report1", "--stacks", status=None).stdout
            )
        wait_until(lambda: set(groups(trace)) == true)
        text = trace("status", "report1", "--stacks").stdout
        wait_until(
            lambda: "was last seen in" in " ".join(trace("status", "report1").stdout.split())
        )
    finally:
        processes.kill_at_once(trace.folder, processes.family(job.pid))
        finish(job, None)
    if has_perf:
        assert text.startswith(f"Rank {missing} of ") and "Barrier\n" in text
    else:
        assert "perf_event_open failed" in text
    assert " at {}:{}\n".format(*stuck_at) in text
    assert set(groups(trace)) == true
    query = f"""SELECT f.file, f.line FROM last_stacks s
                JOIN stack_frames f ON f.stack_id = own_frame(s.stack_id)
                WHERE rank = {missing} AND tid = pid"""
    [row] = json.loads(trace("sql", "report1", query, "--format", "json").stdout)
    assert (row["file"], row["line"]) == stuck_at
    hang = analyze(trace)["findings"][0]
    assert (hang["cause_ranks"], hang["cause_file"], hang["cause_line"]) == ([missing], *stuck_at)
    for path in (OCEAN, ATMOSPHERE):
        assert "MPI_COMM_WORLD) at {}:{}".format(*place(path, "others wait")) in hang["text"]


@pytest.mark.parametrize("last_act", ["time.sleep(0.5)", "sum(range(30_000_000))"])
def test_a_crash_leaves_the_stack_before_it(trace, last_act):
    need_perf(trace)
    script = f"import os, time\ndef doomed():\n    {last_act}; os.abort()\ndoomed()"
    trace(sys.executable, "-c", script, status=None)
    assert ";<module>;doomed" in trace.report().value("SELECT stack FROM last_stacks")
    text = trace("status", "report1", "--stacks").stdout
    assert "signal 6" in text and "doomed at <string>:3\n    <module> at <string>:4\n" in text


def test_lines_that_first_run_just_before_a_crash_are_known(trace):
    """Their samples are read when the process has gone."""
    need_perf(trace)
    lines = ["sum(range(20_000_000))", *["sum(range(20_000))"] * 200, "os.abort()"]
    script = "\n    ".join(["import os\ndef doomed():", *lines]) + "\ndoomed()"
    trace("--sampling-frequency", 2000, sys.executable, "-c", script, status=None)
    seen = trace.report().column("SELECT line FROM stack_frames WHERE function = 'doomed'")
    assert None not in seen and max(seen) > 150
