"""Which programs and ranks of a job on the cluster are traced, and how its steps are kept."""

import pytest
from launcher.launch_site import traced

PROG3 = [(0, 1, "prog3"), (0, 4, "prog3")]


@pytest.fixture
def job(slurm):
    slurm.write(
        "file.conf",
        "0   ./gpu_round_robin.sh ./prog1",
        "2-3 ./gpu_round_robin.sh ./prog2",
        "1,4 ./gpu_round_robin.sh ./prog3",
    )
    return "srun -N3 -n5 --multi-prog file.conf"


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--select prog3", PROG3),
        ("--select '*3:nvtx' --select prog1", [(0, 0, "prog1"), *PROG3]),
        ("--ranks 0,3-4", [(0, 0, "prog1"), (0, 3, "prog2"), (0, 4, "prog3")]),
        ("--ranks 2-4 --select prog3", [(0, 4, "prog3")]),
    ],
)
def test_choice_of_programs_and_ranks(slurm, job, options, expected):
    slurm.compare(job, options)
    assert slurm.traced() == expected


def test_selection_through_a_wrapper_that_stays_and_clears_the_environment(slurm, job):
    slurm.script("gpu_round_robin.sh", 'env -i SLURM_PROCID="$SLURM_PROCID" "$@"', "exit $?")
    slurm.compare(job, "--select prog3")
    assert slurm.traced() == PROG3


def test_unselected_programs_leave_nothing(slurm, job):
    slurm.run(f"trace --select prog3 {job}")
    assert slurm.trace.report().column("SELECT DISTINCT program FROM processes") == ["prog3"]
    files = sorted(path.name for path in (slurm.folder / "report1.ranks").glob("*rank-*"))
    assert files == ["rank-1.sqlite", "rank-4.sqlite"]


@pytest.mark.parametrize("others", ["", "--select prog1"])
def test_pattern_that_matches_nothing_is_reported_with_the_names_seen(slurm, job, others):
    result = slurm.compare(job, f"--select prog4 {others}")
    [line] = [line for line in result.stderr.splitlines() if "prog4" in line]
    assert "prog2" in line and "prog3" in line


@pytest.mark.parametrize(
    "command",
    ["trace -o r ./gpu_round_robin.sh ./prog3", "./gpu_round_robin.sh trace -o r ./prog3"],
)
def test_trace_on_one_line_of_the_file(slurm, command):
    slurm.write("file.conf", "0,2-3 ./prog1", f"1,4 {command}")
    assert len(slurm.run("srun -N3 --multi-prog file.conf").stdout.splitlines()) == 5
    assert traced(slurm.trace.merged("r")) == PROG3


def test_inner_trace_decides_for_its_task_and_joins_the_outer_run(slurm):
    slurm.write("file.conf", "0 ./prog1", "2-3 ./prog2", "1,4 trace ./prog3")
    slurm.run("trace --select prog1 srun -N3 --multi-prog file.conf")
    assert slurm.traced() == [(0, 0, "prog1"), *PROG3]


@pytest.mark.parametrize("name", ["'r_%q{SLURM_PROCID}'", "r_%q{SLURM_PROCID}", "r_%t"])
def test_names_per_rank_are_merged_later(slurm, name):
    slurm.write("file.conf", "0,2-3 ./prog1", f"1,4 trace -o {name} ./prog3")
    slurm.run("srun -N3 --multi-prog file.conf")
    assert traced(slurm.trace.merged("r_4")) == [(0, 4, "prog3")]
    slurm.trace("merge", "r_1", "r_4", "-o", "all")
    assert slurm.traced("all") == PROG3


def test_steps_stay_apart_also_when_nested_or_at_once(slurm):
    slurm.script("inner.sh", "exec /usr/bin/srun -n2 ./prog2")
    slurm.script(
        "job.sh",
        "srun -n1 ./prog1",
        "sh -c ./inner.sh",
        "srun --overlap -n2 ./prog3 & srun --overlap -n2 ./prog3 & wait",
    )
    slurm.run("sbatch --wait -n4 --wrap 'trace ./job.sh'")
    later = [(step, rank, "prog3") for step in (2, 3) for rank in (0, 1)]
    assert slurm.traced() == [(0, 0, "prog1"), (1, 0, "prog2"), (1, 1, "prog2"), *later]


def test_launcher_inside_a_task(slurm):
    slurm.script("task.sh", "./prog1", "srun --overlap -n2 ./prog2")
    slurm.run("salloc -N1 -n2 trace --select 'prog?' srun -n1 ./task.sh")
    assert slurm.traced() == [(0, 0, "prog1"), (1, 0, "prog2"), (1, 1, "prog2")]


def test_steps_without_an_outer_trace_are_not_mixed(slurm):
    slurm.script("job.sh", "srun -n2 trace ./prog1", "srun -n1 trace ./prog2")
    slurm.run("sbatch --wait -n2 job.sh")
    assert traced(slurm.trace.merged("report1")) == [(0, 0, "prog1"), (0, 1, "prog1")]
    assert traced(slurm.trace.merged("report2")) == [(0, 0, "prog2")]


def test_batch_script_is_no_task(slurm):
    slurm.script("job.sh", "trace ./prog1", "trace ./prog2")
    slurm.run("sbatch --wait -n2 job.sh")
    assert slurm.traced("report1") == [(0, 0, "prog1")]
    assert slurm.traced("report2") == [(0, 0, "prog2")]


def test_trace_before_sbatch_says_where_it_belongs(slurm):
    result = slurm.run("trace sbatch --wait -o job.out --wrap 'srun ./prog1'")
    assert "in the job's script" in result.stderr
    assert "prog1" in (slurm.folder / "job.out").read_text()
