"""What tests share: running commands, reading reports, and compiling workloads."""

import contextlib
import hashlib
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from processes import signal_group

ROOT = Path(__file__).resolve().parent.parent

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}

# An account without privileges that every Debian has.
USER = "daemon"

# Debian's names for each family's compiler and launcher.
MPI_FAMILIES = {
    "openmpi": ("mpicc.openmpi", "mpirun.openmpi"),
    "mpich": ("mpicc.mpich", "mpiexec.mpich"),
}


def need(program):
    """The program's path; skips the test without it."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def start(command, cwd, env=None, **options):
    """Starts a command in a process group of its own, with its output piped as text."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **ENVIRONMENT, **(env or {})},
        start_new_session=True,
        encoding="utf-8",
        errors="backslashreplace",
        **{**pipes, **options},
    )


def finish(process, status=0, timeout=120):
    """Waits for a started command, and checks its status unless that is None."""
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        signal_group(process, signal.SIGKILL)
        raise
    if status is not None:
        assert process.returncode == status, f"{process.args}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(command, cwd, status=0, timeout=120, **options):
    return finish(start(command, cwd, **options), status, timeout)


def copy_tree(folder):
    """Copies the source tree into a folder, without builds, tests and hidden files."""
    left_out = shutil.ignore_patterns("build", "build-*", "tests", "shared", ".*", "__pycache__")
    return shutil.copytree(ROOT, folder / "tree", ignore=left_out, symlinks=True)


def become_user(home):
    """Makes a home for USER, and returns the words with which root runs a command as USER."""
    home.mkdir()
    shutil.chown(home, USER)
    return ["setpriv", "--reuid", USER, "--regid", USER, "--init-groups", "env", f"HOME={home}"]


def wait_until(condition, timeout=60):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Report:
    """A finished report, read as any SQLite client would."""

    def __init__(self, path):
        self.path = Path(path)

    def rows(self, sql, *parameters):
        uri = self.path.as_uri() + "?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
            return db.execute(sql, parameters).fetchall()

    def column(self, sql, *parameters):
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql, *parameters):
        [(value,)] = self.rows(sql, *parameters)
        return value


class Tracer:
    """The `trace` command and the folder that it runs in."""

    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def __call__(self, *words, **options):
        return run([self.path, *words], self.folder, **options)

    def start(self, *words, **options):
        return start([self.path, *words], self.folder, **options)

    def report(self, name="report1"):
        return Report(self.folder / f"{name}.sqlite")

    def merged(self, name="report1"):
        """The report of a run that could not merge itself."""
        self("merge", name)
        return self.report(name)


class Cluster:
    """Three Slurm nodes and a login host, to which the `hidden` folders seem empty."""

    def __init__(self, folder, hidden=()):
        if os.geteuid() != 0 or not shutil.which("slurmd", path=os.environ["PATH"] + ":/usr/sbin"):
            pytest.skip("the test cluster needs root and Slurm")
        self.folder = folder
        folder.chmod(0o755)
        self.tool = shutil.copy(ROOT / "tools" / "slurm-cluster", folder)
        script = 'for folder; do mount -t tmpfs none "$folder"; done; exec ./slurm-cluster up .'
        run(["unshare", "--mount", "sh", "-ec", script, "sh", *hidden], folder)

    def start(self, command, cwd, **options):
        """Starts a command on the login host."""
        return start([self.tool, "run", self.folder, *command], cwd, **options)

    def run(self, command, cwd, status=0, timeout=120, **options):
        return finish(self.start(command, cwd, **options), status, timeout)

    def down(self):
        run([self.tool, "down", self.folder], self.folder)


def nvtx_flags():
    """Compiler flags for NVIDIA's own NVTX headers; skips the test without them."""
    homes = [os.environ.get("CUDA_HOME"), "/usr/local/cuda", ROOT / "build-deps/cuda", "/usr"]
    for home in filter(None, homes):
        for folder in (Path(home) / "include", *Path(home).glob("targets/*/include")):
            if (folder / "nvtx3" / "nvToolsExt.h").exists():
                return ["-isystem", str(folder), "-ldl"]
    return pytest.skip("the NVTX headers are not installed")


class Workloads:
    """Compiles each program of tests/workloads once."""

    def __init__(self, folder):
        self.folder = folder

    def build(self, source, *flags, compiler="cc", name=None):
        """`source` is a path below tests/workloads. C sources that use NVTX get its headers."""
        path = ROOT / "tests" / "workloads" / source
        flags = [*map(str, flags), *(nvtx_flags() if "<nvtx3/" in path.read_text() else [])]
        key = hashlib.sha256(repr((source, flags, compiler)).encode()).hexdigest()[:12]
        program = self.folder / key / (name or path.stem)
        if not program.exists():
            program.parent.mkdir(exist_ok=True)
            common = ["-O2", "-g", "-D_GNU_SOURCE", "-pthread"]
            run([need(compiler), *common, "-o", program, path, *flags], program.parent)
        return program
