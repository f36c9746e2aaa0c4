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
# So little that the smallest buffer holds a second of it.
FEW_BYTES = ["--sampling-frequency", 100, "--sample-stack-size", "1K", "--cpuctxsw", "none"]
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


def test_by_default_there_are_a_hundred_samples_a_second_and_nothing_else(trace, busy):
    """The scene uses 0.5 s of CPU time."""
    need_perf(trace)
    done = trace("-t", "none", busy, "steady")
    report = trace.report()
    [period_ns] = report.column("SELECT DISTINCT period_ns FROM samples")
    assert period_ns == pytest.approx(10e6, rel=0.05)
    assert report.value("SELECT sum(period_ns) FROM samples") == pytest.approx(0.5e9, rel=0.3)
    assert not report.rows("SELECT 1 FROM cpu_runs UNION SELECT 1 FROM resident_memory")
    assert "warning" not in done.stderr
    trace("-s", "none", busy, "inlined")
    assert not trace.report("report2").rows("SELECT 1 FROM samples")


@pytest.mark.parametrize("sources", ["none", "osrt"])
def test_by_default_a_ban_on_perf_is_only_noted(trace, workloads, sources):
    need_sampler(trace)
    forbid = workloads.build("sample/without_perf.c")
    done = run([forbid, trace.path, "-t", sources, "sleep", "0.01"], trace.folder)
    query = "SELECT severity FROM diagnostics WHERE code = 'no-perf'"
    assert trace.report().column(query) == ["info"] and "perf" not in done.stderr


@pytest.mark.parametrize("shift_s", [1000, -5])
def test_samples_have_their_times_in_a_time_namespace(trace, busy, shift_s):
    need_perf(trace)
    shifted = [need("unshare"), "--time", "--fork", f"--monotonic={shift_s}"]
    if subprocess.run([*shifted, "true"], capture_output=True).returncode:
        pytest.skip("time namespaces are not allowed")
    run([*shifted, trace.path, "-t", "none", "-s", "cpu", busy, "steady"], trace.folder)
    report = trace.report()
    within = "JOIN processes p USING (process_id) WHERE time BETWEEN p.start AND p.end"
    cpu_ns = report.value(f"SELECT sum(period_ns) FROM samples {within}")
    assert cpu_ns == pytest.approx(0.5e9, rel=0.3)
    assert not report.rows("SELECT * FROM diagnostics WHERE code = 'no-symbols'")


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


def sampler_in(folder):
    everybody = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    [sampler] = processes.named(processes.working_in(folder, everybody), "trace-sampler")
    return sampler


def start_held(trace, script, *options):
    """Starts a script that waits for a line. Also gives the shell and the sampler."""
    command = ["sh", "-c", f"echo $$; read line; {script}"]
    running = trace.start("-s", "cpu", *options, *command, stdin=subprocess.PIPE)
    shell = int(running.stdout.readline())
    return running, shell, sampler_in(trace.folder)


def test_a_dead_sampler_costs_only_samples(trace):
    need_sampler(trace)
    running, _, sampler = start_held(trace, "exit 3", "-t", "osrt", "--osrt-threshold=0")
    processes.send(trace.folder, [sampler], signal.SIGKILL)
    finish(running, 3)
    assert "sampler-died" in trace.report().column("SELECT code FROM diagnostics")
    assert trace.report().value("SELECT count(*) FROM osrt_calls") > 0


def test_a_stopped_sampler_is_woken_at_the_end_and_loses_nothing(trace, busy):
    need_perf(trace)
    running, _, sampler = start_held(trace, f"exec {busy} inlined", *FEW_BYTES)
    processes.send(trace.folder, [sampler], signal.SIGSTOP)
    finish(running, timeout=30)
    assert stacks(trace.report(), "within")
    assert not trace.report().rows("SELECT message FROM diagnostics WHERE severity != 'info'")


def test_a_sampler_that_a_debugger_holds_is_given_up(trace):
    need_perf(trace)
    running, _, sampler = start_held(trace, "exit 3", "-t", "none")
    seize, interrupt = 0x4206, 0x4207
    holder = f"""import ctypes, os, sys
for thread in map(int, os.listdir("/proc/{sampler}/task")):
    for request in ({seize}, {interrupt}):
        assert ctypes.CDLL(None).ptrace(request, thread, None, None) == 0
print(flush=True)
sys.stdin.read()"""
    wait_until(lambda: int(processes.status_of(sampler, "Threads")) >= 3)
    debugger = start([sys.executable, "-c", holder], trace.folder, stdin=subprocess.PIPE)
    is_held = debugger.stdout.readline()
    try:
        done = finish(running, 3, timeout=30)
    finally:
        finish(debugger, None)
    if not is_held:
        pytest.skip("ptrace is forbidden here")
    assert "the sampler was stopped" in done.stderr


