"""Each claim of docs/containers.md. Those under Apptainer are run by tools/check-installs."""

import os
import re
import shutil

import pytest
from harness import ROOT, Report, become_user, need, run

SRUN = ["srun", "--mpi=pmix", "-N2", "-n2"]
REDUCTIONS = (
    "SELECT rank, count(end) FROM events WHERE name = 'MPI_Allreduce' GROUP BY rank ORDER BY rank"
)


@pytest.fixture
def bundled(prefix, site):
    need("patchelf")
    copy = shutil.copytree(prefix, site / "copy")
    run([ROOT / "tools/bundle-libraries", copy], site)
    return copy.rename(site / "bundled")


@pytest.fixture
def image():
    return os.environ.get("TRACE_IMAGE") or pytest.skip("TRACE_IMAGE names no image with Open MPI")


@pytest.fixture
def apptainer(image):
    """The test cluster keeps MPI's and PMIx's files in /run."""
    return [need("apptainer"), "exec", "--bind", "/run/tmp,/run/slurmd"]


@pytest.fixture
def job(image, cluster, site):
    """Runs a command as an ordinary user, in a folder with the example."""
    as_user = become_user(site / "home")
    run([need("mpicc.openmpi"), "-o", "halo", ROOT / "examples/halo.c"], site / "home")
    return lambda *words: cluster.run([*as_user, *words], site / "home")


def test_a_bundled_prefix_needs_only_glibc_and_keeps_its_copies_to_itself(bundled, site):
    run([ROOT / "tools/bundle-libraries", bundled], site)

    for program in (bundled / "bin/trace", *bundled.glob("lib/trace/trace-*")):
        found = re.findall(r"(\S+)\.so\S* => (\S+)", run(["ldd", program], site).stdout)
        foreign = {name for name, path in found if not path.startswith(str(bundled))}
        assert "libc" in foreign and foreign <= {"libc", "libdl", "libm", "libpthread", "librt"}
    program = "import sqlite3; print(open('/proc/self/maps').read())"
    maps = run([bundled / "bin/trace", "/usr/bin/python3", "-c", program], site).stdout
    assert "libtrace-core" in maps and "libsqlite3" in maps and "trace-bundled" not in maps


def test_trace_inside_the_container_gives_one_run(apptainer, image, job, bundled, site):
    mount = ["--bind", f"{bundled}:/opt/trace"]

    job(*SRUN, *apptainer, *mount, image, "/opt/trace/bin/trace", "-t", "mpi", "./halo")

    report = Report(site / "home/report1.sqlite")
    assert report.rows(REDUCTIONS) == [(0, 500), (1, 500)]
    assert report.value("SELECT count(*) FROM messages WHERE recv_end > send_start") == 2000
    assert sorted(report.column("SELECT method FROM clocks")) == ["probes", "reference"]


def test_trace_outside_needs_the_prefix_at_the_same_path(apptainer, image, job, prefix, site):
    plain = shutil.copytree(prefix, site / "plain")
    trace = [plain / "bin/trace", "-t", "mpi", "--select", "halo"]

    job(*trace, "-o", "seen", *SRUN, *apptainer, image, "./halo")
    unseen = job(*trace, "-o", "unseen", *SRUN, *apptainer, "--no-mount", "tmp", image, "./halo")

    assert Report(site / "home/seen.sqlite").rows(REDUCTIONS) == [(0, 500), (1, 500)]
    assert "heat after 500 steps" in unseen.stdout
    assert "cannot be preloaded" in unseen.stderr and "trace: warning" in unseen.stderr


def test_a_clean_environment_makes_a_run_of_each_task(apptainer, image, job, bundled, site):
    job(*SRUN, *apptainer, "--cleanenv", image, bundled / "bin/trace", "-t", "none", "true")

    reports = sorted((site / "home").glob("*.sqlite"))
    assert [Report(path).column("SELECT rank FROM processes") for path in reports] == [[0], [0]]
