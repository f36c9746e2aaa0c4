"""Clocks on the three-node cluster, whose wall clocks and rates the tests make wrong as well."""

import contextlib
import shlex
import socket
import sys

import pytest
from clock.truth import DRIFT_AND_STEPS, MS, US, WRONG_WALLS, environment, judge
from harness import MPI_FAMILIES, ROOT, finish, need, wait_until

VISITOR = [sys.executable, ROOT / "tests/workloads/clock/visitor.py"]


def spread(nodes, tasks_on_each):
    return ["srun", f"-N{nodes}", f"--ntasks-per-node={tasks_on_each}"]


EACH_NODE = spread(3, 1)
# Even the reference's events pass from ticks to host time.
CONVERSION_NS = 500

# All nodes share one cycle counter. So node2 is told that it has none, and counts in host time.
HIDE_COUNTER = """
    sources=/sys/devices/system/clocksource/clocksource0/available_clocksource
    test "$(hostname)" != node2 || mount --bind /dev/null $sources || exit
"""
AWAIT_GO = 'until test "$SLURM_PROCID" = 0 -o -e go; do sleep 0.02; done'


class Job:
    """Runs `trace` and the ticker on the cluster, under wrong clocks."""

    def __init__(self, cluster, trace, workloads):
        self.cluster = cluster
        self.trace = trace
        self.workloads = workloads
        self.faults = WRONG_WALLS

    def ticker(self, *flags):
        compiler = MPI_FAMILIES["openmpi"][0] if flags else "cc"
        return self.workloads.build("clock/ticker.c", *flags, compiler=compiler)

    def task(self, *words, first=":"):
        """A task's command: some shell, and then `trace` with these words."""
        traced = f"exec {shlex.quote(str(self.trace.path))} -o run {' '.join(map(str, words))}"
        return ["unshare", "--mount", "sh", "-c", f"{HIDE_COUNTER}\n{first}\n{traced}"]

    def start(self, *command):
        library = self.workloads.build("clock/wrong_clocks.c", "-shared", "-fPIC", "-ldl")
        env = environment(library, self.faults)
        return self.cluster.start(command, self.trace.folder, env=env)

    def run(self, *command):
        return finish(self.start(*command))

    def on_login(self, *command):
        return self.cluster.run(command, self.trace.folder)

    def await_reference(self):
        wait_until(self.address_files)

    def address_files(self):
        return list(self.trace.folder.glob(".trace-clocks-*/clock-*"))

    def go(self):
        (self.trace.folder / "go").touch()

    def report(self):
        return self.trace.merged("run")

    def honest_clocks(self):
        """The clocks of the hosts that ticked, which must all be within their bounds."""
        clocks = [clock for clock in judge(self.report(), self.faults) if clock.ticks]
        for clock in clocks:
            print(clock)
            assert clock.error_ns is not None, clocks
            assert clock.true_error_ns <= (clock.error_ns or CONVERSION_NS), clocks
        return clocks

    def assert_in_order(self):
        report = self.report()
        assert report.value("SELECT count(*) FROM messages WHERE recv_end >= send_start") > 0
        assert report.value("SELECT count(*) FROM messages WHERE recv_end < send_start") == 0
        assert not report.rows("SELECT * FROM diagnostics WHERE severity != 'info'")


@pytest.fixture
def job(cluster, trace, workloads):
    job = Job(cluster, trace, workloads)
    yield job
    job.go()


@contextlib.contextmanager
def udp_blocked(job, srun):
    """These nodes of the cluster discard every datagram that they send."""
    rule = ["ipproto", socket.IPPROTO_UDP, "blackhole"]
    job.on_login(*srun, need("ip"), "rule", "add", *rule)
    try:
        yield
    finally:
        job.on_login(*srun, need("ip"), "rule", "del", *rule)


def methods(clocks):
    """Messages may or may not improve on probes."""
    return sorted(clock.method.removesuffix("+messages") for clock in clocks)


