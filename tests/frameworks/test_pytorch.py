"""--pytorch, on the CPU, and on a GPU where there is one."""

import importlib.util
import sys

import pytest
from cuda.gpu import complaints, counts, needs_gpu
from harness import ROOT, run

NET = ROOT / "tests/workloads/frameworks/net.py"
MODULES = ["Net", "Net.body (Sequential)", "Net.body.0 (Linear)", "Net.body.1 (ReLU)"]
MODULES += ["Net.head (Linear)"]
STEP = "Optimizer.step#SGD.step"
LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


@pytest.fixture
def python():
    own = ROOT / "build-deps/pytorch/bin/python"
    if not own.exists() and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    return own if own.exists() else sys.executable


def test_ranges_of_an_unchanged_program(trace, python):
    (trace.folder / "sitecustomize.py").write_text("print('the site')")
    command = [python, NET, "profiler", "failure", "compiled"]
    env = {"PYTHONPATH": str(trace.folder)}
    modes = "--pytorch=functions-trace,autograd-shapes-nvtx"
    done = trace("-t", "none", "-s", "none", modes, *command, env=env, timeout=300)
    assert done.stdout == run(command, trace.folder, env=env, timeout=300).stdout
    assert done.stdout.startswith("the site\nFalse") and "aten::tanh" in done.stdout
    report = trace.report()
    assert complaints(report) == {}
    assert report.value("SELECT count(*) FROM pytorch_ranges WHERE end IS NULL") == 0

    training = "pytorch_ranges WHERE start < (SELECT start FROM events WHERE name = 'Tanh')"
    assert counts(report, f"{training} AND kind = 'function'") == {
        **dict.fromkeys([*MODULES, "backward", STEP], 3),
        LOADER: 4,
    }
    assert counts(report, f"{training} AND name = 'aten::linear'", "shapes") == {
        "[[4,8],[16,8],[16]]": 3,
        "[[4,16],[1,16],[1]]": 3,
    }
    assert report.rows(
        f"SELECT o.name, count(*) FROM (SELECT * FROM {training}) i JOIN pytorch_ranges o "
        "ON o.kind = 'function' AND o.pid = i.pid AND o.start <= i.start AND i.end <= o.end "
        "WHERE i.name IN ('aten::relu', 'ReluBackward0') GROUP BY 1 ORDER BY 1"
    ) == [(name, 3) for name in (*MODULES[:2], MODULES[3], "backward")]
    [main] = report.column("SELECT pid FROM events WHERE name = 'Softmax'")
    assert report.value("SELECT count(*) FROM events WHERE name = 'aten::stack' AND pid != ?", main)


def test_operators_alone_in_an_isolated_python(trace, python):
    script = "import torch; torch.nn.ReLU()(torch.ones(1))"
    trace("-s", "none", "--pytorch=autograd-nvtx", python, "-I", "-c", script)
    query = "SELECT name, shapes FROM pytorch_ranges WHERE name LIKE '%relu'"
    assert trace.report().rows(query) == [("aten::relu", None)]


def test_a_program_without_pytorch_is_told_so(trace):
    trace("--pytorch=functions-trace", "true")
    assert "empty-pytorch" in complaints(trace.report())
    assert "no mode 'all'" in trace("--pytorch=all", "true", status=2).stderr


@needs_gpu
def test_ranges_name_kernels(trace, python):
    done = trace("--pytorch=functions-trace", python, NET, "cuda")
    assert done.stdout.startswith("False")
    report = trace.report()
    named = counts(report, "kernels", "range_name")
    assert named["Net.body.1 (ReLU)"] == 3 and {"Net.head (Linear)", STEP} <= set(named)
    assert report.value("SELECT count(DISTINCT process_id) FROM events WHERE source = 'cuda'") == 1
