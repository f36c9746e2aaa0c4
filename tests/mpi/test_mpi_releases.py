"""Today's MPI libraries, mpi4py and Julia, where they are in build-deps/*/ or on the PATH.
docs/testing.md says how to install them."""

import os
import re
from pathlib import Path

import pytest
from harness import ROOT, run
from mpi import traffic
from mpi.libraries import MPICH, SOURCES, in_prefix

ROUNDS = 6
VERSION_5 = {
    "mpich": ("mpichversion", r"MPICH Version:\s+5\."),
    "openmpi": ("ompi_info", r"Open MPI v5\."),
}
# What a wheel of mpi4py does on import, and conda-forge's build has but leaves out.
PROBE = """
import runpy, sys
from mpi4py import _mpiabi
print(_mpiabi._get_mpiabi() + "\\n", end="")
runpy.run_path(sys.argv[1])
"""


def installed(program):
    folders = [*sorted(ROOT.glob("build-deps/*/bin")), *map(Path, os.get_exec_path())]
    return [folder / program for folder in folders if (folder / program).exists()]


def prefix_of_version_5(family):
    program, pattern = VERSION_5[family]
    for path in installed(program):
        if re.search(pattern, run([path, "--version"], ROOT, status=None).stdout):
            return path.resolve().parent.parent
    return pytest.skip(f"{family} 5 is not installed: see docs/testing.md")


def check_traffic(trace, home, *command):
    scripts = traffic.write_scripts(trace.folder, home.name, ROUNDS)
    done = trace(*in_prefix(home).launch(traffic.RANKS, *command))
    sides = traffic.check(trace.report(), trace.folder, scripts)
    assert sides[1] == 0 and sides[2] > 20 * ROUNDS
    assert trace.report().rows("SELECT message FROM diagnostics WHERE severity != 'info'") == []
    return done


@pytest.mark.parametrize(
    "family, flags",
    [("openmpi", "-lmpi"), ("mpich", "-lmpi"), ("mpich", "-DMPI_ABI -lmpi_abi")],
    ids=["openmpi", "mpich", "standard ABI"],
)
def test_c(trace, workloads, family, flags):
    home = prefix_of_version_5(family)
    if "MPI_ABI" in flags and not (home / "lib" / "libmpi_abi.so").exists():
        pytest.skip("MPICH was built without the standard ABI")
    paths = (f"-I{home}/include", f"-L{home}/lib", f"-Wl,-rpath,{home}/lib")
    check_traffic(trace, home, workloads.build("mpi/traffic.c", *paths, *flags.split()))


@pytest.mark.parametrize("family", VERSION_5)
def test_mpi4py_after_its_probe(trace, family):
    home = prefix_of_version_5(family)
    if not list(home.glob("lib/python*/site-packages/mpi4py/_mpiabi.py")):
        pytest.skip(f"mpi4py 4.1 is not installed beside {family} 5")
    command = (home / "bin" / "python", "-c", PROBE, SOURCES / "traffic_mpi4py.py")
    assert check_traffic(trace, home, *command).stdout.split() == [family] * traffic.RANKS


def test_julia(trace):
    julia, *_ = installed("julia") or pytest.skip("julia is not installed: see docs/testing.md")
    trace(*MPICH.launch(2, julia, "--startup-file=no", SOURCES / "ring.jl", "libmpich.so.12"))
    assert [(trace.folder / f"sum-{rank}").read_text() for rank in (0, 1)] == ["12.0", "5.0"]
    pairs = trace.report().rows(
        """SELECT src_rank, dst_rank, tag, bytes FROM messages
           WHERE send_event NOT NULL AND recv_event NOT NULL ORDER BY 1, 3"""
    )
    assert pairs == [
        (rank, 1 - rank, tag, 8 * (tag + rank)) for rank in (0, 1) for tag in range(1, 6)
    ]
    assert trace.report().value("SELECT count(*) FROM messages") == 10
