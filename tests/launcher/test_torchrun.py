"""torchrun's workers are ranks, and its restarts steps. PyTorch is large, so each test runs with a
mock, and also with the real torchrun where there is one."""

import re

import pytest
from launcher.launch_site import ranks_of, real

PYTHON = "/usr/bin/python3"
# On each node of a Slurm step. The real one meets the others at node1.
ON_TWO_NODES = "--nnodes 2 --node-rank $SLURM_PROCID --nproc-per-node 2"


@pytest.fixture(params=["mock", "real"])
def install(request, workloads):
    def install_in(site):
        if request.param == "mock":
            site.mock(workloads, "bin/torchrun")
        else:
            site.environment["PATH"] += ":" + real("torchrun").rpartition("/")[0]
            site.environment |= {"PET_MASTER_ADDR": "node1"} if site.cluster else {}
        site.write("train.py", "import os", "os.execv('./prog1', ['prog1'])")

    return install_in


@pytest.mark.parametrize(
    "line",
    [
        "trace torchrun --nproc-per-node 2 train.py",
        "trace torchrun --nproc-per-node 2 --no-python trace ./prog1",
        f"torchrun --nproc-per-node 2 --no-python trace {PYTHON} train.py",
    ],
)
def test_workers_are_the_ranks_of_one_report(site, install, line):
    install(site)
    site.run(line)
    assert site.traced() == ranks_of("prog1", 2) and not site.warnings()


def test_torchrun_as_a_module(site):
    python = real("torchrun").replace("/bin/torchrun", "/bin/python3")
    site.run(f"trace {python} -m torch.distributed.run --nproc-per-node 2 --no-python ./prog1")
    assert site.traced() == ranks_of("prog1", 2)


@pytest.mark.parametrize("line", ["trace torchrun {} ./fail.sh", "torchrun {} trace ./fail.sh"])
def test_restarts_are_steps(site, install, line):
    install(site)
    site.script(
        "fail.sh",
        "./prog1 && touch ran-$RANK",
        "test $TORCHELASTIC_RESTART_COUNT = 1 && exit",
        "until test -e ran-0 -a -e ran-1; do sleep 0.02; done; exit 1",
    )
    site.run(line.format("--nproc-per-node 2 --max-restarts 1 --no-python"))
    assert site.traced() == ranks_of("prog1", 2) + ranks_of("prog1", 2, step=1)


@pytest.mark.parametrize(
    "outer, inner, step",
    [
        ("trace srun", "torchrun {} train.py", 1),
        ("srun", "trace torchrun {} train.py", 1),
        ("srun", f"torchrun {{}} --no-python trace {PYTHON} train.py", 0),
    ],
)
def test_two_nodes_give_one_report(slurm, install, outer, inner, step):
    install(slurm)
    slurm.script("node.sh", "exec " + inner.format(ON_TWO_NODES))
    slurm.run(f"{outer} -w node1,node2 -N2 -n2 ./node.sh")
    assert slurm.traced() == ranks_of("prog1", 4, step) and not slurm.warnings()
    hosts = "SELECT host FROM processes WHERE program = 'prog1' ORDER BY rank"
    assert slurm.trace.report().column(hosts) == ["node1", "node1", "node2", "node2"]


def test_ranks_option_counts_the_workers(slurm, workloads):
    slurm.mock(workloads, "bin/torchrun")
    slurm.script("node.sh", f"exec torchrun {ON_TWO_NODES} --no-python ./prog1")
    slurm.run("trace --ranks 0,3 srun -N2 -n2 ./node.sh")
    assert slurm.traced() == [(1, 0, "prog1"), (1, 3, "prog1")] and not slurm.warnings()


@pytest.mark.parametrize("overwrite", [False, True])
def test_agents_started_by_hand_are_told_the_line_that_joins_them(site, workloads, overwrite):
    """Every such launch has the same variables, and must still be a run of its own."""
    site.mock(workloads, "bin/torchrun")
    site.write("train.py", "import os, sys", "os.execv(sys.argv[1], ['program'])")
    agent = "torchrun --nnodes 2 --node-rank 0 --nproc-per-node 2"
    said = site.run(f"trace {'-f' * overwrite} -o r {agent} train.py ./prog1").stderr
    line = re.search(r"warning: .* lacks ranks 2-3: .* the program: (.*)", said)[1]
    for number, program in enumerate(["prog2", "prog3", "prog1"], 2):
        own = line.replace("./prog1", f"./{program}")
        site.script("job.sh", own + " &", own.replace("rank 0", "rank 1"), "wait")
        site.run("./job.sh")
        assert site.traced("r" if overwrite else f"r-{number}") == ranks_of(program, 4)


def test_run_path_is_a_warning(site, workloads):
    site.mock(workloads, "bin/torchrun")
    site.write("train.py")
    said = site.run("trace torchrun --nproc-per-node 1 --run-path train.py").stderr
    assert "warning: rank 0: with --run-path" in said
