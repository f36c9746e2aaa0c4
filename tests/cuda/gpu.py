"""What the GPU's tests share: building their workloads, and asking their reports."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, need, run

SOURCES = ROOT / "tests" / "workloads" / "cuda"
OFFLOAD = [
    "-fopenacc",
    "-foffload=nvptx-none",
    "-foffload-options=nvptx-none=-misa=sm_80",
    "-fcf-protection=none",
    "-fno-stack-protector",
    "-no-pie",
]

# Folders of further CUPTIs to test with.
OTHER_CUPTIS = os.environ.get("TRACE_OTHER_CUPTI", "").split()

needs_gpu = pytest.mark.skipif(
    not (Path("/dev/nvidiactl").exists() and shutil.which("nvcc")), reason="needs a GPU and nvcc"
)


def need_collector(prefix):
    if not (prefix / "lib" / "trace" / "libtrace-cuda.so").exists():
        pytest.skip("built without CUDA")


def toolkit():
    return Path(need("nvcc")).resolve().parent.parent


def link_with(library, *homes):
    """nvcc's flags for a library of the toolkit, or of one of the other homes."""
    for home in (toolkit(), *homes):
        for path in sorted(Path(home).rglob(f"{library}.so.*")):
            headers = path.parent.parent / "include"
            return [f"-I{headers}", f"-Xlinker={path},-rpath,{path.parent}"]
    return pytest.skip(f"{library} is not installed")


def mpi_flags():
    shown = subprocess.check_output([need("mpicc"), "-show"], text=True).split()
    return ["-DOMPI_SKIP_MPICXX", *(word for word in shown if word[:2] in ("-I", "-L", "-l"))]


def build(workloads, source, *flags):
    """Compiles with nvcc, which takes other flags than the rest."""
    program = workloads.folder / Path(source).stem
    if not program.exists():
        words = ["-O2", "-g", "-arch=native", "-o", program, SOURCES / source, *flags, "-ldl"]
        run([need("nvcc"), *words], workloads.folder)
    return program


def build_offloaded(workloads, source, *flags, compiler):
    """TRACE_OFFLOADED names a folder of these, built where GCC's offload compiler is."""
    if "TRACE_OFFLOADED" in os.environ:
        return Path(os.environ["TRACE_OFFLOADED"]) / Path(source).stem
    if not list(Path("/usr/lib/gcc").glob("*/*/accel/nvptx-none")):
        pytest.skip("GCC's nvptx offload compiler is not installed")
    return workloads.build(f"cuda/{source}", *OFFLOAD, *flags, compiler=compiler)


def line_of(source, text):
    """FILE:LINE of the one line that holds the text."""
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return f"{source}:{number}"


def counts(report, rows, key="name"):
    return dict(report.rows(f"SELECT {key}, count(*) FROM {rows} GROUP BY 1"))


def complaints(report):
    """The warnings and errors, by code."""
    return dict(report.rows("SELECT code, message FROM diagnostics WHERE severity != 'info'"))


def work_before_launch(report):
    return report.value("SELECT count(*) FROM gpu_work WHERE coalesce(start < launch_start, 1)")
