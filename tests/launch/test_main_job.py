"""A real application under Slurm, from an installation that was moved."""

import shutil
from pathlib import Path

import pytest
from harness import ROOT, Tracer, need, run

MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def physics(output):
    lines = output.splitlines()
    first = next(index for index, line in enumerate(lines) if line.lstrip().startswith("Step"))
    return lines[first:][:7]


def test_lammps_gives_the_same_physics_and_six_ranks_on_one_timeline(prefix, cluster, tmp_path):
    if not MELT.exists():
        pytest.skip("lammps-examples is not installed")
    moved = shutil.copytree(prefix, tmp_path / "moved elsewhere")
    trace = Tracer(moved / "bin" / "trace", tmp_path)
    job = ["srun", "--mpi=pmix", "-N3", "-n6", need("lmp"), "-in", MELT, "-log", "none"]

    bare = cluster.run(job, tmp_path)
    traced = cluster.run([trace.path, "-t", "cuda,mpi,nvtx", *job], tmp_path)

    assert physics(traced.stdout) == physics(bare.stdout)
    assert physics(bare.stdout)[-1].split()[0] == "250"
    query = "SELECT rank, count(*) > 1000 AS n FROM events WHERE source = 'mpi' GROUP BY rank"
    rows = [f"{rank},1" for rank in range(6)]
    assert trace("sql", "report1", query, "--format", "csv").stdout.split()[1:] == rows
    assert run([need("sqlite3"), "-csv", "report1.sqlite", query], tmp_path).stdout.split() == rows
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
        needs = run([need("readelf"), "-d", path], prefix).stdout
        assert str(ROOT) not in needs and str(build_folder) not in needs


def test_ten_million_mpi_calls_are_all_there(trace, ranks_program):
    trace("-t", "mpi", "mpirun.openmpi", "-n", "2", ranks_program, "calls", 5_000_000, timeout=600)

    assert trace.report().rows(
        "SELECT name, count(end) FROM events WHERE name IN ('MPI_Send', 'MPI_Barrier') GROUP BY 1"
    ) == [("MPI_Barrier", 5_000_000), ("MPI_Send", 5_000_000)]
    assert trace.report().rows("SELECT * FROM diagnostics WHERE severity != 'info'") == []
    shutil.rmtree(trace.folder)
