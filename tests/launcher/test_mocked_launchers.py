"""Launchers that cannot be installed here, and unknown ones: see mock_launcher.py."""

import re

import pytest
from harness import wait_until
from launcher.launch_site import ranks_of, real

ONE_AND_TWO = [(0, 0, "prog1"), (0, 1, "prog2"), (0, 2, "prog2")]

# What an unknown launcher may tell each of 4 tasks.
VARIABLES = {
    "pmi": "PMI_RANK=%r PMI_SIZE=4",
    "pmix": "PMIX_RANK=%r PMIX_NAMESPACE=job OMPI_COMM_WORLD_SIZE=4",
    "pals": "PALS_RANKID=%r PALS_APID=job PMI_SIZE=4",
    "flux": "FLUX_TASK_RANK=%r FLUX_JOB_ID=job FLUX_JOB_SIZE=4",
    "pytorch": "RANK=%r LOCAL_RANK=%r WORLD_SIZE=4",
}


@pytest.fixture
def pals(site, workloads):
    for name in ("mpiexec", "aprun"):
        site.mock(workloads, f"opt/cray/pals/1.8/bin/{name}")
    return site


@pytest.mark.parametrize(
    "line",
    [
        "mpiexec -ppn 4 --depth=8 --env A=1 -n 1 --envall ./prog1 a : -n 2 ./prog2",
        "mpiexec --cpu-bind depth -n1 ./prog1 a : -n 2 ./prog2",
        "aprun -q -N2 -cc depth -e A=1 -n 1 ./prog1 a : -n 2 ./prog2",
    ],
)
def test_trace_before_pals(pals, line):
    assert pals.run(f"trace {line}").stdout.count("prog1\t[a]") == 1
    assert pals.traced() == ONE_AND_TWO and not pals.warnings()


@pytest.mark.parametrize("launcher", ["mpiexec", "mpiexec --no-transfer", "aprun"])
def test_trace_inside_pals_even_where_it_is_copied(pals, launcher):
    pals.run(f"{launcher} -n 1 trace ./prog1 : -n 2 trace ./prog2")
    assert pals.traced() == ONE_AND_TWO


def test_copying_that_the_user_asks_for_is_left_alone(pals):
    result = pals.run("trace mpiexec --transfer -n 2 ./prog1")
    assert len(result.stdout.splitlines()) == 2 and "would copy `trace`" in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        "trace flux run -N1 -xl -o cpu-affinity=off --env=A=1 -n3 ./prog1 : a",
        "trace flux --parent run -n 3 -- ./prog1 : a",
        "trace flux start flux run -n 3 ./prog1 : a",
    ],
)
def test_trace_before_flux(site, workloads, line):
    site.mock(workloads, "bin/flux")
    assert site.run(line).stdout.count("[:]\t[a]\tMARK=prog1") == 3
    assert site.traced() == ranks_of("prog1", 3) and not site.warnings()


def test_trace_inside_flux(site, workloads):
    site.mock(workloads, "bin/flux")
    for name in ("report1", "report2"):
        site.run("flux run -n 3 trace ./prog1")
        assert site.traced(name) == ranks_of("prog1", 3)


def test_trace_before_flux_submit_says_where_it_belongs(site, workloads):
    site.mock(workloads, "bin/flux")
    assert "just before the program" in site.run("trace flux submit -n 1 ./prog1").stderr


@pytest.mark.parametrize("line", ["trace flux run -n 2 ./prog1", "flux run -n 2 trace ./prog1"])
def test_real_flux(site, line):
    site.environment["PATH"] += ":" + real("flux").rpartition("/")[0]
    site.run(f"flux start --test-size=2 {line}")
    assert site.traced() == ranks_of("prog1", 2)


@pytest.fixture
def unknown(site, workloads):
    site.mock(workloads, "bin/siterun")
    return site


@pytest.mark.parametrize("kind", VARIABLES)
def test_tasks_of_an_unknown_launcher_get_their_ranks(unknown, kind):
    unknown.compare("siterun -n 4 ./prog1 'a b'", env={"MOCK_VARIABLES": VARIABLES[kind]})
    assert unknown.traced() == ranks_of("prog1", 4) and not unknown.warnings()


