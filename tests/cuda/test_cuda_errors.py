"""Calls that fail on a real GPU. The program must get the codes that it gets untraced."""

import pytest
from cuda.gpu import build, complaints, line_of, needs_gpu
from cuda.known import STRAY, candidates, check_illegal, check_refused
from harness import need, run

pytestmark = needs_gpu


@pytest.fixture
def fail(trace, workloads):
    def traced(scene, *options, env=None):
        command = [build(workloads, "faults.cu"), *scene.split()]
        untraced = run(command, trace.folder, env=env)
        assert trace(*options, *command, env=env).stdout == untraced.stdout
        return trace.report()

    return traced


def test_the_only_kernel_under_way_is_the_culprit(fail):
    report = fail("illegal 0")
    assert candidates(report) == [(STRAY, 1)]
    assert f"the kernel at fault is {STRAY}" in complaints(report)["gpu-fault"]
    name, error, site = report.rows("SELECT name, error, site FROM cuda_errors ORDER BY start")[0]
    assert (name, error) == ("cudaDeviceSynchronize", "cudaErrorIllegalAddress")
    assert site.endswith(line_of("faults.cu", "the fault surfaces */"))


def test_a_late_fault_has_candidates(fail):
    report = fail("illegal 3")
    check_illegal(report)


def test_the_option_finds_the_culprit(fail):
    assert candidates(fail("illegal 3", "--cuda-find-culprit")) == [(STRAY, 1)]


def test_a_blocking_launch_is_its_own_culprit(fail):
    assert candidates(fail("illegal 3", env={"CUDA_LAUNCH_BLOCKING": "1"})) == [(STRAY, 1)]


@pytest.mark.parametrize("options", [[], ["--cuda-find-culprit"]])
def test_a_fault_in_a_graph(fail, options):
    report = fail("graph", *options)
    assert candidates(report) == [(None, 1)]
    assert "a graph is at fault" in complaints(report)["gpu-fault"]


def test_a_memory_checker_still_finds_the_fault(trace, workloads):
    done = trace(need("compute-sanitizer"), build(workloads, "faults.cu"), "illegal")
    assert "Invalid __global__ write" in done.stdout
    assert "memory checker" in complaints(trace.report())["cupti-conflict"]


def test_refused_calls_show_their_limits(fail):
    report = fail("refused")
    check_refused(report)
    sites = report.column("SELECT site FROM cuda_errors ORDER BY start")
    assert sites[1].endswith(line_of("faults.cu", "narrow<<<"))
    assert sites[4].endswith(line_of("faults.cu", "too much"))
    assert complaints(report) == {}
