"""CPU samples, context switches and the node."""

import csv
import json
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import processes
import pytest
from harness import ROOT, Tracer, finish, need, run, start, wait_until
from sample.allowed import need_perf, need_sampler

NOBODY = 65534
SOURCE = (ROOT / "tests/workloads/sample/busy.c").read_text().splitlines()


@pytest.fixture
def busy(workloads):
    return workloads.build("sample/busy.c", "-fomit-frame-pointer")


@pytest.fixture
def sample(trace, busy):
    need_perf(trace)

    def sampled(scene, *options, program=busy):
        trace("-t", "none", "-s", "cpu", *options, program, scene)
        return trace.report()

    return sampled


@pytest.fixture
def unprivileged(prefix, busy):
    """A `trace` in a folder that anybody may use, and the arguments that drop root for a run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(prefix, folder / "prefix")
        shutil.copy(busy, folder)
        folder.chmod(0o777)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        trace = Tracer(folder / "prefix/bin/trace", folder)
        need_perf(trace, **user)
        yield trace, user


def stacks(report, function):
    return set(report.column("SELECT DISTINCT stack FROM samples WHERE function = ?", function))


def stats(trace, name):
    table = trace("stats", "report1", "--report", name, "--format", "csv").stdout
    return list(csv.DictReader(table.splitlines()))


@pytest.mark.alone
def test_a_seventy_thirty_split_without_root_or_frame_pointers(unprivileged):
    trace, user = unprivileged
    trace("-t", "none", "-s", "cpu", "./busy", "split", **user)
    report = trace.report()
    shares = {row["function"]: float(row["self_percent"]) for row in stats(trace, "functions")}
    assert shares["seventy"] == pytest.approx(70, abs=5)
    assert shares["thirty"] == pytest.approx(30, abs=5)
    for function in ("seventy", "thirty"):
        [stack] = stacks(report, function)
        assert stack.startswith("_start;") and stack.endswith(f";split;middle;{function}")


def test_reports_by_caller_and_folded(sample, trace):
    report = sample("split")
    count = report.value("SELECT count(*) FROM samples WHERE function = 'seventy'")
    first = stats(trace, "callers")[0]
    assert (first["function"], first["caller"]) == ("seventy", "middle")
    [middle] = [row for row in stats(trace, "functions") if row["function"] == "middle"]
    assert float(middle["total_percent"]) > 90 > 5 > float(middle["self_percent"])
    folded = trace("stats", "report1", "--report", "folded").stdout.splitlines()
    [stack] = stacks(report, "seventy")
    assert f"{stack} {count}" in folded
    total = sum(int(line.rsplit(" ", 1)[1]) for line in folded)
    assert total == report.value("SELECT count(*) FROM samples")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlined_frames_have_their_lines(sample, workloads, compiler):
    report = sample("inlined", program=workloads.build("sample/busy.c", compiler=compiler))
    [(line, caller, caller_line)] = report.rows(
        """SELECT f.line, c.function, c.line FROM samples s JOIN stack_frames f USING (stack_id)
           JOIN stack_frames c ON c.stack_id = f.caller_id
           WHERE f.function = 'within' AND f.is_inlined GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"""
    )
    assert "the inlined line" in SOURCE[line - 1]
    assert caller == "inlined" and "the calling line" in SOURCE[caller_line - 1]


def test_threads_children_handlers_and_exec(sample):
    report = sample("family")
    assert (
        report.rows(
            """SELECT DISTINCT function, tid = s.pid, end_reason FROM samples s
           JOIN processes USING (process_id)
           WHERE function IN ('in_thread', 'in_child', 'in_handler', 'within') ORDER BY 1"""
        )
        == [
            ("in_child", 1, "kill"),
            ("in_handler", 1, "exec"),
            ("in_thread", 0, "exec"),
            ("within", 1, "exit"),
        ]
    )
    assert all(";family;" in stack for stack in stacks(report, "in_handler"))
    assert not any("[truncated]" in stack for stack in stacks(report, "in_thread"))


def test_libraries_that_take_turns_at_one_address(sample, trace, workloads):
    for name in ("first", "second"):
        flags = ["-shared", "-fPIC", f"-DSPACE={name}"]
        shutil.copy(workloads.build("sample/plugin.cpp", *flags), trace.folder / f"{name}.so")
    found = sample("plugins").rows(
        """SELECT function, min(time), max(time) FROM samples
           WHERE function LIKE '%spin%' AND stack LIKE '_start;%;plugins;%' GROUP BY 1 ORDER BY 1"""
    )
    assert [row[0] for row in found] == [
        f"void {n}::spin<double>(int)" for n in ("first", "second")
    ]
    assert found[0][2] < found[1][1]


@pytest.mark.parametrize("size, root", [("32K", "[truncated]"), ("63K", "_start")])
def test_a_stack_deeper_than_its_copy_is_marked(sample, size, root):
    found = stacks(sample("deep", "--sample-stack-size", size), "descend")
    assert {stack.split(";")[0] for stack in found if stack.count("descend") > 25} == {root}


@pytest.mark.alone
def test_runs_tell_when_and_where_a_thread_ran(trace, busy):
    need_perf(trace)
    cpu = max(os.sched_getaffinity(0))
    done = trace("-t", "none", "-s", "cpu", "taskset", "-c", cpu, busy, "naps")
    report = trace.report()
    own = "JOIN processes p USING (process_id) WHERE program = 'busy'"
    assert report.column(f"SELECT DISTINCT cpu FROM cpu_runs {own}") == [cpu]
    assert (
        report.value(f"SELECT sum(duration) FROM cpu_runs {own}") > 0.9 * 100e6 < int(done.stdout)
    )
    assert report.value("SELECT count(*) FROM cpu_runs WHERE end_reason = 'blocked'") >= 10
    outside = """SELECT count(*) FROM samples s WHERE function = 'naps' AND NOT EXISTS
                 (SELECT 1 FROM cpu_runs r WHERE r.tid = s.tid AND s.time BETWEEN start AND end)"""
    assert report.value(outside) == 0
    assert report.column(f"SELECT cpus FROM bindings {own}") == [str(cpu)]
    assert 64 < report.value("SELECT max(bytes) FROM resident_memory") / 2**20 < 96


def test_without_perf_it_says_so_and_traces_the_rest(trace, busy, workloads):
    need_sampler(trace)
    forbid = workloads.build("sample/without_perf.c")
    done = run([forbid, trace.path, "-t", "osrt", "-s", "system-wide", busy, "naps"], trace.folder)
    report = trace.report()
    assert "perf_event_paranoid" in done.stderr
    assert report.value("SELECT count(*) FROM backtraces WHERE stack LIKE '%;naps;sleep_ms'") == 10
    assert report.value("SELECT sum(value) FROM node_counters WHERE name = 'cpu-busy'") > 0


def test_without_perf_a_processs_use_of_a_core_comes_from_proc(trace, workloads):
    """A made-up status stands in for that of a process. It changes once it has been read."""
    need_sampler(trace)
    if run(["unshare", "-m", "true"], trace.folder, status=None).returncode:
        pytest.skip("this needs namespaces")

    def status(user_ticks, system_ticks):
        """Fields 14, 15, 20 and 39 of proc_pid_stat(5): CPU time, threads and the latest core."""
        fields = {14: user_ticks, 15: system_ticks, 20: 1, 39: 5}
        return "1 (made up) S " + " ".join(str(fields.get(number, 0)) for number in range(4, 53))

    pid = os.getpid()
    setup = f"""mkdir made && mount -t tmpfs -o strictatime none made &&
                echo '{status(100, 10)}' >made/stat && touch -a -d @0 made/stat &&
                mount --bind made/stat /proc/{pid}/task/{pid}/stat && exec "$@" """
    script = f"""until [ "$(stat -c %X made/stat)" != 0 ]; do sleep 0.05; done
                 echo '{status(130, 17)}' 1<>made/stat"""
    forbid = workloads.build("sample/without_perf.c")
    command = [forbid, trace.path, "-t", "none", "-s", "system-wide", "sh", "-c", script]
    run(["unshare", "-m", "sh", "-c", setup, "sh", *command], trace.folder)
    query = "SELECT program, cpu, cpu_ns, is_exact FROM node_cpu_use WHERE pid = ?"
    used_ns = 37 * 10**9 // os.sysconf("SC_CLK_TCK")
    assert trace.report().rows(query, pid) == [("made up", 5, used_ns, 0)]


def start_held(trace, script, *options):
    """Starts a script that waits for a line. Also gives the shell and the sampler."""
    command = ["sh", "-c", f"echo $$; read line; {script}"]
    running = trace.start("-s", "cpu", *options, *command, stdin=subprocess.PIPE)
    shell = int(running.stdout.readline())
    everybody = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    [sampler] = processes.named(processes.working_in(trace.folder, everybody), "trace-sampler")
    return running, shell, sampler


def test_a_dead_sampler_costs_only_samples(trace):
    need_sampler(trace)
    running, _, sampler = start_held(trace, "exit 3", "-t", "osrt", "--osrt-threshold=0")
    processes.send(trace.folder, [sampler], signal.SIGKILL)
    finish(running, 3)
    assert "sampler-died" in trace.report().column("SELECT code FROM diagnostics")
    assert trace.report().value("SELECT count(*) FROM osrt_calls") > 0


def test_samples_that_overflow_until_the_end_are_counted(trace, busy):
    need_perf(trace)
    options = ["-t", "none", "--cpuctxsw", "none"]
    running, shell, sampler = start_held(trace, f"exec {busy} steady", *options)
    processes.send(trace.folder, [sampler], signal.SIGSTOP)
    try:
        running.stdin.write("\n")
        running.stdin.flush()
        wait_until(lambda: not processes.is_alive(shell))
    finally:
        processes.send(trace.folder, [sampler], signal.SIGCONT)
    finish(running)
    report = trace.report()
    lost = report.value("SELECT total(lost) FROM diagnostics WHERE code = 'samples-lost'")
    assert lost > 0
    if int(platform.release().split(".")[0]) >= 6:
        assert 300 < lost + report.value("SELECT count(*) FROM samples") < 600


def test_samples_follow_the_delay(sample):
    first, count = sample("steady", "--delay", "200ms").rows(
        "SELECT min(time), count(*) FROM samples"
    )[0]
    assert first > 100e6 and count > 0


@pytest.mark.alone
def test_keep_last_lets_old_samples_go_but_not_their_names(sample):
    """Both functions ran before a pause that is longer than the window, and one after it."""
    report = sample("revisit", "--keep-last", "400ms")
    [stack] = stacks(report, "seventy")
    assert stack.startswith("_start;") and stack.endswith(";revisit;seventy")
    assert not stacks(report, "thirty")
    assert report.value("SELECT max(time) - min(time) FROM samples") <= 400e6
    assert report.value("SELECT count(stack) FROM samples") == report.value(
        "SELECT count(*) FROM _sample"
    )


def test_an_inner_trace_turns_sampling_on(trace, busy):
    need_perf(trace)
    trace("-t", "none", "--wait", "all", "env", trace.path, "-s", "cpu", busy, "inlined")
    assert stacks(trace.report(), "within")


def test_sampling_goes_on_after_an_inner_trace(trace, busy):
    need_perf(trace)
    trace("-s", "cpu", "sh", "-c", f"{trace.path} true; {busy} inlined")
    assert stacks(trace.report(), "within")


@pytest.mark.parametrize("drops_root", [False, True])
@pytest.mark.alone
def test_a_stranger_on_one_ranks_core_is_named(unprivileged, drops_root):
    trace, user = unprivileged
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        pytest.skip("this needs two cores")
    shutil.copy(need("yes"), trace.folder / "stranger")
    with open(os.devnull, "w") as null:
        stranger = start(["taskset", "-c", cores[1], "./stranger"], trace.folder, stdout=null)
    try:
        wait_until(lambda: Path(f"/proc/{stranger.pid}/comm").read_text() == "stranger\n")
        ranks = [["-n", 1, "taskset", "-c", core, "./busy", "steady"] for core in cores]
        launch = [need("mpiexec.mpich"), *ranks[0], ":", *ranks[1]]
        trace("-t", "none", "-s", "system-wide", *launch, **(user if drops_root else {}))
    finally:
        processes.signal_job(stranger, signal.SIGKILL)
        finish(stranger, None)
    report = trace.report()
    query = "SELECT rank, cpu, lost_ns FROM core_rivals WHERE rival_pid = ? AND lost_ns > 50e6"
    assert [row[:2] for row in report.rows(query, stranger.pid)] == [(1, cores[1])]
    assert ("1", "stranger") in [
        (row["rank"], row["rival_program"]) for row in stats(trace, "rivals")
    ]
    findings = json.loads(trace("analyze", "report1", "--format", "json").stdout)["findings"]
    assert any(1 in each["ranks"] for each in findings if each["kind"] == "shared-core")
    overlaps = """SELECT count(*) FROM node_counters a JOIN node_counters b USING (name, device)
                  WHERE name = 'cpu-busy' AND a.start < b.start AND b.start < a.end - 1000"""
    assert report.value(overlaps) == 0, "two tasks watched the node at once"


def test_node_counters_count_what_was_sent(trace):
    """In namespaces of its own, with made-up counters of InfiniBand and a disk."""
    need_sampler(trace)
    if run(["unshare", "-mn", "true"], trace.folder, status=None).returncode:
        pytest.skip("this needs namespaces")
    counter = "/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data"
    script = f"""
