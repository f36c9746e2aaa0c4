"""The MPI libraries under test: Debian's two, and those in the prefixes that TRACE_TEST_MPIS lists
with colons between them."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import MPI_FAMILIES, ROOT, need

SOURCES = ROOT / "tests" / "workloads" / "mpi"
BINDINGS = {"mpif.h": 77, "use mpi": 90, "use mpi_f08": 2008}


class Library:
    def __init__(self, name, compiler, launcher, python, link_flags=(), launch_flags=()):
        self.name = name
        self.compiler = compiler
        self.launcher = launcher
        self.python = python
        self.link_flags = link_flags
        self.launch_flags = launch_flags

    @property
    def is_mpich(self):
        return "mpich" in self.name

    def tool(self, name):
        """The sibling of mpicc with this name."""
        return need(self.compiler.replace("mpicc", name))

    def build(self, workloads, source, *flags, **options):
        compiler = self.tool("mpicxx" if source.endswith(".cpp") else "mpicc")
        flags += self.link_flags
        return workloads.build(f"mpi/{source}", *flags, compiler=compiler, **options)

    def build_fortran(self, workloads, source, binding):
        flags = [f"-DBINDING={BINDINGS[binding]}", "-w", "-std=legacy", "-ffree-line-length-none"]
        flags += self.link_flags
        return workloads.build(f"mpi/{source}", *flags, compiler=self.tool("mpifort"))

    def mpi4py(self, script):
        """The command for a script; skips the test unless mpi4py was built for this library."""
        probe = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; "
        probe += "print(MPI.get_vendor()[0])"
        vendor = subprocess.run([need(self.python), "-c", probe], capture_output=True).stdout
        if vendor.strip() != (b"MPICH" if self.is_mpich else b"Open MPI"):
            pytest.skip(f"mpi4py is not installed for {self.name}")
        return [self.python, SOURCES / script]

    def launch(self, ranks, *command):
        return [need(self.launcher), *self.launch_flags, "-n", ranks, *command]


def in_prefix(prefix):
    folder = Path(prefix) / "bin"
    family = "mpich" if (folder / "mpichversion").exists() else "openmpi"
    tools = (str(folder / tool) for tool in ("mpicc", "mpiexec", "python"))
    # The variables for these differ between releases.
    options = ("--allow-run-as-root", "--oversubscribe") if family == "openmpi" else ()
    return Library(f"{family}-{folder.parent.name}", *tools, (f"-Wl,-rpath,{prefix}/lib",), options)


LIBRARIES = [
    *(Library(name, *tools, "/usr/bin/python3") for name, tools in MPI_FAMILIES.items()),
    *map(in_prefix, filter(None, os.environ.get("TRACE_TEST_MPIS", "").split(":"))),
]
OPEN_MPI, MPICH = LIBRARIES[:2]

each_library = pytest.mark.parametrize("mpi", LIBRARIES, ids=lambda library: library.name)
