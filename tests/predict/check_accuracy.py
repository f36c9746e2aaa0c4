"""Checks predictions by making each change and running again. tools/check-predictions runs this,
and prints the tables of docs/predict.md. It needs a quiet machine."""

import itertools
import os
import statistics

import pytest
from applications.cases import Lammps, Mpi4py, Oasis, OpenFoam, substitute
from harness import Tracer, need
from predict.jobs import COUPLED, Job, Patterns, predict, record

REPEATS = int(os.environ.get("TRACE_REPEATS", 3))
TCP = {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo"}
CASES = {}


def case(title, *options, is_real=False):
    """The function gets the folder and whether to make the change, and returns the job."""

    def register(function):
        CASES[function.__name__] = (title, options, is_real, function)

    return register


def on_own_cores(job):
    """Its two ranks spin as they wait, each on a core of its own, as in a real job."""
    spinning = {
        "OMPI_MCA_mpi_yield_when_idle": "0",
        "OMPI_MCA_hwloc_base_binding_policy": "hwthread",
    }
    return Job(job.command, {**job.env, **spinning})


def on_slow_link(job, mbit_per_s):
    """In a network namespace of its own, whose loopback has this rate."""
    if os.geteuid() != 0:
        pytest.skip("a network namespace needs root")
    shape = f"tc qdisc add dev lo root tbf rate {mbit_per_s}mbit burst 20k latency 2s"
    script = f'ip link set lo up mtu 16000; {shape if mbit_per_s else ":"}; exec "$@"'
    need("tc")
    return Job(["unshare", "-n", "sh", "-ec", script, "sh", *job.command], {**job.env, **TCP})


@case("Stencil, 4 ranks", "--speed-up", "solve=2")
def function(folder, workloads, changed):
    return Patterns(workloads)("stencil", steps=80, assemble=10, solve=20 if changed else 40)


@case("Stencil, a slower function", "--speed-up", "assemble=0.5")
def slower(folder, workloads, changed):
    return Patterns(workloads)("stencil", steps=160, solve=20, assemble=20 if changed else 10)


@case("Stencil, rank 0 writes in every fifth step", "--speed-up", "output=4")
def output(folder, workloads, changed):
    return Patterns(workloads)("stencil", solve=40, output=50 if changed else 200)


@case("Pipeline, in which another stage becomes the slowest", "--speed-up", "assemble=10")
def pipeline(folder, workloads, changed):
    return Patterns(workloads)("pipeline", steps=60, solve=35, assemble=6 if changed else 60)


@case("Stencil, one rank has thrice the work", "--balance")
def heavy(folder, workloads, changed):
    return Patterns(workloads)("stencil", assemble=10, solve=40, heavy=1 if changed else 3)


@case("Stencil, the heavy rank moves", "--balance")
def moving(folder, workloads, changed):
    return Patterns(workloads)("stencil", solve=50, moves=1, heavy=1 if changed else 3)


@case("Stencil, two changes at once", "--balance", "--speed-up", "output=inf")
def both(folder, workloads, changed):
    work = {"heavy": 1, "output": 0} if changed else {"heavy": 2, "output": 100}
    return Patterns(workloads)("stencil", solve=60, **work)


@case("Ping-pong by TCP", "--latency", "2ms")
def latency(folder, workloads, changed):
    link = workloads.build("predict/slow_link.c", "-shared", "-fPIC")
    command = Patterns(workloads)("ping-pong", 2, steps=250, solve=4).command
    delay = [f"LD_PRELOAD={link}", f"LINK_DELAY_US={2000 * changed}"]
    return on_own_cores(Job([*command[:3], "env", *delay, *command[3:]], TCP))


@case("Ping-pong of 1 MB by TCP", "--bandwidth", "400Mbit/s")
def bandwidth(folder, workloads, changed):
    job = Patterns(workloads)("ping-pong", 2, solve=25, bytes=1_000_000)
    return on_slow_link(on_own_cores(job), 400 * changed)


@case("One program in two groups, from 2+4", "--split", "patterns:solve=4,patterns:assemble=2")
def groups(folder, workloads, changed):
    return Patterns(workloads)("two-groups", 6, solve=200, assemble=80, solvers=4 if changed else 2)


@case("LAMMPS, a slab; `fix balance`", "--balance", is_real=True)
def lammps_balance(folder, workloads, changed):
    return on_own_cores(Lammps(folder, balanced=changed, steps=1000))


@case(
    "LAMMPS, the pair force once and not twice", "--speed-up", "PairLJCut::compute=2", is_real=True
)
def lammps_pair(folder, workloads, changed):
    job = Lammps(folder, balanced=True, steps=400)
    twice = "hybrid/overlay lj/cut 2.5 lj/cut 2.5\n" + "\n".join(
        f"pair_coeff 1 1 lj/cut {number} 0.5 1.0 2.5" for number in (1, 2)
    )
    if not changed:
        path = folder / "in.slab"
        path.write_text(substitute(path.read_text(), (r"lj/cut 2.5\npair_coeff.*", twice)))
    return on_own_cores(job)


@case("OpenFOAM, from 10% of the cells on rank 0 to 50%", "--balance", is_real=True)
def openfoam_balance(folder, workloads, changed):
    return on_own_cores(OpenFoam(folder, workloads, share=0.5 if changed else 0.1, steps=60))


@case("mpi4py, from 1:3 particles to 2:2", "--balance", is_real=True)
def mpi4py_balance(folder, workloads, changed):
    return on_own_cores(Mpi4py(folder, shares=(6, 6) if changed else (3, 9)))


@case("OASIS, model2's physics halved", "--speed-up", "model2_physics=2", is_real=True)
def oasis_physics(folder, workloads, changed):
    return Oasis(folder, (2, 2), is_eager=True, work_ms=(60, 60 if changed else 120))


@case("OASIS, from 2+2 ranks", "--split", "model1=1,model2=3", is_real=True)
def oasis_split(folder, workloads, changed):
    return Oasis(folder, (1, 3) if changed else (2, 2), is_eager=True)


@pytest.fixture(scope="module")
def table():
    print("\n| Case | Options | Before | Predicted | Range | After | Error |\n" + "|---" * 7 + "|")
    return []


def tracer_in(trace, name):
    (trace.folder / name).mkdir()
    return Tracer(trace.path, trace.folder / name)


@pytest.mark.parametrize("name", CASES)
def test_case(trace, workloads, table, name):
    """The two versions take turns, and the fastest run of each counts, as the least disturbed."""
    title, options, is_real, make = CASES[name]
    tracers = [tracer_in(trace, version) for version in ("before", "after")]
    jobs = [make(each.folder, workloads, changed) for changed, each in enumerate(tracers)]
    lengths = [{}, {}]
    for repeat, changed in itertools.product(range(REPEATS), (0, 1)):
        report = f"run{repeat}"
        lengths[changed][report] = record(tracers[changed], report, jobs[changed])
    before, after = (min(each.values()) for each in lengths)
    answer = predict(tracers[0], min(lengths[0], key=lengths[0].get), *options)
    low, predicted, high = (answer[f"{key}_ns"] for key in ("low", "predicted", "high"))
    row = {
        "is_real": is_real,
        "error": predicted / after - 1,
        "width": max(high - predicted, predicted - low) / predicted,
        "holds": low <= after <= high,
    }
    print(
        f"| {title} | `{' '.join(options)}` | {before / 1e9:.2f} s | {predicted / 1e9:.2f} s "
        f"| ±{row['width']:.1%}{'' if row['holds'] else ', missed'} | {after / 1e9:.2f} s "
        f"| {row['error']:+.1%} |"
    )
    table.append(row)
    assert abs(after / before - 1) >= 0.15


def test_all_cases_together(table):
    median = statistics.median(abs(row["error"]) for row in table)
    held = sum(row["holds"] for row in table)
    print(f"\nMedian error {median:.1%}; {held} of {len(table)} ranges hold the truth")
    assert len(table) >= 10 and sum(row["is_real"] for row in table) >= 4
    assert median <= 0.05
    assert max(row["width"] for row in table) <= 0.10
    assert held >= 0.9 * len(table)


def test_the_advised_split_against_all_splits(trace, workloads):
    """MPI's start and end are left out, as they would make all splits look alike."""
    patterns = Patterns(workloads)
    total, first, other = 9, (1, 2, 6), (5, 3, 1)
    splits = [each for each in itertools.product(range(1, total), repeat=3) if sum(each) == total]
    seconds = {}
    for split in splits:
        record(trace, name := "-".join(map(str, split)), patterns.coupled(split))
        seconds[split] = trace.report(name).value(
            "SELECT (max(end) - min(end)) / 1e9 FROM events "
            "WHERE name = 'MPI_Allreduce' AND rank = 0"
        )
    best = min(seconds, key=seconds.get)
    print(f"\nBest of {len(splits)} splits: {best}, {seconds[best]:.2f} s")
    first_run, other_run = ("-".join(map(str, split)) for split in (first, other))
    for options in ([], ["--with", other_run]):
        advised = predict(trace, first_run, "--best-split", *options)["split"]
        split = tuple(advised[name] for name in COUPLED)
        loss = seconds[split] / seconds[best] - 1
        print(f"From {first}, {seconds[first]:.2f} s, {options}: {split}, {loss:+.1%}")
    assert seconds[first] > 1.5 * seconds[best] and loss <= 0.05


@pytest.mark.parametrize("is_eager", [False, True])
@pytest.mark.parametrize("ranks", [(1, 3), (2, 2), (3, 1)], ids=str)
def test_oasis_gains_by_its_advised_split(trace, ranks, is_eager):
    before = record(trace, "before", Oasis(trace.folder, ranks, is_eager))
    answer = predict(trace, "before", "--best-split")
    advised = answer["split"]["model1"], answer["split"]["model2"]
    print(f"\nOASIS {ranks}, eager {is_eager}: {before / 1e9:.2f} s; advised {advised}")
    if advised != ranks:
        after = record(trace, "after", Oasis(trace.folder, advised, is_eager))
        print(f"Predicted {answer['predicted_ns'] / 1e9:.2f} s; took {after / 1e9:.2f} s")
        assert after < before
