"""A script is a program of its own name."""

import contextlib
import sqlite3

import pytest

PYTHON = "/usr/bin/python3 -S"
NAMES = "SELECT program, executable, name FROM processes ORDER BY start DESC LIMIT 1"


def ask(site, query):
    lines = site.trace("sql", "report1", query, "--format", "csv").stdout.splitlines()
    return [tuple(line.split(",")) for line in lines[1:]]


@pytest.mark.parametrize(
    "line, program, executable",
    [
        (f"{PYTHON} -uW ignore -Xutf8 'a b/ocean.py' x.py", "ocean.py", "python3"),
        (f"{PYTHON} -um atmos x.py", "atmos", "python3"),
        (f"{PYTHON} -matmos", "atmos", "python3"),
        (f"{PYTHON} -m mpi4py -rc a=1 atmos.py", "atmos.py", "python3"),
        (f"{PYTHON} -uc pass x.py", "python3", "python3"),
        (f"{PYTHON} - x.py", "python3", "python3"),
        ("bash -eo pipefail job.sh", "job.sh", "bash"),
        ("./job.sh", "job.sh", "bash"),
        ("./by-env", "by-env", "sh"),
        ("sh -ec : x.sh", "sh", "sh"),
        ("perl -we 1 x.pl", "perl", "perl"),
        ("perl -Mstrict atmos.py", "atmos.py", "perl"),
        ("./julia_set 100", "julia_set", "julia_set"),
    ],
)
def test_names_of_a_command(site, line, program, executable):
    for name in ("a b/ocean.py", "atmos.py", "mpi4py.py"):
        site.write(name)
    site.script("job.sh", ":")
    site.script("by-env", "#!/usr/bin/env sh")
    (site.folder / "prog1").rename(site.folder / "julia_set")
    site.run(f"trace {line}")
    assert site.trace.report().rows(NAMES) == [(program, executable, executable)]


def test_two_scripts_of_a_coupled_job_are_two_programs(slurm):
    for name in ("ocean.py", "atmos.py"):
        slurm.write(name)
    slurm.write("file.conf", f"0-1 {PYTHON} ocean.py", f"2 {PYTHON} atmos.py")
    slurm.run("trace srun --multi-prog file.conf")
    query = "SELECT rank, program, executable FROM processes ORDER BY rank"
    assert slurm.trace.report().rows(query) == [
        (0, "ocean.py", "python3"),
        (1, "ocean.py", "python3"),
        (2, "atmos.py", "python3"),
    ]
    for glob, ranks in ("ocean.py", "01"), ("python3", "012"):
        words = ["stats", "report1", "--report", "ranks", "--format", "csv", "--program", glob]
        rows = slurm.trace(*words).stdout.splitlines()[1:]
        assert "".join(row.split(",")[1] for row in rows) == ranks


@pytest.mark.parametrize(
    "stored, command, program, executable",
    [
        ("python3", "/usr/bin/python3 -u run/ocean.py 10", "ocean.py", "python3"),
        ("python3", "python3 -m atmos 10", "atmos", "python3"),
        ("job.sh", "/bin/bash ./job.sh 10", "job.sh", "bash"),
        ("python3", "python3 my runs/ocean.py", "python3", "python3"),
        ("python3", "python3 -c import ocean.py", "python3", "python3"),
    ],
)
def test_report_of_the_first_release_is_corrected(site, stored, command, program, executable):
    site.run("trace ./prog1")
    path = site.trace.report().path
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE _processes SET program = ?, command = ?", (stored, command))
        db.execute("DROP TABLE _executables")
    before = path.read_bytes()
    assert ask(site, NAMES) == [(program, executable, executable)]
    assert path.read_bytes() == before
