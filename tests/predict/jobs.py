"""The jobs that predictions are checked on, and how to ask for one."""

import json
import shutil
from dataclasses import dataclass, field

from applications.cases import mpirun

# Each program's serial and parallel milliseconds in a step.
COUPLED = {"ocean": (12, 120), "air": (6, 90), "ice": (14, 18)}


@dataclass
class Job:
    command: list
    env: dict = field(default_factory=dict)


def predict(trace, name, *options):
    return json.loads(trace("predict", name, *options, "--format", "json").stdout)


def record(trace, name, job, *options):
    """Returns the run's length: from its first MPI process's start to the end of its last."""
    trace("-f", "true", "-o", name, *options, *job.command, env=job.env, timeout=600)
    return trace.report(name).value("SELECT max(end) - min(start) FROM recorded")


def settings(**values):
    return [f"{name}={value}" for name, value in values.items()]


class Patterns:
    """Jobs of tests/workloads/predict/patterns.c."""

    def __init__(self, workloads):
        self.program = workloads.build("predict/patterns.c", compiler="mpicc.openmpi")

    def __call__(self, pattern, ranks=4, **values):
        return Job([*mpirun(ranks), self.program, pattern, *settings(**values)])

    def coupled(self, split, steps=20):
        command = [mpirun(1)[0]]
        for (name, (serial, parallel)), ranks in zip(COUPLED.items(), split):
            program = self.program.with_name(name)
            if not program.exists():
                shutil.copy(self.program, program)
            work = settings(serial=serial, parallel=parallel, steps=steps)
            command += ["-n", ranks, program, "coupled", *work, ":"]
        return Job(command[:-1])