import socket, time
time.sleep(1)
with socket.socket(type=socket.SOCK_DGRAM) as sink:
    sink.bind(("127.0.0.1", 0))
    for _ in range(100):
        sink.sendto(bytes(10000), sink.getsockname())
open("{counter}", "r+").write("1250")
open("disks", "r+").write("8 0 sdz 1 0 13 0 1 0 27 0")
"""
    setup = f"""mount -t tmpfs none /sys/class && mkdir -p {os.path.dirname(counter)} &&
                echo 8 0 sdz 1 0 10 0 1 0 20 0 >disks && mount --bind disks /proc/diskstats &&
                echo 1000 >{counter} && ip link set lo up && exec "$@" """
    command = [trace.path, "-t", "none", "-s", "system-wide", sys.executable, "-c", script]
    run(["unshare", "-mn", "sh", "-c", setup, "sh", *command], trace.folder)
    rows = trace.report().rows("SELECT name, device, sum(value) FROM node_counters GROUP BY 1, 2")
    sums = {row[:2]: row[2] for row in rows}
    assert sums["infiniband-sent", "mlx5_0:1"] == 1000
    assert (sums["disk-read", "sdz"], sums["disk-written", "sdz"]) == (3 * 512, 7 * 512)
    assert sums["network-sent", "lo"] == pytest.approx(1_000_000, rel=0.01)
    assert sums["memory-used", None] > 0 and sums["cpu-user", None] > 0
    assert trace.report().column("SELECT DISTINCT host FROM node_counters") == [
        socket.gethostname()
    ]