def test_buffers_follow_the_binding_and_a_move_is_counted(trace):
    need_perf(trace)
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("this needs two cores")
    script = f"""import os, sys, time
print(flush=True); sys.stdin.read(); os.sched_setaffinity(0, [{cores[1]}])
end = time.process_time() + 0.5
while time.process_time() < end: sum(range(10000))"""
    options = ["-t", "none", "-s", "cpu", "--cpuctxsw", "none", "--sampling-frequency", 200]
    command = ["taskset", "-c", cores[0], trace.path, *options, sys.executable, "-c", script]
    running = start(command, trace.folder, stdin=subprocess.PIPE)
    running.stdout.readline()
    maps = Path(f"/proc/{sampler_in(trace.folder)}/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in maps if "perf_event" in line]
    finish(running)
    report = trace.report()
    *spares, home = sorted(int(end, 16) - int(start, 16) for start, end in spans)
    assert set(spares) == {2 * os.sysconf("SC_PAGESIZE")} and home > 128 * 1024
    kept = report.value("SELECT count(*) FROM samples WHERE cpu = ?", cores[1])
    lost = report.value("SELECT total(lost) FROM diagnostics WHERE message LIKE '%first binding%'")
    assert 0 < lost < kept and 60 < lost + kept < 120


def need_namespaces(trace):
    if run(["unshare", "--pid", "--fork", "--mount", "true"], trace.folder, status=None).returncode:
        pytest.skip("this needs namespaces")


def test_processes_that_are_pid_1_in_their_own_namespaces(trace, busy):
    need_perf(trace)
    need_namespaces(trace)
    contained = f"unshare --pid --fork {busy}"
    script = f"{contained} inlined & {contained} steady; wait; {contained} family"
    trace("-t", "none", "-s", "cpu", "--sampling-frequency", 200, "sh", "-c", script)
    rows = trace.report().rows(
        """SELECT DISTINCT substr(command, instr(command, ' ') + 1), function, s.pid, tid = s.pid
           FROM samples s JOIN processes USING (process_id)
           WHERE function IN ('within', 'steady', 'in_thread', 'in_child') AND s.pid < 9"""
    )
    assert {row[:3] for row in rows} >= {("inlined", "within", 1), ("steady", "steady", 1)}
    assert ("family", "in_thread", 1, 0) in rows and "in_child" in [row[1] for row in rows]
    assert all(is_main for _, function, _, is_main in rows if function != "in_thread")
    assert not {("inlined", "steady"), ("steady", "within")} & {row[:2] for row in rows}


def test_backtraces_in_another_pid_namespace(trace, busy):
    need_sampler(trace)
    need_namespaces(trace)
    trace("-t", "osrt", "-s", "none", "unshare", "--pid", "--fork", "--mount-proc", busy, "naps")
    naps = "SELECT count(*) FROM backtraces WHERE stack LIKE '%;naps;sleep_ms'"
    assert trace.report().value(naps) == 10


@pytest.fixture
def twins(trace, workloads):
    """Programs that differ only in the name of their function, which is also theirs."""
    need_perf(trace)
    for name in ("first", "other"):
        shutil.copy(workloads.build("sample/twin.c", f"-DNAME={name}"), trace.folder / name)


def twins_named(trace):
    """For each process, its argument and the name that its samples got."""
    return trace.report().rows(
        """SELECT DISTINCT substr(command, -5), function FROM samples JOIN processes
           USING (process_id) WHERE function IN ('first', 'other') ORDER BY 1"""
    )


@pytest.mark.parametrize(
    "script",
    [
        "cp first a; ./a 0.3 first; rm a; cp other a; ./a 0.3 other; rm a",
        "cp first a; ./a 0.3 first; sleep 0.5; cp -p other a; ./a 0.3 other",
        "cp first a; ./a -0.3 first; cp other a; ./a -0.3 other",
        "mkdir in; cp other in/a; in/a 0.3 other; unshare --mount sh -c "
        "'mount -t tmpfs none in; cp first in/a; in/a 0.3 first'",
    ],
    ids=["replaced", "written over", "removed at once", "other mounts"],
)
def test_names_are_those_of_the_file_that_was_mapped(trace, twins, script):
    if "unshare" in script:
        need_namespaces(trace)
    trace("-t", "none", "-s", "cpu", "--sampling-frequency", 200, "sh", "-ec", script)
    assert twins_named(trace) == [("first", "first"), ("other", "other")]


def test_a_library_that_is_replaced_under_a_running_program(unprivileged, workloads):
    trace, user = unprivileged
    for name in ("first", "other"):
        library = workloads.build("sample/twin.c", f"-DNAME={name}", "-shared", "-fPIC")
        shutil.copy(library, trace.folder / name)
    shutil.copy(trace.folder / "first", trace.folder / "libtwin.so")
    run(["cc", "-o", "a", "-L.", "-ltwin", "-Wl,-rpath,$ORIGIN"], trace.folder)
    script = "./a 0.8 first & sleep 0.6; mv other libtwin.so; ./a 0.2 other; wait; rm libtwin.so"
    trace("-t", "none", "-s", "cpu", *FEW_BYTES, "sh", "-ec", script, **user)
    assert twins_named(trace) == [("first", "first"), ("other", "other")]


@pytest.mark.parametrize(
    "script",
    [
        "cp first in/a; in/a 0.1 first; cp -p other in/a",
        "unshare --mount sh -c 'mount -t tmpfs none in; cp first in/a; in/a 0.1 first'",
    ],
    ids=["written over", "other mounts"],
)
def test_a_file_that_is_gone_when_the_sampler_looks_gives_no_names(trace, twins, script):
    if "unshare" in script:
        need_namespaces(trace)
    run(["install", "-D", "other", "in/a"], trace.folder)
    running, _, sampler = start_held(trace, script, "-t", "none", *FEW_BYTES)
    processes.send(trace.folder, [sampler], signal.SIGSTOP)
    done = finish(running)
    assert twins_named(trace) == []
    assert "in/a has no names" in done.stderr


def test_without_libdw_functions_still_have_names(trace, busy):
    need_perf(trace)
    (trace.folder / "libdw.so.1").touch()
    hidden = {"LD_LIBRARY_PATH": str(trace.folder)}
    done = trace("-t", "none", "-s", "cpu", busy, "inlined", env=hidden)
    assert stacks(trace.report(), "inlined")
    assert "lack files and lines" in done.stderr and "libdw.so.1" in done.stderr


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
