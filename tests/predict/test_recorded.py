"""Predictions about real runs. The long checks are in check_accuracy.py."""

import pytest
from analysis.planted import analyze
from harness import ROOT
from predict.jobs import Patterns, predict, record

MS = 1_000_000


def gain_ns(trace, name, *options):
    answer = predict(trace, name, *options)
    return answer["measured_ns"] - answer["predicted_ns"]


@pytest.mark.parametrize(
    "scene, wish, gain_ms",
    [
        # Ten steps, each of a kernel of 40 ms, with 20 ms on the host after it or beside it.
        ("serial", "boundary=inf", 200),
        ("serial", "solve=4", 300),
        ("healthy", "boundary=inf", 0),
        ("healthy", "solve=4", 200),
        # `solve` takes 20 ms and then `smooth` 10 in another stream; `aside` takes 5 in a third.
        ("streams", "solve=10", 180),
        ("streams", "smooth=2", 50),
        ("streams", "aside=10", 0),
        ("streams", "aside=0.1", -200),
    ],
)
def test_the_streams_of_a_gpu(trace, scene, wish, gain_ms):
    trace("merge", *(ROOT / "tests/analysis/logs" / scene).glob("*.log"), "-o", scene)
    assert gain_ns(trace, scene, "--speed-up", wish) == pytest.approx(gain_ms * MS, abs=3 * MS)


@pytest.mark.parametrize("scene", ["serial", "pageable", "pinned"])
def test_the_gain_of_a_finding_on_a_gpu(trace, scene):
    logs = ROOT / "tests/analysis/logs" / scene
    trace("merge", *logs.glob("*.log"), "-o", "report1")
    [finding] = analyze(trace)["findings"]
    assert finding["gain_ns"] == pytest.approx(int((logs / "truth.txt").read_text()), rel=0.05)


@pytest.mark.alone
def test_a_sleeping_function_is_found_by_its_samples(trace, workloads):
    job = Patterns(workloads)("stencil", 1, steps=10, solve=100, tell=1)
    solved_ns = int(trace("-o", "run", *job.command).stdout)
    assert gain_ns(trace, "run", "--speed-up", "solve=2") == pytest.approx(solved_ns / 2, rel=0.15)


@pytest.mark.alone
def test_groups_of_one_program_are_components(trace, workloads):
    job = Patterns(workloads)("two-groups", steps=3, solvers=1, solve=400, assemble=900)
    record(trace, "run", job)
    split = predict(trace, "run", "--split", "patterns:solve=2")["split"]
    assert split == {"patterns:solve": 2, "patterns:assemble": 3}
