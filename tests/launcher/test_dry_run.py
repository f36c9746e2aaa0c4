"""--dry-run shows the choice, and starts nothing."""

import re

import pytest
from harness import need
from launcher.launch_site import WEATHER_LINES


@pytest.fixture(autouse=True)
def srun(site):
    """Only its name counts. Were it run, it would leave a file."""
    site.script("bin/srun", "touch ran")
    site.environment["PATH"] = f"{site.folder}/bin:{site.environment['PATH']}"
    site.write("file.conf", *WEATHER_LINES)
    yield
    assert not list(site.folder.glob("ran")) + list(site.folder.glob("report*"))


def rows(site, line, **options):
    lines = site.run(f"trace --dry-run {line}", **options).stdout.splitlines()
    return [tuple(re.split(r"\s\s+", line)) for line in lines if not line.startswith("RANKS")]


def test_multi_prog_file(site):
    assert rows(site, "--select prog3:mpi --ranks 0-20 srun --multi-prog file.conf") == [
        ("0", "prog1", "not traced (--select)"),
        ("2-9,11-19,21-29,32-39", "prog2", "not traced (--select)"),
        ("1,10,20", "prog3", "mpi (if gpu_round_robin.sh runs it)"),
        ("30-31", "prog3", "not traced (--ranks)"),
    ]


def test_rest_of_the_ranks(site):
    site.write("file.conf", "1 ./prog1", "* python3 model.py")
    line = "--select '*.py:nvtx' srun --multi-prog file.conf"
    assert rows(site, line)[1] == ("the rest", "model.py", "nvtx")
    assert rows(site, line, env={"SLURM_NTASKS": "4"})[1] == ("0,2-3", "model.py", "nvtx")


@pytest.mark.parametrize("launcher", ["mpirun.openmpi", "mpiexec.mpich"])
def test_sections(site, launcher):
    assert rows(site, f"-t mpi {need(launcher)} -n 2 ./prog1 : -np 3 ./prog2 : ./prog3") == [
        ("0-1", "prog1", "mpi"),
        ("2-4", "prog2", "mpi"),
        ("from 5", "prog3", "mpi"),
    ]


def test_pattern_that_matches_nothing(site):
    [*_, (last,)] = rows(site, "--select prog4 srun --multi-prog file.conf")
    assert last.endswith(
        "prog4 matches none of the names seen: gpu_round_robin.sh, prog1, prog2, prog3"
    )


def test_launchers_in_scripts(site):
    site.script("inner.sh", "./job.sh", 'srun -n "$COUNT" \\', "  ./prog3 >log 2>&1 # last")
    site.script("job.sh", "./inner.sh", "srun -n $(touch ran) ./prog1", 'srun "$@"')
    shown = rows(site, "--select prog3:mpi ./job.sh", env={"COUNT": "4"})
    assert shown[shown.index(("The launcher at ./inner.sh:3:",)) + 1] == ("0-3", "prog3", "mpi")
    assert shown.count(("Its words are known only when the script runs.",)) == 2


@pytest.mark.parametrize(
    "options", ["--site=a -n2", "--site -n2", "--site 5 -n2", "-n2 --site --", "-n2 --site=a"]
)
def test_unknown_option_is_passed_where_the_program_is_certain(site, options):
    assert rows(site, f"-t mpi srun {options} ./prog1 ./prog2") == [("0-1", "prog1", "mpi")]


@pytest.mark.parametrize("option", ["--site", "-Y", "--container-image=x", "--bc=x --bcast"])
def test_line_that_cannot_be_wrapped_is_explained(site, option):
    result = site.run(f"trace --dry-run srun {option} ./prog1 ./prog2", status=2)
    assert "would run untraced" in result.stderr


@pytest.mark.parametrize(
    "launcher, options",
    [
        ("srun", "--async"),
        ("srun", "--wait-for-children"),
        ("srun", "--consolidate-segments --spread-segments"),
        ("srun", "--ignore-signals TERM"),
        ("srun", "--resources a:1"),
        ("srun", "--mem-update a"),
        ("prun", "--mapby node"),
        ("prun", "--rankby slot"),
        ("prun", "--bindto core"),
        ("prun", "--rtos timeout=5"),
        ("prun", "--dvm-uri file:uri"),
        ("prun", "--system-server-only"),
        ("prterun", "--display-topo"),
        ("prterun", "--personality ompi --display-topo node1"),
        ("mpiexec.hydra", "-print-rank-map"),
        ("mpiexec.hydra", "-hosts-group node[1-2]"),
        ("mpiexec.hydra", "-gwdir there"),
        ("mpiexec.hydra", "-s all"),
    ],
)
def test_options_of_newer_releases(site, launcher, options):
    site.script(f"bin/{launcher}", "touch ran")
    assert rows(site, f"-t mpi {launcher} -n 2 {options} ./prog1") == [("0-1", "prog1", "mpi")]


@pytest.mark.parametrize("option", ["--environment=edf", "--environment edf", "--image=x"])
def test_line_that_starts_a_container_is_not_wrapped(site, option):
    said = site.run(f"trace --dry-run srun {option} ./prog1", status=2).stderr
    assert "mount it in the container" in said
