"""OpenMP gives the same events from GCC's runtime and from LLVM's."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, run
from stats.runs import event, make

PASSIVE = {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture(params=["gcc", "clang"])
def play(request, trace, workloads):
    def played(scene):
        program = workloads.build("openmp/regions.c", "-fopenmp", compiler=request.param)
        untraced = run([program, scene], trace.folder, env=PASSIVE).stdout
        assert trace("-t", "openmp", program, scene, env=PASSIVE).stdout == untraced
        assert trace.report().rows("SELECT name FROM events WHERE end IS NULL") == []
        return trace.report()

    return played


def counts(report):
    return dict(report.rows("SELECT name, count(*) FROM openmp_events GROUP BY name"))


def test_barriers_and_locks_of_each_thread(play):
    report = play("locks")
    assert counts(report) == {
        "parallel": 5,
        "implicit task": 15,
        "critical": 15,
        "barrier": 15,
        "lock": 45,
        "implicit barrier": 15,
    }
    assert (
        report.value("SELECT count(DISTINCT address) FROM openmp_events WHERE name = 'lock'") == 2
    )
    query = (
        "SELECT count(DISTINCT tid) FROM openmp_events WHERE kind = 'work' GROUP BY region_event"
    )
    assert report.column(query) == [3] * 5


def test_the_last_barrier_ends_with_its_region(play):
    report = play("late")
    waits = report.rows(
        """SELECT b.duration, b.end <= r.end FROM openmp_events w
           JOIN openmp_events r ON r.event_id = w.region_event
           JOIN openmp_events b ON b.tid = w.tid AND b.kind = 'wait'
                                   AND b.start BETWEEN w.start AND w.end
           WHERE w.thread_number > 0"""
    )
    assert [is_within for _, is_within in waits] == [1] * 4
    assert max(duration for duration, _ in waits) > 10_000_000


def test_a_region_has_its_source_line(play):
    [(file, line)] = play("late").rows("SELECT DISTINCT file, line FROM call_sites")
    lines = (ROOT / "tests/workloads/openmp/regions.c").read_text().splitlines()
    assert Path(file).name == "regions.c" and "omp parallel" in lines[line - 1]


def test_tasks(play):
    found = counts(play("tasks"))
    assert (found["task"], found["taskwait"]) == (24, 1)


def test_the_manuals_query_takes_no_task_for_waiting(trace):
    spans = [
        ("work", 0, 1000),
        ("task", 10, 90),  # run at once, in no wait
        ("wait", 100, 1000),
        ("task", 100, 200),
        ("task", 200, 700),
        ("wait", 300, 600),
        ("task", 350, 590),
    ]
    make(trace, ("p", [event("openmp", kind, *span, kind=kind) for kind, *span in spans]))
    query = (ROOT / "docs/system.md").read_text().split("```sql")[-1].split("```")[0]
    assert trace.report("made").rows(query) == [(0, 77, 300 + 50 + 10)]


def test_every_shape_of_region(play):
    found = counts(play("shapes"))
    assert (found["parallel"], found["implicit task"], found["task"]) == (7, 18, 3)


def test_gccs_code_on_llvms_runtime_is_recorded_once(trace, workloads):
    runtime = sorted(Path("/usr/lib").glob("*/libomp.so.5")) or pytest.skip("libomp is missing")
    program = workloads.build("openmp/regions.c", "-fopenmp", runtime[0], compiler="gcc")
    assert trace("-t", "openmp", program, "locks", env=PASSIVE).stdout == "15 15 15\n"
    assert counts(trace.report())["parallel"] == 5


def test_two_copies_of_the_runtime_stay_apart(trace, workloads):
    """As in Python, where each wheel brings its own, and a later one may be global."""
    library = workloads.build("openmp/regions.c", "-fopenmp", "-shared", "-fPIC", compiler="gcc")
    runtime = Path(run(["gcc", "-print-file-name=libgomp.so.1"], trace.folder).stdout.strip())
    for source, copy in ((runtime, "libgomp.so.7"), (library, "other.so")):
        renamed = source.read_bytes().replace(b"libgomp.so.1\0", b"libgomp.so.7\0")
        (trace.folder / copy).write_bytes(renamed)
    shutil.copy(library, trace.folder / "first.so")
    script = (
        "import ctypes; first = ctypes.CDLL('./first.so');"
        "other = ctypes.CDLL('./other.so', ctypes.RTLD_GLOBAL);"
        "print([hex(each.thread_sum()) for each in (first, other, first)])"
    )
    env = {**PASSIVE, "LD_LIBRARY_PATH": str(trace.folder)}
    done = trace("-t", "openmp", sys.executable, "-c", script, env=env)
    assert done.stdout == "['0x111', '0x111', '0x111']\n"
    assert counts(trace.report())["barrier"] == 9
    assert trace.report().value("SELECT count(DISTINCT tid) FROM events") == 5


def test_the_users_own_tool_stays(trace, workloads):
    program = workloads.build("openmp/regions.c", "-fopenmp", compiler="clang")
    trace("-t", "openmp", program, "locks", env={**PASSIVE, "OMP_TOOL_LIBRARIES": "libm.so.6"})
    assert trace.report().column("SELECT code FROM diagnostics") == ["openmp-other-tool"]
