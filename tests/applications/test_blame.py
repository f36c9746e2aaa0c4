"""`trace analyze` on real programs that nobody annotated, against their own timers.

tools/check-answers runs all of these. The usual tests run only the quick ones.
"""

import os
import re
from pathlib import Path

import pytest
from analysis.planted import analyze, of_the_program
from applications.cases import Gromacs, Lammps, Mpi4py, Oasis, OpenFoam
from harness import Tracer, run
from sample.allowed import need_perf

pytestmark = pytest.mark.alone
slow = pytest.mark.skipif("TRACE_ALL_ANSWERS" not in os.environ, reason="see tools/check-answers")

WAITS = {"late-sender", "late-receiver", "collective-wait", "late-progress"}

# Each makes its case in a folder: with its fault, or after the advice was followed.
UNEVEN = {
    "lammps": lambda folder, _, mended: Lammps(folder, balanced=mended),
    "openfoam": lambda folder, built, mended: OpenFoam(folder, built, 0.5 if mended else 0.2, 100),
    # Uneven enough for the samples to tell, even where rank 0's core runs at half speed.
    "mpi4py": lambda folder, _, mended: Mpi4py(folder, (3.5, 3.5) if mended else (1, 6)),
}
SLOW_RANK = {"lammps": 0, "openfoam": 1, "mpi4py": 1}
FUNCTION = {
    "lammps": "LAMMPS_NS::PairLJCut::compute",
    "openfoam": "Foam::GaussSeidelSmoother::smooth",
    "mpi4py": "energy",
}
WAITS_IN = {"lammps": "Verlet::run", "openfoam": "GAMGSolver::solve", "mpi4py": ";main"}


def others_cpu_s():
    """What the machine has used so far, less this process and its ended children."""
    user, nice, system, _, _, *interrupts_and_steal = map(
        int, Path("/proc/stat").read_text().split()[1:9]
    )
    ticks = user + nice + system + sum(interrupts_and_steal)
    return ticks / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def traced(trace, case, before=()):
    """A program's timers miss the time for which it loses its core inside MPI. So a run that other
    processes disturb is made again, at most twice."""
    line = [*before, trace.path, "-o", "report1", "--force-overwrite", "true", *case.command]
    for _ in range(3):
        began_s = others_cpu_s()
        timers = case.timers(run(line, trace.folder, env=case.env, timeout=600).stdout)
        others_s = others_cpu_s() - began_s
        print(f"Other processes used {others_s:.2f} s")
        if others_s < 0.1 * timers.loop_s:
            break
    return of_the_program(analyze(trace)), timers


def loop_s(make, folder):
    """The best of three untraced runs."""
    folder.mkdir()
    case = make(folder)
    runs = (run(case.command, folder, env=case.env, timeout=600) for _ in range(3))
    return min(case.timers(done.stdout).loop_s for done in runs)


def check_cost(finding, timers):
    print(f"{finding['text']}\n{finding['advice']}\nIts own timers: {timers}")
    assert finding["cost_ns"] / 1e9 == pytest.approx(timers.lost_s, rel=0.1)


def check_blame(name, first, timers):
    check_cost(first, timers)
    rank = SLOW_RANK[name]
    assert (first["cause_ranks"], first["ranks"], first["cause"]) == ([rank], [1 - rank], "work")
    assert first["advice"].startswith(f"Rebalance the work, so that rank {rank} gets less")


@pytest.mark.parametrize("name", ["lammps", pytest.param("openfoam", marks=slow), "mpi4py"])
def test_the_rank_with_more_work_and_its_function(trace, workloads, name):
    need_perf(trace)
    case = UNEVEN[name](trace.folder, workloads, False)
    [first, *others], timers = traced(trace, case)
    check_blame(name, first, timers)
    assert first["cause_function"] == FUNCTION[name] and WAITS_IN[name] in first["wait_stack"]
    assert not [other for other in others if other["cause"] == "work" and other["kind"] in WAITS]
    if name == "mpi4py":
        assert first["cause_file"] == str(case.script)
        assert "the slow line" in case.script.read_text().splitlines()[first["cause_line"] - 1]


@pytest.mark.parametrize(
    "name, before, after",
    [
        ("lammps", "Verlet::run.*forward_comm", "Verlet::run.*reverse_comm"),
        pytest.param("openfoam", "GAMGSolver::solve", "GAMGSolver::solve", marks=slow),
        pytest.param("mpi4py", ";main", ";main", marks=slow),
    ],
)
def test_without_perf_the_place_is_between_two_call_paths(trace, workloads, name, before, after):
    case = UNEVEN[name](trace.folder, workloads, False)
    [first, *_], timers = traced(trace, case, [workloads.build("sample/without_perf.c")])
    check_blame(name, first, timers)
    assert trace.report().value("SELECT count(*) FROM samples") == 0
    assert re.search(before, first["cause_from_stack"]) and re.search(
        after, first["cause_to_stack"]
    )