@pytest.mark.parametrize("faults", [WRONG_WALLS, DRIFT_AND_STEPS], ids=["walls", "drift-and-steps"])
def test_probes_find_the_true_time_with_no_outer_trace(job, faults):
    job.faults = faults
    job.run(*spread(3, 2), *job.task(job.ticker(), 1500))
    clocks = job.honest_clocks()
    assert methods(clocks) == ["probes", "probes", "reference"]
    assert [clock.ticks for clock in clocks] == [600] * 3
    assert max(clock.error_ns for clock in clocks) < MS
    assert max(clock.true_error_ns for clock in clocks) <= 2 * US
    drifts = [clock.drift_ppm - faults[clock.host].drift_ppm for clock in clocks]
    assert max(drifts) - min(drifts) < 20
    assert not job.address_files()


def test_only_some_ranks_are_traced(job):
    outer = [job.trace.path, "-o", "run", "--ranks", "1,5"]
    job.run(*outer, *spread(3, 2), job.ticker(), 700)
    clocks = job.honest_clocks()
    assert [clock.host for clock in clocks] == ["node1", "node3"]
    assert set(methods(clocks)) <= {"probes", "reference"}


@pytest.mark.parametrize("choice", [[], ["--select", "ticker"]], ids=["all", "selected"])
def test_steps_that_never_meet_share_a_timeline(job, choice):
    job.faults = DRIFT_AND_STEPS
    steps = f"for node in node1 node2 node3; do srun -w $node -n1 {job.ticker()} 300; done"
    job.run(job.trace.path, "-o", "run", *choice, "sh", "-c", steps)
    assert len(job.honest_clocks()) == 3


def test_ranks_with_their_own_output_names_meet(job):
    job.run(*EACH_NODE, *job.task("-o", "'r_%q{SLURM_PROCID}'", job.ticker(), 700))
    job.trace("merge", "r_0", "r_1", "r_2", "-o", "all")
    clocks = judge(job.trace.report("all"), job.faults)
    assert methods(clocks) == ["probes", "probes", "reference"]
    assert all(clock.true_error_ns <= (clock.error_ns or CONVERSION_NS) for clock in clocks)


def test_another_task_of_the_host_takes_over_from_the_prober(job):
    length = "$((SLURM_LOCALID ? 2000 : 400))"
    later = 'test "$SLURM_LOCALID" = 0 || sleep 0.2'
    job.run(*spread(2, 2), *job.task(job.ticker(), length, first=later))
    assert methods(job.honest_clocks()) == ["probes", "reference"]
    assert max(rank_value(job, rank, "max(time)") or 0 for rank in (1, 3)) > 1000 * MS


def rank_value(job, rank, expression):
    return job.trace.report(f"run.ranks/rank-{rank}").value(
        f"SELECT {expression} FROM _clock_probe"
    )


def test_any_rank_file_of_a_host_has_its_measurements(job):
    launch = job.start(*spread(2, 2), *job.task(job.ticker(), 1000, first=AWAIT_GO))
    job.await_reference()
    job.go()
    finish(launch)
    for rank in 2, 3:
        job.trace("merge", "run.ranks/rank-1.sqlite", f"run.ranks/rank-{rank}.sqlite", "-o", rank)
        assert methods(judge(job.trace.report(str(rank)), job.faults)) == ["probes", "reference"]


@pytest.mark.parametrize("killed", [False, True], ids=["ends", "dies"])
def test_the_others_go_on_without_the_reference(job, killed):
    job.faults = DRIFT_AND_STEPS
    rank_0 = f"{job.trace.path} -o run {job.ticker()} 1000"
    if killed:
        # The end of a pid namespace kills all its processes at once.
        life = "until test -e go; do sleep 0.02; done; sleep 1"
        rank_0 = f"unshare --pid --fork --mount-proc sh -c '{rank_0}00 & {life}'"
    first = f'{AWAIT_GO}; test "$SLURM_PROCID" != 0 || exec {rank_0}'
    launch = job.start(*EACH_NODE, *job.task(job.ticker(), 3000, first=first))
    job.await_reference()
    job.go()
    finish(launch)
    assert bool(job.address_files()) == killed
    assert max(rank_value(job, rank, "max(time)") for rank in (1, 2)) > 2000 * MS
    assert methods(job.honest_clocks()) == ["probes", "probes", "reference"]


