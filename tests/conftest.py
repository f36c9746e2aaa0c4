"""Fixtures for every test: the installed product, compiled workloads, and a Slurm cluster."""

import fcntl
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, Cluster, Tracer, Workloads, run

pytest.register_assert_rewrite("nccl.known")


@pytest.fixture(scope="session")
def build_folder():
    """The meson build, brought up to date. TRACE_BUILD names another than build/."""
    folder = ROOT / os.environ.get("TRACE_BUILD", "build")
    if not (folder / "build.ninja").exists():
        subprocess.run(["meson", "setup", folder, ROOT], check=True)
    subprocess.run(["meson", "compile", "-C", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def product_flags(build_folder):
    """For a workload that calls the product's own functions."""
    archives = [
        build_folder / f"{name}/lib{name}.a" for name in ("tracer", "report", "base", "common")
    ]
    compiling = ["-I", ROOT, "-I", build_folder, "-fwrapv", '-DTRACE_VERSION="test"']
    return [*compiling, *archives, "-lsqlite3", "-lzstd", "-ljansson", "-lm"]


@pytest.fixture(scope="session")
def without_asan(build_folder):
    if "__asan_init" in run(["nm", "tracer/libtracer.a"], build_folder).stdout:
        pytest.skip("AddressSanitizer cannot share a process with Python or ThreadSanitizer")


@pytest.fixture(scope="session")
def prefix(request, tmp_path_factory):
    """An installed tree, which is not where it was configured to be. TRACE_PREFIX names one, for
    a machine that cannot build."""
    if "TRACE_PREFIX" in os.environ:
        return ROOT / os.environ["TRACE_PREFIX"]
    build_folder = request.getfixturevalue("build_folder")
    stage = tmp_path_factory.mktemp("installed")
    subprocess.run(
        ["meson", "install", "--quiet", "--no-rebuild", "-C", build_folder, "--destdir", stage],
        check=True,
    )
    return next(stage.rglob("bin/trace")).parent.parent


@pytest.fixture
def trace(prefix, tmp_path):
    """Runs `trace` in an empty folder of the test's own."""
    return Tracer(prefix / "bin" / "trace", tmp_path)


@pytest.fixture
def site():
    """A folder that any user may enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def workloads(tmp_path_factory):
    return Workloads(tmp_path_factory.mktemp("workloads"))


@pytest.fixture(scope="session")
def subject(workloads):
    """A program that makes NVTX ranges, waits and dies as its arguments say."""
    return workloads.build("launch/subject.c")


@pytest.fixture(scope="session")
def ranks_program(workloads):
    """An Open MPI program that hangs or fails as its arguments say."""
    return workloads.build("launch/ranks.c", compiler="mpicc.openmpi")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Three Slurm nodes and a login host."""
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    yield started
    started.down()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """A test marked `alone` needs the cores, so the other workers wait. The gate keeps them from
    taking turns for ever in the meantime."""
    with open(__file__) as gate, open(ROOT / "pyproject.toml") as room:
        fcntl.flock(gate, fcntl.LOCK_EX)
        fcntl.flock(room, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(gate, fcntl.LOCK_UN)
        yield


def pytest_unconfigure(config):
    """Ends the output with one line of totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, errors, skipped = (
            len(reporter.stats.get(key, [])) for key in ("passed", "failed", "error", "skipped")
        )
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
