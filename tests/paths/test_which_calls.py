"""Which calls get a path."""

import signal

import processes
import pytest
from harness import finish, wait_until
from mpi.libraries import MPICH, each_library

from paths.places import SOURCES, line_of

ROUNDS = 40
CALLS = """SELECT e.*, substr(p.stack, instr(p.stack, ';main;') + 1) AS stack,
                  p.function, p.file, p.line
           FROM events e LEFT JOIN call_paths p USING (event_id)
           WHERE source = 'mpi'"""


def build(workloads, mpi=MPICH):
    return workloads.build("paths/loops.c", *mpi.link_flags, compiler=mpi.tool("mpicc"))


@each_library
def test_each_wait_has_the_path_of_its_caller(trace, workloads, mpi):
    trace("-s", "none", *mpi.launch(2, build(workloads, mpi), "waits"))
    rows = trace.report().rows(
        f"""SELECT stack, function, file, line, duration FROM ({CALLS})
                                   WHERE rank = 1 AND name = 'MPI_Barrier' ORDER BY start"""
    )
    place = ("meet", str(SOURCES / "loops.c"), line_of("loops.c", "meet"))
    callers = ["after_ocean", "after_ice"] * ROUNDS
    waited = [(row[:4], caller) for row, caller in zip(rows, callers) if row[4] > 1.5e6]
    assert len(rows) == len(callers) and len(waited) > ROUNDS / 2
    for got, caller in waited:
        assert got == (f"main;play_scene;waits;{caller};meet", *place)


@pytest.mark.parametrize("scene, first", [("uneven_bursts", "meet"), ("even_bursts", "exchange")])
def test_a_stretch_has_paths_at_both_ends_and_a_burst_has_few(trace, workloads, scene, first):
    trace("-s", "none", build(workloads), scene)
    calls = trace.report().rows(
        f"""SELECT function FROM ({CALLS})
                                    WHERE name IN ('MPI_Sendrecv', 'MPI_Barrier') ORDER BY start"""
    )
    functions = [function for function, in calls]
    lengths = [
        200 if scene == "even_bursts" else 2001 + round * round % 17 for round in range(ROUNDS)
    ]
    ends = [sum(lengths[: round + 1]) for round in range(ROUNDS)]
    assert len(functions) == ends[-1]
    assert [functions[end] for end in ends[:-1]] == ["exchange"] * (ROUNDS - 1)
    # Losing the core within a burst looks like another stretch, and spoils a guess.
    assert [functions[end - 1] for end in ends].count(first) > ROUNDS / 2
    assert functions.count(None) > 0.85 * len(functions)


def test_all_and_none(trace, workloads):
    counts = "SELECT count(*), count(stack) FROM events LEFT JOIN call_paths USING (event_id)"
    for mode, share in (("all", 1), ("none", 0)):
        trace("--call-paths", mode, "-o", mode, build(workloads), "even_bursts")
        assert trace.report(mode).rows(counts) == [(8003, 8003 * share)]
    assert "not auto, all or none" in trace("--call-paths", "some", "true", status=2).stderr


@pytest.mark.parametrize("scene, ranks, call", [("polls", 2, "poll"), ("smooth_polls", 1, "probe")])
def test_a_loop_of_polls_has_a_path(trace, workloads, scene, ranks, call):
    trace("-s", "none", *MPICH.launch(ranks, build(workloads), scene))
    loops = f"SELECT DISTINCT line FROM ({CALLS}) WHERE count > 100 AND duration > 1.5e6"
    assert trace.report().column(loops) == [line_of("loops.c", call)]


def test_a_call_that_hangs_has_its_path_after_a_kill(trace, workloads):
    running = trace.start("-s", "none", build(workloads), "hang")
    running.stdout.readline()
    pending = f"SELECT name, function, line FROM ({CALLS}) WHERE end IS NULL"

    def has_reached_it():
        trace("merge", "report1", "-f", "-o", "early", status=None)
        early = trace.report("early")
        return early.path.exists() and "MPI_Recv" in early.column(pending)

    wait_until(has_reached_it)
    [pid] = processes.named(processes.family(running.pid), "loops")
    processes.send(trace.folder, [pid], signal.SIGKILL)
    finish(running, None)
    assert trace.report().rows(pending) == [("MPI_Recv", "hang", line_of("loops.c", "hang"))]
