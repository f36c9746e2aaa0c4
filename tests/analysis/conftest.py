import pytest
from analysis.planted import Planted
from harness import Tracer


@pytest.fixture(scope="session")
def planted_program(workloads):
    return workloads.build("analysis/planted.c", compiler="mpicc.mpich")


@pytest.fixture
def planted(trace, planted_program):
    return Planted(trace, planted_program)


@pytest.fixture(scope="session")
def scene(prefix, planted_program, tmp_path_factory):
    """Runs each scene once for all tests, which must leave its report as it is."""
    done = {}

    def finished(name, ranks=4):
        if name not in done:
            trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp(name))
            done[name] = Planted(trace, planted_program).run(name, ranks)
        return done[name]

    return finished
