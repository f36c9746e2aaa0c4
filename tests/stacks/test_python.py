"""Python's frames in stacks. TRACE_PYTHONS lists more interpreters to check."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import ROOT, run
from sample.allowed import need_perf, need_sampler

WORKLOADS = ROOT / "tests/workloads/stacks"
LINES = WORKLOADS / "lines.py"
PYTHONS = [sys.executable, *map(os.path.abspath, os.environ.get("TRACE_PYTHONS", "").split())]
IN_LOOP = [("<module>", "main()"), ("main", "the call of loop")]
# By the function of spinners.c, the frames that must be above it.
CALLERS = {
    "spin_a": [*IN_LOOP, ("loop", "spin_a")],
    "spin_b": [*IN_LOOP, ("loop", "spin_b")],
    "spin_c": [
        *IN_LOOP,
        ("loop", "the call of outer"),
        ("outer", "the call of inner"),
        ("inner", "spin_c"),
    ],
    "spin_d": [*IN_LOOP, ("loop", "the call of outer"), ("outer", "spin_d")],
    "spin_e": [*IN_LOOP, ("loop", "sum("), ("générateur_λ", "spin_e")],
    "spin_f": [*IN_LOOP, ("loop", "Model()"), ("__init__", "spin_f")],
}


def line_with(text):
    lines = LINES.read_text().splitlines()
    return max(number for number, line in enumerate(lines, 1) if text in line)


def frames_of(report, stack_id):
    """(function, file, line), the outermost first."""
    frames = []
    while stack_id is not None:
        [(stack_id, *frame)] = report.rows(
            "SELECT caller_id, function, file, line FROM stack_frames WHERE stack_id = ?", stack_id
        )
        frames.insert(0, tuple(frame))
    return frames


def script_frames(frames):
    return [
        (name.removeprefix("Model."), line) for name, file, line in frames if file == str(LINES)
    ]


def check_lines(trace, workloads, *command):
    need_perf(trace)
    spinners = workloads.build("stacks/spinners.c", "-shared", "-fPIC")
    trace("--sampling-frequency", "500", *command, LINES, spinners, "1.5")
    report = trace.report()
    whole = dict.fromkeys(CALLERS, 0)
    samples = report.rows(
        """SELECT function, stack_id, count(*) FROM samples WHERE function LIKE 'spin^_%' ESCAPE '^'
           GROUP BY stack_id"""
    )
    for spinner, stack_id, count in samples:
        frames = frames_of(report, stack_id)
        true = [(name, line_with(text)) for name, text in CALLERS[spinner]]
        if {"[truncated]", "_PyEval_EvalFrameDefault"} & {name for name, _, _ in frames}:
            assert set(script_frames(frames)) <= set(true)
        else:
            assert script_frames(frames) == true
            whole[spinner] += count
    assert min(whole.values()) > 0
    assert sum(whole.values()) > 0.7 * sum(count for _, _, count in samples)

    [stack_id] = report.column(
        """SELECT stack_id FROM blocked_samples WHERE stack LIKE '%;nap;%'
           GROUP BY stack_id ORDER BY sum(period_ns) DESC LIMIT 1"""
    )
    frames = frames_of(report, stack_id)
    assert script_frames(frames) == [("nap", line_with("the nap"))]
    assert [Path(file).name for name, file, _ in frames if name.endswith("run")] == ["threading.py"]


@pytest.mark.parametrize("python", PYTHONS)
def test_each_sample_has_the_lines_of_its_own_moment(trace, workloads, python):
    check_lines(trace, workloads, python)


@pytest.mark.parametrize("python", PYTHONS)
def test_a_shared_interpreter(trace, workloads, python, monkeypatch):
    script = """import sys, sysconfig
print(sys.base_prefix, *map(sysconfig.get_config_var, ["LIBDIR", "LDVERSION"]))"""
    home, folder, version = run([python, "-c", script], trace.folder).stdout.split()
    library = Path(folder) / f"libpython{version}.so.1.0"
    if not library.exists():
        pytest.skip(f"there is no {library}")
    program = workloads.build("stacks/embeds.c", library, f"-Wl,-rpath,{folder}")
    check_lines(trace, workloads, "env", f"PYTHONHOME={home}", program)


@pytest.mark.parametrize("python", PYTHONS)
def test_garbage_collection_is_a_frame_with_its_time(trace, python):
    need_perf(trace)
    printed = trace("--sampling-frequency", "1000", python, WORKLOADS / "litter.py").stdout
    collecting_ns, whole_ns = map(int, printed.split())
    report = trace.report()
    in_script = "SELECT total(period_ns) FROM samples WHERE stack LIKE ?"
    found_ns = report.value(in_script, "%;litter;%[garbage collection]%")
    assert found_ns == pytest.approx(collecting_ns, abs=0.12 * whole_ns)
    assert found_ns > 0


def test_the_sleep_of_a_forked_child_without_perf(trace, workloads):
    need_sampler(trace)
    script = (
        "import os, time\ndef child():\n    time.sleep(0.4)\nos.wait() if os.fork() else child()"
    )
    without_perf = workloads.build("sample/without_perf.c")
    run([without_perf, trace.path, "-s", "cpu", sys.executable, "-c", script], trace.folder)
    report = trace.report()
    stacks = report.column("SELECT DISTINCT stack_id FROM blocked_samples")
    found = {
        tuple((name, line) for name, file, line in frames_of(report, stack) if file == "<string>")
        for stack in stacks
    }
    assert (("<module>", 4), ("child", 3)) in found


def test_an_unknown_version_is_named_and_keeps_its_own_frames(trace, workloads):
    need_sampler(trace)
    trace(workloads.build("stacks/future.c", "-rdynamic"))
    report = trace.report()
    message = report.value("SELECT message FROM diagnostics WHERE code = 'no-python-frames'")
    assert re.search(r"/future: `trace` reads CPython 3\.9 to", message)
    assert report.value("SELECT count(*) FROM blocked_samples WHERE stack LIKE '%;main;_PyEval%'")