@slow
@pytest.mark.parametrize("name", UNEVEN)
def test_rebalancing_makes_it_faster(tmp_path, workloads, name):
    before, after = (
        loop_s(lambda folder: UNEVEN[name](folder, workloads, mended), tmp_path / str(mended))
        for mended in (False, True)
    )
    print(f"{name}: {before:.2f} s, and then {after:.2f} s")
    assert after < before


@slow
@pytest.mark.parametrize("name", UNEVEN)
def test_a_balanced_run_has_no_imbalance(prefix, tmp_path, workloads, name):
    """Cores can differ in speed from one second to the next. So this takes the first run in which
    the program's own timers show no gap of 4%."""
    for attempt in range(10):
        trace = Tracer(prefix / "bin/trace", tmp_path / str(attempt))
        trace.folder.mkdir()
        findings, timers = traced(trace, UNEVEN[name](trace.folder, workloads, True))
        print(f"Its own timers: {timers}")
        if timers.lost_s < 0.04 * timers.loop_s:
            assert [each["text"] for each in findings if each["kind"] in WAITS] == []
            return
    pytest.fail("no run was balanced")


def on_three_nodes(cluster, case, folder, before=()):
    line = [*before, "srun", "--mpi=pmix", "-N3", "-n4", "--multi-prog", "multi.conf"]
    return case.timers(cluster.run(line, folder, env=case.env).stdout)


def test_the_coupled_model_whose_transfers_stand_still(trace, cluster):
    timers = on_three_nodes(cluster, Oasis(trace.folder), trace.folder, [trace.path])
    first = analyze(trace)["findings"][0]
    check_cost(first, timers)
    assert (first["kind"], first["cause"], first["ranks"]) == ("late-progress", "no-progress", [0])
    assert set(first["cause_ranks"]) <= {1, 2, 3} and first["cause_function"] == "model2_physics"
    assert "eager limit" in first["advice"] and "oasis_get" in first["wait_stack"]


@slow
def test_a_higher_eager_limit_makes_it_faster(tmp_path, cluster):
    seconds = []
    for is_eager in (False, True):
        folder = tmp_path / str(is_eager)
        folder.mkdir()
        seconds.append(on_three_nodes(cluster, Oasis(folder, is_eager=is_eager), folder).loop_s)
    print(f"OASIS: {seconds[0]:.2f} s, and then {seconds[1]:.2f} s")
    assert seconds[1] < seconds[0]


@slow
def test_balanced_coupled_models_have_no_finding_of_waits(trace, cluster):
    case = Oasis(trace.folder, is_eager=True, work_ms=(80, 120))
    on_three_nodes(cluster, case, trace.folder, [trace.path])
    # At start-up one rank does compute the weights while the others wait.
    waits = [each for each in analyze(trace)["findings"] if each["kind"] in WAITS]
    assert [each["text"] for each in waits if each["phase"] != "start-up"] == []


@slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 16, reason="this needs 16 cores")
def test_too_few_pme_ranks(trace):
    need_perf(trace)
    [first, *_], timers = traced(trace, Gromacs(trace.folder))
    check_cost(first, timers)
    assert (first["cause_ranks"], first["ranks"], first["cause"]) == ([15], [*range(15)], "work")
    assert re.search("pme|fft|spread|gather", first["cause_function"], re.I)
    advised = int(re.search(r"Give it (\d+) of the 16 ranks", first["advice"])[1])
    mended = trace.folder / "mended"
    assert loop_s(lambda folder: Gromacs(folder, pme_ranks=advised), mended) < timers.loop_s


@slow
def test_more_ranks_than_cores(trace):
    case = Lammps(trace.folder, balanced=True, steps=300)
    (trace.folder / "in.slab").write_text(
        (trace.folder / "in.slab").read_text().replace("2 1 1", "4 1 1")
    )
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    launcher, _, _, *program = case.command
    trace(launcher, "-n", 4, "--bind-to", "none", "taskset", "-c", cores, *program)
    [first, *others] = analyze(trace)["findings"]
    assert (first["kind"], first["ranks"]) == ("shared-core", [0, 1, 2, 3])
    assert "more ranks than cores" in first["text"]
    assert not [other["text"] for other in others if "each other" in other["text"]]
