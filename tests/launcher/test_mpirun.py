"""Open MPI's mpirun and MPICH's mpiexec: traced tasks start just as plain ones do.

TRACE_OPEN_MPI and TRACE_HYDRA name other releases of the launchers than Debian's.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import need
from launcher.launch_site import real

ONE_AND_TWO = [(0, 0, "prog1"), (0, 1, "prog2"), (0, 2, "prog2")]


@pytest.fixture
def mpirun():
    return need(os.environ.get("TRACE_OPEN_MPI", "mpirun.openmpi")) + " --oversubscribe"


@pytest.fixture
def hydra():
    return need(os.environ.get("TRACE_HYDRA", "mpiexec.mpich"))


@pytest.fixture(params=["mpirun", "hydra"])
def launcher(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def file_option(launcher):
    return "--app" if "--oversubscribe" in launcher else "-configfile"


@pytest.mark.parametrize(
    "words",
    [
        "-np 1 ./prog1 -np 7 'a b' : -n 2 ./prog2",
        "--mca btl self -x MARK=1 -c 1 --bind-to none prog1 : --np 2 -x MARK=2 -- ./prog2 b",
        "-n 1 ./gpu_round_robin.sh ./prog1 : -wdir / -n 2 {folder}/prog2",
    ],
)
def test_open_mpi_sections(site, mpirun, words):
    line = f"{mpirun} {words.format(folder=site.folder)}"
    site.compare(line)
    assert site.traced() == ONE_AND_TWO


@pytest.mark.parametrize(
    "words",
    [
        "-np 1 ./prog1 -np 7 'a b' : -n 2 ./prog2",
        "-genv A 1 -genv B=2 --NP=1 -env MARK=1 ./prog1 : -env MARK 2 -envnone -n 2 ./prog2 b",
        "-pmi-port -n 1 ./gpu_round_robin.sh ./prog1 : -wdir / -n 2 {folder}/prog2",
    ],
)
def test_hydra_sections(site, hydra, words):
    site.compare(f"{hydra} {words.format(folder=site.folder)}")
    assert site.traced() == ONE_AND_TWO


@pytest.mark.parametrize("name", ["report", "a b#c"])
def test_file_of_sections(site, launcher, file_option, name):
    """Such a file cannot spell the second name, so its lines move to the command line."""
    conf = site.write("apps", "-n 1 ./prog1 'a  b'", "-n 2 ./gpu_round_robin.sh ./prog2")
    before = conf.read_bytes()
    site.compare(f"{launcher} {file_option} apps", f"-o '{name}'")
    assert site.traced(name) == ONE_AND_TWO
    assert conf.read_bytes() == before


def test_comments_in_hydras_file(site, hydra):
    site.write("apps", "# first", "", "-l -n 1 ./prog1 a#b", "\t-l -n 2\t./prog2 # last\r")
    site.compare(f"{hydra} -configfile apps")
    assert site.traced() == ONE_AND_TWO


def test_comments_in_open_mpis_file(site):
    site.write("apps", "# first", "", "-n 1 ./prog1 a#b", "-n 2 ./prog2 // last")
    site.compare(f"{need('orterun')} --app apps")
    assert site.traced() == ONE_AND_TWO


def test_file_in_a_pipe_is_left_to_the_launcher(site, hydra):
    site.script("job.sh", f"{hydra} -configfile <(echo '-n 1 ./prog1')")
    assert "not a plain file" in site.compare("./job.sh").stderr


def test_open_mpis_own_search_path(site):
    (site.folder / "other").mkdir()
    shutil.copy(site.folder / "prog1", site.folder / "other")
    assert "/other/prog1" in site.compare(f"{need('orterun')} -qn 1 --path other prog1").stdout
    assert site.traced() == [(0, 0, "prog1")]


def test_open_mpi_describes_the_program_and_not_the_wrapper(site, mpirun):
    site.compare(f"{mpirun} -n 1 printenv OMPI_COMMAND OMPI_ARGV")


def test_every_option_in_open_mpis_help_is_known(site):
    orterun = need("orterun")
    text = site.run(f"{orterun} --help all").stdout
    options = re.findall(r"^ {0,3}(-[-\w|]+)((?: <arg\d>)*)", text, re.M)
    assert len(options) > 80
    for names, values in options:
        for name in names.split("|"):
            words = [name, *["word"] * values.count("<"), "./prog1"]
            result = site.trace("--dry-run", orterun, *words, status=None)
            assert "is unknown" not in result.stderr and " word " not in result.stdout, name


def test_ranks_with_trace_after_the_launcher(site, launcher):
    """Each launch finds its own run, with no outer `trace`."""
    for _ in range(2):
        site.run(f"{launcher} -n 1 trace ./prog1 : -n 2 trace ./prog2")
    for name in ("report1", "report2"):
        site.trace.merged(name)
        assert site.traced(name) == ONE_AND_TWO


@pytest.mark.parametrize("line", ["trace {} -n 4 ./prog1", "{} -n 4 trace ./prog1"])
def test_ranks_across_the_nodes_of_an_allocation(slurm, launcher, line):
    """The launcher's own srun is no step, and its variables do not give the ranks."""
    slurm.run("salloc -N2 --ntasks-per-node=2 " + line.format(launcher))
    report = slurm.trace.merged()
    assert slurm.traced() == [(0, rank, "prog1") for rank in range(4)]
    assert report.value("SELECT count(DISTINCT host) FROM processes WHERE program = 'prog1'") == 2


def test_program_in_the_working_folder_keeps_its_argv0(site, mpirun):
    shutil.copy("/bin/cat", site.folder / "own-cat")
    site.compare(f"{mpirun} -n 1 own-cat /proc/self/cmdline")


@pytest.fixture
def prrte(site):
    """The folder of PRRTE's commands, and of the mpirun of Open MPI 5."""
    site.environment |= {"PRTE_ALLOW_RUN_AS_ROOT": "1", "PRTE_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return Path(real("prun")).parent


@pytest.mark.parametrize("line", ["mpirun --display-topo {host}", "prterun"])
def test_prrte_as_open_mpi_5_and_as_itself(site, prrte, line):
    line = f"{prrte}/{line.format(host=os.uname().nodename)} --map-by :OVERSUBSCRIBE"
    site.run(f"trace {line} -n 1 ./prog1 : -n 2 ./prog2")
    assert site.traced() == ONE_AND_TWO


def test_prun_with_trace_before_and_inside(site, prrte):
    prun = f"{prrte}/prun --dvm-uri file:uri --map-by :OVERSUBSCRIBE"
    site.script(
        "job.sh",
        f"{prrte}/prte --report-uri uri >daemon.log &",
        f"trap '{prrte}/pterm --dvm-uri file:uri; wait' EXIT",
        "until grep -q ready daemon.log; do kill -0 $! || exit; sleep 0.05; done",
        f"trace -o before {prun} -n 1 prog1 : -n 2 ./prog2",
        f"{prun} -n 1 trace -o inside ./prog1 : -n 2 trace -o inside ./prog2",
    )
    site.run("./job.sh")
    assert site.traced("before") == site.traced("inside") == ONE_AND_TWO


@pytest.mark.parametrize("before, inside", [("trace", ""), ("", "trace")])
def test_intel_mpi(site, before, inside):
    folder = Path(real("impi_info")).parent
    site.environment["PATH"] = f"{folder}:{site.environment['PATH']}"
    sections = f"-n 1 -print-rank-map {inside} ./prog1 : -n 2 {inside} ./prog2"
    site.run(f"{before} mpirun -s all -gwdir {site.folder} {sections}")
    assert site.traced() == ONE_AND_TWO
