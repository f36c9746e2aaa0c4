"""--capture-range and the GPU's options, as far as they need no GPU."""

import signal

import pytest
from cuda.gpu import complaints


@pytest.fixture
def rounds(workloads):
    return workloads.build("cuda/rounds.c")


@pytest.mark.parametrize(
    "capture, end, marks",
    [
        ("round", "stop", "in1"),
        ("round", "stop-shutdown", "in1"),
        ("round", "repeat:2:sync", "in1 in2"),
        ("round", "repeat", "in1 in2 in3"),
        ("round", "none", "in1 started1 out1 in2 started2 out2 in3 started3 out3"),
        ("round@solver", "repeat", "started1 started2 started3"),
        ("round@*", "repeat:3", "in1 started1 in2"),
    ],
)
def test_nvtx_ranges(trace, rounds, capture, end, marks):
    trace("-t", "nvtx", "-c", "nvtx", "-p", capture, "--capture-range-end", end, rounds)
    report = trace.report()
    found = report.column("SELECT name FROM events WHERE kind = 'mark' ORDER BY start")
    assert found == marks.split()
    assert report.value("SELECT count(*) FROM events WHERE end IS NULL") == 0
    assert report.value("SELECT count(*) FROM capture_ranges") == (
        1 if end == "none" else len(found)
    )


def in_shell(trace, subject, script, *options):
    trace("-t", "nvtx", *options, "sh", "-c", script, subject, trace.path)
    return trace.report()


def kept(report):
    return dict(report.rows("SELECT name, count(*) FROM nvtx_ranges GROUP BY name"))


def test_a_range_holds_for_the_tasks_other_processes(trace, subject):
    """One worker is there before the range, one lives inside it, and one comes after."""
    script = """"$0" plain 1 touch up await in numbered 10 touch did await out plain 1 &
        (until [ -e in ]; do sleep 0.02; done; "$0" numbered 5; touch did2) &
        "$0" await up push window touch in await did await did2 pop 1 touch out
        wait; "$0" plain 2"""
    report = in_shell(trace, subject, script, "-c", "nvtx", "-p", "window")

    assert kept(report) == {"window": 1, "numbered": 15}
    [(start, end)] = report.rows("SELECT DISTINCT start, end FROM capture_ranges")
    recorded = """SELECT r.start, r.end FROM recorded r JOIN processes USING (process_id)
        WHERE program = 'subject' AND command GLOB ?"""
    assert report.rows(recorded, "*touch up*") == [(start, end)]
    assert report.rows(recorded, "*plain 2") == []
    [(first, last)] = report.rows(recorded, "*numbered 5")
    assert start < first < last < end


def test_ranges_of_two_processes_that_overlap_are_one(trace, subject):
    script = """"$0" push window touch a await b pop 1 numbered 3 touch c await d plain 1 &
        "$0" await a push window touch b await c numbered 4 pop 1 touch d plain 1; wait"""
    report = in_shell(trace, subject, script, "-c", "nvtx", "-p", "window")

    assert kept(report) == {"window": 2, "numbered": 7}
    assert len(report.rows("SELECT DISTINCT start, end FROM capture_ranges")) == 1


def test_a_range_that_is_left_open_ends_with_its_inner_trace(trace, subject):
    script = """for turn in 1 2; do "$1" -c nvtx -p window "$0" plain 1 push window numbered 3; done
        "$0" numbered 1"""
    report = in_shell(trace, subject, script)

    assert kept(report) == {"window": 2, "numbered": 7}
    assert report.rows("SELECT count(*), count(end) FROM capture_ranges") == [(2, 2)]


def test_only_kill_ends_the_program(trace, rounds):
    options = ["-c", "nvtx", "-p", "round", "--capture-range-end=repeat-shutdown:2"]
    assert trace(*options, rounds).stdout == "done\n"
    assert trace(*options, "--kill=sigterm", rounds, status=-signal.SIGTERM).stdout == ""
    assert trace.report("report2").value("SELECT count(*) FROM events WHERE kind = 'mark'") == 2


def test_a_range_that_never_comes_is_the_stated_reason(trace, rounds):
    trace("-t", "nvtx", "-c", "nvtx", "-p", "other", rounds)
    assert list(complaints(trace.report())) == ["range-never-opened"]


@pytest.mark.parametrize(
    "options, cure",
    [
        ("-c mouse", "choose cudaProfilerApi"),
        ("-c nvtx", "--nvtx-capture"),
        ("-p round", "--capture-range nvtx"),
        ("-c nvtx -p @solver", "names no range"),
        ("-c cudaProfilerApi -t mpi", "add cuda"),
        ("--capture-range-end repeat-shutdown", "repeat-shutdown:N"),
        ("--capture-range-end repeat:0", "from 1"),
        ("--kernel (", "regular expression"),
        ("--kernel-skip -1", "from 0"),
        ("--kernel-count 99999999999999999999", "whole number"),
        ("--cuda-graph-trace all", "node or graph"),
        ("--cupti missing", "No such file"),
    ],
)
def test_bad_options(trace, options, cure):
    [line] = trace(*options.split(), "touch", "ran", status=2).stderr.splitlines()
    assert cure in line
    assert list(trace.folder.iterdir()) == []
