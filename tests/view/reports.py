"""The reports that the tests of the viewer and of the exports share. Each is made once."""

import os

import pytest
from harness import ROOT, Report, Tracer, need, run

# What tests/workloads/view/story.c does.
RANKS = 3
ROUNDS = 4
SLOW_RANK = 1
SLOW_ROUND = 2
SLOW_NS = 500_000_000
MESSAGES = RANKS * ROUNDS + 1
TINY_RANGES = 5999

CROWD = 600

# Names of ranges, as the program gives them and as a report has them.
HOSTILE = {
    b'odd <img src=x onerror="window.harmed=1"></script>&amp;': None,
    b"odd 'single' \"double\" back\\slash %s %n": None,
    b"odd first line\nsecond\tline\r": None,
    b"odd byte \xff\xfe": "odd byte \ufffdFF\ufffdFE",
    b"=odd+cmd|' /C calc'!A0": None,
    "odd 流体 ∇²φ".encode(): None,
}
HOSTILE_NAMES = [shown or given.decode() for given, shown in HOSTILE.items()]


def times_of(report, name):
    return report.rows("SELECT min(start), max(end) FROM events WHERE name = ?", name)[0]


@pytest.fixture(scope="session")
def made(prefix, tmp_path_factory):
    """made(NAME, make) gives the report that make(trace) leaves under NAME."""
    folder = tmp_path_factory.getbasetemp() / "shown"
    folder.mkdir(exist_ok=True)
    trace = Tracer(prefix / "bin" / "trace", folder)

    def report(name, make):
        if not trace.report(name).path.exists():
            make(trace)
        return trace.report(name)

    return report


@pytest.fixture(scope="session")
def story(made, workloads) -> Report:
    def make(trace):
        program = workloads.build("view/story.c", compiler="mpicc.openmpi")
        names = map(os.fsdecode, HOSTILE)
        job = [need("mpirun.openmpi"), "-n", RANKS, program, *names]
        trace("-o", "story", "--mpi-call-sites", *job)

    return made("story", make)


@pytest.fixture(scope="session")
def halo(made) -> Report:
    """Two ranks with MPI and CUDA, recorded on a GPU."""
    logs = (ROOT / "tests/cuda/logs/halo").glob("*.log")
    return made("halo", lambda trace: trace("merge", *logs, "-o", "halo"))


@pytest.fixture(scope="session")
def generated(made, build_folder):
    """generated(ranks, events) gives a run that never ran; rank 1 is slow in it."""

    def report(ranks, events):
        name = f"generated-{ranks}-{events}"

        def make(trace):
            generator = build_folder / "tools/benchmarks/scale/generate-run"
            run([generator, name, "--ranks", ranks, "--events", events], trace.folder, timeout=900)
            trace("merge", name, timeout=900)

        return made(name, make)

    return report


@pytest.fixture(scope="session")
def crowd(generated) -> Report:
    """More ranks than a heat map has lines."""
    return generated(CROWD, 100 * CROWD)
