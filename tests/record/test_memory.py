"""The tracer's memory follows use, and leaves the program what it needs."""

import re

import pytest
from harness import MPI_FAMILIES, run
from record.mounts import on_small_disk

COUNT = "SELECT count(*), count(end) FROM nvtx_ranges"
WARNINGS = "SELECT message FROM diagnostics WHERE severity != 'info' AND code != 'stalled'"


@pytest.fixture
def threads(without_asan, workloads):
    return workloads.build("record/threads.c")


def kib(done):
    return {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", done.stdout)}


def leftovers(trace, script, size, *words):
    """Runs a script in a small /dev/shm, and checks that no file stays there or in $TMPDIR."""
    (trace.folder / "tmp").mkdir()
    listed = f"{script} && find /dev/shm tmp -name 'trace-*' >left"
    env = {"TMPDIR": str(trace.folder / "tmp")}
    done = on_small_disk(trace, "/dev/shm", size, listed, *words, env=env)
    assert (trace.folder / "left").read_text() == ""
    return done


@pytest.mark.parametrize("family", MPI_FAMILIES)
def test_a_node_s_tasks_share_a_quarter_of_shared_memory(trace, workloads, family):
    compiler, launcher = MPI_FAMILIES[family]
    program = workloads.build("record/shared_window.c", "-fopenmp", compiler=compiler)

    done = leftovers(trace, '"$0" -t mpi,nvtx "$@"', "64m", launcher, "-n", "4", program)

    assert 1024 < int(done.stdout.split()[-2]) <= 16 * 1024
    assert trace.report().rows(COUNT) == [(4 * 16 * 5000,) * 2]
    assert trace.report().rows(WARNINGS) == []


def test_threads_beyond_the_quarter_lose_nothing(trace, threads):
    done = leftovers(trace, '"$0" -t nvtx "$@"', "4m", threads, 200, 10, 0)

    assert kib(done)["Shared"] <= 1024
    assert trace.report().rows(COUNT) == [(2000, 2000)]


def test_what_a_killed_task_held_is_given_back(trace, threads, subject):
    """The recorder dies with the task, and a second task keeps the node's total alive."""
    script = """{ "$0" -o other sh -c 'touch up; until [ -e go ]; do sleep 0.02; done' & }
        until [ -e up ]; do sleep 0.02; done
        unshare --pid --fork --mount-proc sh -c '
            "$0" -o killed "$1" threads 64 plain 999999 touch full await never &
            until [ -e full ]; do sleep 0.02; done' "$0" "$2"
        "$0" -t nvtx "$1" 100 10 0; touch go; wait"""

    done = leftovers(trace, script, "12m", threads, subject)

    assert kib(done)["Shared"] > 100 * 12


@pytest.mark.parametrize("sources", ["nvtx", "nvtx,osrt"])
def test_a_quiet_thread_costs_under_64_kib(trace, threads, sources):
    def growth(*tracer):
        few, many = (
            kib(on_small_disk(trace, "/dev/shm", "1g", '"$@"', *tracer, threads, count, 10, 0))
            for count in (1, 501)
        )
        return {name: (many[name] - few[name]) / 500 for name in few}

    bare, traced = growth(), growth(trace.path, "-t", sources)

    assert traced["VmSize"] - bare["VmSize"] < 64
    assert traced["RssAnon"] - bare["RssAnon"] + traced["Shared"] < 64
    assert trace.report("report2").rows(COUNT) == [(5010, 5010)]


@pytest.mark.parametrize("count, ranges", [(500, 10), (100, 5000)], ids=["quiet", "busy"])
def test_the_program_keeps_its_address_space(trace, threads, count, ranges):
    limited = ["sh", "-c", 'ulimit -v 200000; exec "$@"', "-"]
    run([*limited, trace.path, "-t", "nvtx", threads, count, ranges, 130], trace.folder)

    assert trace.report().rows(COUNT) == [(count * ranges,) * 2]


def test_a_busy_thread_gets_the_whole_buffer(trace, threads):
    done = on_small_disk(trace, "/dev/shm", "1g", '"$0" -t nvtx "$@"', threads, 1, 300_000, 0)

    assert kib(done)["Shared"] > 1024
    assert trace.report().rows(COUNT) == [(300_000, 300_000)]


def test_a_small_limit_on_the_stack(without_asan, trace, subject):
    script = 'ulimit -s 32; "$0" -t nvtx,osrt "$@" && "$0" stats report1 && "$0" analyze report1'
    # The tick sleeps, so that osrt surely has a call to record.
    command = ["sh", "-c", script, trace.path, subject, "plain", 49_999, "threads", 2, "tick", 1]
    run(["env", "-i", "PATH=/usr/bin:/bin", *command], trace.folder)

    assert trace.report().rows(COUNT) == [(52_000, 52_000)]
    assert trace.report().rows(WARNINGS) == []
