"""What `trace stats` and `trace diff` make of call paths and samples."""

import json

import pytest
from harness import Tracer
from mpi.libraries import MPICH
from sample.allowed import need_perf

from paths.places import line_of

# Rank 0 works for 40 times 12 ms of CPU time, and rank 1 waits for it.
WORK_NS = 480e6


def ask(trace, *words):
    return json.loads(trace(*words, "--format", "json").stdout)


@pytest.fixture(scope="module")
def traced(prefix, workloads, tmp_path_factory):
    trace = Tracer(prefix / "bin/trace", tmp_path_factory.mktemp("summaries"))
    program = workloads.build("paths/loops.c", compiler=MPICH.tool("mpicc"))
    for name, ranks, scene in (("waits", 2, "waits"), ("bursts", 1, "even_bursts")):
        trace("-o", name, *MPICH.launch(ranks, program, scene))
    trace("-o", "longer", *MPICH.launch(1, program, "even_bursts"), env={"MORE_WORK": "1"})
    trace("-o", "unsampled", "-s", "none", program, "even_bursts")
    return trace


def test_time_by_path_tells_the_callers_of_one_wrapper_apart(traced):
    rows = ask(traced, "stats", "waits", "--report", "paths", "--ranks", 1)
    durations = traced.report("waits").column(
        "SELECT duration FROM events WHERE rank = 1 AND name = 'MPI_Barrier' ORDER BY start"
    )
    for caller, own in (("after_ocean", durations[::2]), ("after_ice", durations[1::2])):
        [row] = [row for row in rows if row["path"] == f"main;play_scene;waits;{caller};meet"]
        assert (row["name"], row["line"]) == ("MPI_Barrier", line_of("loops.c", "meet"))
        assert sum(ns for ns in own if ns > 1.5e6) <= row["total_ns"] <= sum(own)


def test_calls_without_a_path_are_counted_too(traced):
    rows = ask(traced, "stats", "bursts", "--report", "paths")
    calls = {row["path"]: row["calls"] for row in rows if row["name"] == "MPI_Sendrecv"}
    assert calls.keys() == {"(no path)", "main;play_scene;even_bursts;exchange"}
    assert sum(calls.values()) == 8000
    whole_ns = traced.report("bursts").value("SELECT sum(duration) FROM events")
    assert sum(row["total_ns"] for row in rows) == whole_ns


def test_a_functions_spread_leaves_out_mpis_spinning(traced):
    need_perf(traced)
    rows = ask(traced, "stats", "waits", "--report", "functions")
    own = {row["function"]: row for row in rows if row["owner"] == "program"}
    assert rows[0]["function"] == "work" and rows[-1]["owner"] == "mpi"
    assert (own["work"]["max_rank"], own["work"]["mpi_ns"]) == (0, 0)
    for function in ("work", "waits"):
        assert own[function]["rank_max_ns"] == pytest.approx(WORK_NS, rel=0.25)
    assert own["waits"]["rank_min_ns"] < WORK_NS / 10 < own["waits"]["mpi_ns"]
    assert not [row for row in rows if row["function"].startswith(("wrap_", "MPI_Barrier_"))]


def test_diff_names_the_function_that_grew(traced):
    need_perf(traced)

    def functions(*runs):
        return [row for row in ask(traced, "diff", *runs) if row["source"] == "function"]

    first = functions("bursts", "longer")[0]
    assert first["name"] == "work"
    assert first["change_ns"] == pytest.approx(WORK_NS - 40 * 3e6, rel=0.35)
    assert functions("unsampled", "waits") == []
