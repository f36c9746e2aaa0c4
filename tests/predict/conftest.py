import pytest
from harness import Tracer


@pytest.fixture(scope="session")
def blank(prefix, tmp_path_factory):
    trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp("blank"))
    trace("-t", "none", "-s", "none", "-o", "blank", "true")
    return trace.report("blank").path


@pytest.fixture
def written(trace, blank):
    """Writes a run on paper as a report, and returns its name."""

    def write(run, name="paper"):
        run.write(blank, trace.folder / f"{name}.sqlite")
        return name

    return write
