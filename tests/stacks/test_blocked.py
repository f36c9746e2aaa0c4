"""Stacks of threads that sleep or wait."""

import os
import shutil

import pytest
from harness import ROOT, Tracer, become_user, run
from sample.allowed import need_sampler

SOURCE = (ROOT / "tests/workloads/stacks/sleepy.c").read_text().splitlines()


@pytest.fixture
def sleepy(trace, workloads):
    need_sampler(trace)
    return workloads.build("stacks/sleepy.c")


def asleep_ns(report, function):
    return report.value(
        "SELECT total(period_ns) FROM blocked_samples WHERE stack LIKE ?", f"%;{function};%"
    )


def stacks_in(report, function):
    """From `main` inwards, without the C library's frames."""
    found = report.column(
        "SELECT DISTINCT stack FROM blocked_samples WHERE stack LIKE ?", f"%;{function};%"
    )
    return {stack.split(";main;play_scene;")[-1].removesuffix(";syscall") for stack in found}


def test_looks_go_on_when_the_wall_clock_is_set_back(trace, sleepy, workloads):
    """It loses a minute every 10 us, so also between any two readings of one look."""
    library = workloads.build("clock/wrong_clocks.c", "-shared", "-fPIC", "-ldl")
    faults = {f"WRONG_CLOCKS_{os.uname().nodename}": f"0 0 {-60 * 10**9} 10000"}
    trace("-t", "none", "sleep", 1, env={"LD_PRELOAD": str(library), **faults})
    asleep = trace.report().value("SELECT total(period_ns) FROM blocked_samples")
    assert asleep == pytest.approx(1e9, rel=0.25)


@pytest.mark.alone
def test_short_sleeps_add_up_without_perf_and_none_is_cut_short(trace, sleepy, workloads):
    without_perf = workloads.build("sample/without_perf.c")
    printed = run([without_perf, trace.path, "-s", "cpu", sleepy, "turns"], trace.folder).stdout
    report = trace.report()
    # A sleep's estimate is off by about 14 ms, so a sum of 120 by 0.15 s.
    for function, true_ns in zip(("shorter", "longer"), printed.split()):
        assert asleep_ns(report, function) == pytest.approx(int(true_ns), abs=0.55e9)
    assert asleep_ns(report, "work") < 0.1e9
    [line] = report.column("SELECT DISTINCT line FROM stack_frames WHERE function = 'shorter'")
    assert "the shorter sleep" in SOURCE[line - 1]


def test_idle_threads_have_their_time_in_few_rows(trace, sleepy):
    true_ns = int(trace("-s", "cpu", sleepy, "crowd").stdout)
    report = trace.report()
    assert asleep_ns(report, "idle") == pytest.approx(true_ns, rel=0.1)
    [(threads, rows)] = report.rows(
        "SELECT count(DISTINCT tid), count(*) FROM blocked_samples WHERE stack LIKE '%;idle;%'"
    )
    assert threads == 300 and rows <= 10 * threads


@pytest.mark.parametrize("flags", [["-O0"], ["-fno-omit-frame-pointer"]])
def test_a_frame_pointer_is_found_or_the_stack_is_marked(trace, workloads, flags):
    need_sampler(trace)
    program = workloads.build("stacks/sleepy.c", "-fno-optimize-sibling-calls", *flags)
    trace("-s", "cpu", program, "frames")
    report = trace.report()
    assert stacks_in(report, "napper") == {"frames;napper", "frames;above_a_large_frame;napper"}
    assert stacks_in(report, "growing") == {"frames;growing"}
    assert stacks_in(report, "boundless") == {"[truncated];boundless"}


@pytest.mark.parametrize("container", [[], ["unshare", "--pid", "--fork"]])
def test_children_and_their_next_programs(trace, sleepy, container):
    if container and os.geteuid() != 0:
        pytest.skip("a pid namespace needs root")
    trace("-s", "cpu", *container, sleepy, "family")
    assert {("sleepy", 1, 1), ("sleepy", 0, 1), ("sleep", 0, 1)} <= set(
        trace.report().rows(
            """SELECT program, stack LIKE '%;napper;%', tid = s.pid FROM blocked_samples s
               JOIN processes USING (process_id) WHERE stack LIKE '%;__libc_start_main;%'"""
        )
    )


def test_none_turns_them_off(trace, sleepy):
    trace("-s", "none", sleepy, "family")
    assert trace.report().value("SELECT count(*) FROM blocked_samples") == 0


def test_nothing_is_kept_from_before_the_delay(trace, sleepy):
    trace("-s", "cpu", "--delay", "1s", "sleep", "1.5")
    [(first, total)] = trace.report().rows("SELECT min(time), sum(period_ns) FROM blocked_samples")
    end = trace.report().value("SELECT max(end) FROM processes")
    assert first >= 1e9 and 0 < total < end - 0.9e9


def test_the_supervisor_reads_where_only_an_ancestor_may(trace, sleepy, workloads):
    like_yama = workloads.build("stacks/like_yama.c")
    printed = run([like_yama, trace.path, "-s", "cpu", sleepy, "frames"], trace.folder).stdout
    allowed, refused = map(int, printed.split())
    assert allowed > 0 and refused > 0
    assert stacks_in(trace.report(), "growing") == {"frames;growing"}


def test_a_process_that_cannot_be_read_is_named(prefix, sleepy, site):
    if os.geteuid() != 0:
        pytest.skip("it needs root to become another user")
    shutil.copytree(prefix, site / "prefix")
    shutil.copy(sleepy, site)
    as_user = become_user(site / "home")
    trace = Tracer(site / "prefix/bin/trace", site / "home")
    for scene in ("family", "secretive"):
        run([*as_user, trace.path, "-s", "cpu", "-o", scene, site / "sleepy", scene], trace.folder)
    notes = "SELECT message FROM diagnostics WHERE code = 'no-stacks'"
    assert stacks_in(trace.report("family"), "napper")
    assert trace.report("family").column(notes) == []
    report = trace.report("secretive")
    assert f"process {report.value('SELECT pid FROM processes')};" in report.value(notes)
