import pytest


@pytest.fixture(scope="session")
def steady(workloads):
    return workloads.build("summary/steady.c", compiler="mpicc.openmpi")
