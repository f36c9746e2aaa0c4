"""Generated runs, whose true times and messages are known."""

import shutil

import pytest
from harness import Tracer, run
from merge.generated import LARGE, SMALL, contents


@pytest.fixture(scope="session")
def generate(build_folder):
    def generate_run(folder, name, size, *options):
        program = build_folder / "tools/benchmarks/scale/generate-run"
        run([program, name, "--ranks", size.ranks, "--events", size.events, *options], folder)
        return folder / f"{name}.ranks"

    return generate_run


@pytest.fixture(scope="session")
def large_run(generate, prefix, tmp_path_factory):
    """A folder with the run `large`, and its merge by one thread."""
    folder = tmp_path_factory.mktemp("large")
    generate(folder, "large", LARGE)
    tracer = Tracer(prefix / "bin" / "trace", folder)
    tracer("merge", "large", "--threads", 1)
    return tracer


@pytest.fixture(scope="session")
def serial(large_run):
    return contents(large_run.report("large"))


@pytest.fixture
def large(large_run, trace):
    """That run's rank files, in the test's own folder."""
    return shutil.copytree(large_run.folder / "large.ranks", trace.folder / "large.ranks")


@pytest.fixture
def small(generate, trace):
    return generate(trace.folder, "small", SMALL)
