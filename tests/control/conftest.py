"""Jobs of the stepper that run while a test gives them orders."""

import pytest
from clock.truth import DRIFT_AND_STEPS, environment
from control.stepping import Job
from harness import finish, need


@pytest.fixture(scope="session")
def stepper(workloads):
    return workloads.build("control/stepper.c", compiler="mpicc.openmpi")


@pytest.fixture
def jobs(trace):
    """Ends the jobs that a failed test leaves running."""
    started = []
    yield started
    (trace.folder / "end").touch()
    for job in started:
        if job.process.returncode is None:
            finish(job.process, status=None)


@pytest.fixture
def local_job(trace, stepper, jobs):
    def start(options, arguments=(10**6, 2000), ranks=2, **env):
        line = [*options.split(), need("mpirun.openmpi"), "-n", ranks, stepper, *arguments]
        jobs.append(Job(trace, trace.start("-o", "run", *line, env=env), ranks))
        return jobs[-1]

    return start


@pytest.fixture
def cluster_job(trace, stepper, jobs, cluster, workloads):
    """Ranks on three nodes whose clocks are off, drift and jump."""
    library = workloads.build("clock/wrong_clocks.c", "-shared", "-fPIC", "-ldl")

    def start(options, arguments=(10**6, 2000), tasks_on_each=2, **env):
        srun = ["srun", "--mpi=pmix", "-N3", f"--ntasks-per-node={tasks_on_each}"]
        line = [*srun, trace.path, "-o", "run", *options.split(), stepper, *arguments]
        env.update(environment(library, DRIFT_AND_STEPS))
        jobs.append(Job(trace, cluster.start(line, trace.folder, env=env), 3 * tasks_on_each))
        return jobs[-1]

    return start