@pytest.mark.parametrize("kind", VARIABLES)
def test_ranks_out_of_reach_are_a_warning_with_a_line_that_works(unknown, kind):
    env = {"MOCK_VARIABLES": VARIABLES[kind]}
    said = unknown.run("trace -t mpi,nvtx siterun -n 4 ./prog1 'a b'", {**env, "MOCK_LOCAL": "2"})
    line = re.search(r"warning: .* lacks ranks 2-3: .* the program: (.*)", said.stderr)[1]
    assert line.endswith("siterun -n 4 trace -t mpi,nvtx ./prog1 'a b'")
    unknown.run(line, env)
    assert unknown.traced("report2") == ranks_of("prog1", 4)


@pytest.mark.parametrize(
    "env, warning",
    [
        ({"MOCK_VARIABLES": "PALS_RANKID=%r PALS_APID=job"}, "may lack ranks"),
        ({}, "no rank of step 0 was seen"),
    ],
)
def test_launcher_that_tells_too_little_is_a_warning(unknown, env, warning):
    unknown.run("trace siterun -n 2 ./prog1", env)
    [message] = unknown.warnings()
    assert warning in message and message.endswith("siterun -n 2 trace ./prog1")


@pytest.mark.parametrize("option", ["--ranks 0-1", "--select prog1"])
def test_ranks_that_the_user_chose_are_no_warning(unknown, option):
    env = {"MOCK_VARIABLES": VARIABLES["pmi"], "MOCK_LOCAL": "2"}
    assert "warning" not in unknown.run(f"trace {option} siterun -n 4 ./prog1", env).stderr
    assert unknown.traced() == ranks_of("prog1", 2)


def test_trace_inside_notes_the_ranks_that_it_lacks(unknown):
    env = {"MOCK_VARIABLES": VARIABLES["flux"], "MOCK_LOCAL": "1"}
    assert "lacks ranks 1-3" in unknown.run("siterun -n 4 trace ./prog1", env).stderr


def test_launches_from_a_shell_loop_are_steps(site):
    loop = "for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 ./prog1 & done; wait"
    site.script("job.sh", loop, loop)
    site.compare("./job.sh")
    assert site.traced() == ranks_of("prog1", 2) + ranks_of("prog1", 2, step=1)


def test_task_that_cannot_start_fails_as_it_does_untraced(site):
    code = "import os\ntry: os.execve('./none', ['none'], {'PMI_RANK': '1', 'PMI_SIZE': '2'})\n"
    site.write("starter.py", code + "except OSError as error: print(error.errno)")
    site.compare("/usr/bin/python3 starter.py")


def test_helper_of_a_program_that_gave_itself_a_rank_is_no_task(site):
    site.write(
        "worker.py",
        "import os, subprocess, threading",
        "threading.Thread(target=threading.Event().wait, daemon=True).start()",
        "os.environ.update(RANK='1', LOCAL_RANK='1', WORLD_SIZE='2')",
        "subprocess.run(['./prog1'])",
    )
    site.compare("/usr/bin/python3 worker.py")
    assert site.traced() == [(0, 0, "prog1")] and not site.warnings()


def test_rank_that_a_task_copies_into_another_variable_is_no_step(slurm):
    slurm.script("task.sh", "export RANK=$SLURM_PROCID LOCAL_RANK=0 WORLD_SIZE=2", "./prog1")
    slurm.compare("srun -n2 ./task.sh")
    assert slurm.traced() == ranks_of("prog1", 2)


def test_step_that_outlives_srun_is_a_warning_and_can_be_merged_later(site):
    site.write(
        "later.c",
        "#include <stdlib.h>",
        "#include <unistd.h>",
        "int main(int argc, char **argv) {",
        "    if (fork()) return 0;",
        "    for (int file = 0; file < 3; file++) close(file);",
        '    for (int tries = 0; access("go", F_OK) && tries < 6000; tries++) usleep(10000);',
        '    putenv("SLURM_STEP_ID=0"); putenv("SLURM_PROCID=0");',
        "    return execv(argv[2], argv + 2);",
        "}",
    )
    site.run("cc later.c -o srun")
    said = site.run("trace ./srun --async ./prog1", {"SLURM_JOB_ID": "1"}).stderr
    (site.folder / "go").touch()
    assert "returned before its tasks had ended; run `trace merge`" in said
    wait_until((site.folder / "report1.ranks/rank-0.sqlite").exists)
    site.trace.merged()
    assert site.traced() == [(0, 0, "prog1")] and not site.warnings()
