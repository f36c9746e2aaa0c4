"""A real application under Slurm, run by an ordinary user from an installation that was moved."""

import shutil
from pathlib import Path

import pytest
from harness import ROOT, USER, Cluster, Tracer, become_user, need, run

MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def physics(output):
    lines = output.splitlines()
    first = next(index for index, line in enumerate(lines) if line.lstrip().startswith("Step"))
    return lines[first:][:7]


@pytest.fixture
def cluster(prefix, build_folder, site):
    """No host sees the source, the build, or the place that `trace` was installed to."""
    started = Cluster(site, hidden=[prefix, build_folder, ROOT])
    yield started
    started.down()


@pytest.mark.skipif(not MELT.exists(), reason="lammps-examples is not installed")
def test_lammps_gives_the_same_physics_and_six_ranks_on_one_timeline(prefix, cluster, site):
    moved = shutil.copytree(prefix, site / "moved elsewhere")
    home = site / "home"
    as_user = become_user(home)
    trace = Tracer(moved / "bin" / "trace", home)
    job = ["srun", "--mpi=pmix", "-N3", "-n6", need("lmp"), "-in", MELT, "-log", "none"]

    seen = cluster.run(["srun", "-N3", "find", ROOT, "-mindepth", "1"], site)
    bare = cluster.run([*as_user, *job], home)
    traced = cluster.run([*as_user, trace.path, "-t", "cuda,mpi,nvtx", *job], home)
    stats = cluster.run([*as_user, trace.path, "stats", "report1"], home)

    assert seen.stdout == ""
    assert (home / "report1.sqlite").owner() == USER
    assert "MPI_Allreduce" in stats.stdout
    assert physics(traced.stdout) == physics(bare.stdout)
    assert physics(bare.stdout)[-1].split()[0] == "250"
    query = "SELECT rank, count(*) > 1000 AS n FROM events WHERE source = 'mpi' GROUP BY rank"
    rows = [f"{rank},1" for rank in range(6)]
    assert trace("sql", "report1", query, "--format", "csv").stdout.split()[1:] == rows
    assert run([need("sqlite3"), "-csv", "report1.sqlite", query], home).stdout.split() == rows
    report = trace.report()
    assert report.rows("SELECT program, count(DISTINCT host) FROM processes") == [("lmp", 3)]
    # The hosts' own clocks differ by seconds, and no rank leaves a barrier before all are in it.
    slack_ns = 2 * report.value("SELECT max(error_ns) FROM clocks")
    assert slack_ns < 10**8
    barriers = report.rows(
        "SELECT count(*), max(start) - min(end) FROM collectives WHERE name = 'MPI_Barrier' "
        "GROUP BY comm_id, instance"
    )
    assert barriers and all(ranks == 6 and gap_ns <= slack_ns for ranks, gap_ns in barriers)


def test_installed_files_name_neither_source_nor_build_folder(prefix, build_folder):
    for path in (prefix / "bin" / "trace", *(prefix / "lib" / "trace").iterdir()):
        show = ["cat"] if path.suffix == ".py" else [need("readelf"), "-d"]
        needs = run([*show, path], prefix).stdout
        assert str(ROOT) not in needs and str(build_folder) not in needs


def test_ten_million_mpi_calls_are_all_there(trace, ranks_program):
    trace("-t", "mpi", "mpirun.openmpi", "-n", "2", ranks_program, "calls", 5_000_000, timeout=600)

    assert trace.report().rows(
        "SELECT name, count(end) FROM events WHERE name IN ('MPI_Send', 'MPI_Barrier') GROUP BY 1"
    ) == [("MPI_Barrier", 5_000_000), ("MPI_Send", 5_000_000)]
    # On a busy host the recorder truly falls behind. That costs time, and no event.
    troubles = "SELECT * FROM diagnostics WHERE lost OR severity != 'info' AND code != 'stalled'"
    assert trace.report().rows(troubles) == []
    shutil.rmtree(trace.folder)
