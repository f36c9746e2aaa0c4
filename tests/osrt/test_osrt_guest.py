"""With everything on, programs that have troubled other tracers give their untraced results.

TRACE_RUNS says how often each is run.
"""

import os
import sys
from pathlib import Path

import pytest
from harness import ROOT, need, run

RUNS = int(os.environ.get("TRACE_RUNS", "1"))
EVERYTHING = ["-t", "cuda,openacc,mpi,nvtx,nccl,osrt,openmp", "-s", "system-wide", "-f", "-o", "r"]


@pytest.fixture
def compare(trace):
    def compared(*command, **how):
        untraced = run(command, trace.folder, **how).stdout
        for _ in range(RUNS):
            assert trace(*EVERYTHING, *command, **how).stdout == untraced
            report = trace.report("r")
            assert report.rows("SELECT * FROM diagnostics WHERE severity = 'error'") == []
            assert report.value("SELECT count(*) FROM osrt_totals") > 0
        return untraced

    return compared


def library(name):
    found = sorted(Path("/usr/lib").glob(f"*/{name}"))
    return str(found[0]) if found else pytest.skip(f"{name} is not installed")


@pytest.mark.parametrize("scene", ["close-all", "vfork", "cancel", "handlers", "jump", "files"])
def test_programs_that_are_hard_on_hooks(compare, workloads, scene):
    compare(workloads.build("osrt/blocking.c"), scene)


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc.so.4"])
def test_the_users_allocator_stays_preloaded(compare, workloads, allocator):
    program = workloads.build("osrt/blocking.c")
    assert compare(program, "allocate", env={"LD_PRELOAD": library(allocator)}) == "preloaded\n"


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc.so.4"])
def test_a_linked_allocator(compare, workloads, allocator):
    compare(workloads.build("osrt/blocking.c", library(allocator)), "allocate")


def test_a_preloaded_librarys_descriptors_never_become_the_report(compare, workloads):
    scribbler = workloads.build("osrt/scribbler.c", "-shared", "-fPIC")
    compare(workloads.build("osrt/blocking.c"), "files", env={"LD_PRELOAD": str(scribbler)})


@pytest.mark.parametrize("scene", ["allocate", "cancel"])
def test_address_sanitizer(compare, workloads, scene):
    compare(workloads.build("osrt/blocking.c", "-fsanitize=address"), scene)


def test_exceptions_unwind_through_a_wrapper(compare, workloads):
    assert compare(workloads.build("osrt/throwing.cpp", compiler="c++")) == "thrown\ndestroyed\n"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_python_multiprocessing(compare, method):
    assert compare(sys.executable, ROOT / "tests/workloads/osrt/pools.py", method) == "332833500\n"


def test_a_shell_pipeline(compare):
    assert compare("bash", "-c", "seq 100000 | sort -rn | grep 7 | head -n 1 | cat") == "99997\n"


def test_parallel_make(compare, trace):
    (trace.folder / "Makefile").write_text(
        "all: a.o b.o c.o d.o\n\t@cat $^ | cksum\n%.o:\n\t@echo 'int $*;' | cc -x c -c -o $@ -\n"
    )
    compare(need("make"), "-B", "--no-builtin-rules", "-j4")


def test_open_mpi_over_ucx(compare, workloads, trace):
    if "pml: ucx" not in run([need("ompi_info")], trace.folder).stdout:
        pytest.skip("this Open MPI has no UCX")
    program = workloads.build("osrt/ring_sum.c", compiler="mpicc.openmpi")
    ucx = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
    env = {"UCX_TLS": "sm,self", **{f"OMPI_MCA_{name}": value for name, value in ucx.items()}}
    compare("mpirun.openmpi", "-n", "2", program, env=env)
    report = trace.report("r")
    assert report.value("SELECT count(*) FROM messages WHERE recv_end NOT NULL") == 22
    assert report.value("SELECT count(DISTINCT rank) FROM samples") == 2
