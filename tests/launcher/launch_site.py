"""What the launcher tests share."""

import os
import shlex
import shutil

import pytest
from harness import ROOT, run

WRAPPER = '#!/bin/bash\nexport CUDA_VISIBLE_DEVICES=$((SLURM_LOCALID % 4))\nexec "$@"\n'

WEATHER_LINES = [
    "0                       ./gpu_round_robin.sh ./prog1",
    "2-9,11-19,21-29,32-39   ./gpu_round_robin.sh ./prog2",
    "1,10,20,30,31           ./gpu_round_robin.sh ./prog3",
]

TRACED = "SELECT DISTINCT step, rank, program FROM processes WHERE program GLOB 'prog?'"


def traced(report):
    """(step, rank, program) of each traced program of a site."""
    return report.rows(TRACED + " ORDER BY 1, 2, 3")


def ranks_of(program, count, step=0):
    return [(step, rank, program) for rank in range(count)]


def real(name):
    """A launcher that few machines have, from the PATH or from an environment in build-deps/."""
    found = shutil.which(name) or next(ROOT.glob(f"build-deps/*/bin/{name}"), None)
    return str(found or pytest.skip(f"{name} is neither on the PATH nor in build-deps/*/bin"))


class Site:
    """Holds prog1 to prog3, all copies of one program, and a wrapper script."""

    def __init__(self, trace, program, cluster=None):
        self.trace = trace
        self.folder = trace.folder
        self.cluster = cluster
        self.environment = {"PATH": f"{trace.path.parent}:{os.environ['PATH']}"}
        for name in ("prog1", "prog2", "prog3"):
            shutil.copy(program, self.folder / name)
        self.script("gpu_round_robin.sh", WRAPPER)

    def write(self, name, *lines):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))
        return path

    def script(self, name, *lines):
        self.write(name, *([] if lines[0].startswith("#!") else ["#!/bin/bash"]), *lines).chmod(
            0o755
        )

    def mock(self, workloads, path):
        """Puts a launcher at that path, and its folder on the PATH: see mock_launcher.py."""
        script = ROOT / "tests/workloads/launcher/mock_launcher.py"
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(workloads.build("launcher/front.c", f'-DMOCK="{script}"'), target)
        self.environment["PATH"] = f"{target.parent}:{self.environment['PATH']}"

    def warnings(self, name="report1"):
        query = "SELECT message FROM diagnostics WHERE severity != 'info'"
        return self.trace.report(name).column(query)

    def run(self, line, env=None, **options):
        """Runs a command that is written as for a shell, with `trace` on the PATH."""
        runner = self.cluster.run if self.cluster else run
        environment = {**self.environment, **(env or {})}
        return runner(shlex.split(line), self.folder, env=environment, **options)

    def compare(self, line, options="", **run_options):
        """Runs a line plain and traced, checks that the tasks say the same; gives the latter."""
        plain = self.run(line, **run_options)
        result = self.run(f"trace {options} {line}", **run_options)
        assert plain.stdout
        assert sorted(result.stdout.splitlines()) == sorted(plain.stdout.splitlines())
        return result

    def traced(self, name="report1"):
        return traced(self.trace.report(name))