def test_the_others_go_on_without_a_reference_that_they_cannot_reach(job):
    with udp_blocked(job, ["srun", "-w", "node1"]):
        launch = job.start(*EACH_NODE, *job.task(job.ticker(), 2000, first=AWAIT_GO))
        job.await_reference()
        job.go()
        finish(launch)
    cut_off, *others = judge(job.report(), job.faults)
    assert (cut_off.method, cut_off.error_ns) == ("wall-clock", None)
    assert methods(others) == ["probes", "reference"]
    assert all(clock.true_error_ns <= (clock.error_ns or CONVERSION_NS) for clock in others)
    warning = job.report().value("SELECT message FROM diagnostics WHERE severity = 'warning'")
    assert "node1 could not be measured" in warning


def test_a_job_on_one_host_sends_nothing(job):
    def datagrams_sent():
        lines = job.on_login("srun", "-w", "node1", "cat", "/proc/net/snmp").stdout.splitlines()
        names, counts = (line.split() for line in lines if line.startswith("Udp:"))
        return counts[names.index("OutDatagrams")]

    before = datagrams_sent()
    job.run("srun", "-w", "node1", "-n4", *job.task(job.ticker(), "$((100 + 200 * SLURM_PROCID))"))
    assert datagrams_sent() == before
    assert methods(job.honest_clocks()) == ["reference"]


def test_many_hosts_share_the_work(job):
    own_clock = 'exec unshare --time --fork --monotonic $((SLURM_PROCID * 10 + 10)) "$@"'
    task = job.task("--buffer-size", "64K", job.ticker(), 3000)
    job.run(*spread(3, 14), "sh", "-c", own_clock, "sh", *task)
    assert len(job.honest_clocks()) == 42
    first_peers = [rank_value(job, rank, "peer + 0 * min(time)") for rank in range(42)]
    assert max(first_peers.count(peer) for peer in first_peers) < 41


def test_a_slow_uneven_link_gets_a_bound_to_match(job):
    launch = job.start("srun", "-N2", "-n2", *job.task(job.ticker(), 2000, first=AWAIT_GO))
    job.on_login(*VISITOR, "relay", ".", 4, 0.2)
    finish(launch)
    reference, far = job.honest_clocks()
    assert (reference.method, far.method) == ("reference", "probes")
    assert far.true_error_ns > 500 * US


def test_only_holders_of_the_secret_are_answered(job):
    wait = shlex.quote("until test -e go; do sleep 0.02; done")
    launch = job.start("srun", "-n1", *job.task("sh", "-c", wait))
    try:
        answered = job.on_login(*VISITOR, "stranger", ".").stdout
    finally:
        job.go()
        finish(launch)
    assert answered.splitlines() == ["mode 600", "the password"]


def run_mpi(job, *options, flags=()):
    job.faults = DRIFT_AND_STEPS
    job.run(*EACH_NODE, "--mpi=pmix", *job.task(*options, job.ticker("-DWITH_MPI", *flags), 500))
    job.assert_in_order()
    return methods(job.honest_clocks())


def test_probes_put_messages_in_order(job):
    assert run_mpi(job) == ["probes", "probes", "reference"]


def test_messages_serve_when_probes_are_blocked(job):
    with udp_blocked(job, EACH_NODE):
        assert run_mpi(job) == ["messages", "messages", "reference"]


def test_collectives_that_do_not_wait_are_no_evidence(job):
    found = run_mpi(job, "--clock-probes", "false", flags=["-DWITH_UNORDERED"])
    assert found == ["messages", "messages", "reference"]


def test_wall_clocks_come_with_a_warning(job):
    job.run(*EACH_NODE, *job.task("--clock-probes", "false", job.ticker(), 50))
    report = job.report()
    assert sorted(report.rows("SELECT method, error_ns FROM clocks")) == [
        ("reference", 0),
        ("wall-clock", None),
        ("wall-clock", None),
    ]
    assert report.column("SELECT code FROM diagnostics WHERE severity = 'warning'") == [
        "clock-unmeasured"
    ]
    # This also shows that the wall clocks of these tests are indeed wrong.
    assert max(clock.true_error_ns for clock in judge(report, job.faults)) > 4000 * MS
