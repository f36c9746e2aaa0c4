"""Calls that fail on a real GPU. The program must get the codes that it gets untraced."""

import pytest
from cuda.gpu import build, complaints, line_of, needs_gpu
from harness import run

pytestmark = needs_gpu

STRAY = "stray(float*)"


@pytest.fixture
def fail(trace, workloads):
    def traced(scene, *options):
        command = [build(workloads, "faults.cu"), *scene.split()]
        assert trace(*options, *command).stdout == run(command, trace.folder).stdout
        return trace.report()

    return traced


def candidates(report):
    return report.rows("SELECT kernel, is_culprit FROM cuda_fault_candidates ORDER BY launch_start")


def test_the_only_kernel_under_way_is_the_culprit(fail):
    report = fail("illegal 0")
    assert candidates(report) == [(STRAY, 1)]
    assert f"the kernel at fault is {STRAY}" in complaints(report)["gpu-fault"]
    name, error, site = report.rows("SELECT name, error, site FROM cuda_errors ORDER BY start")[0]
    assert (name, error) == ("cudaDeviceSynchronize", "cudaErrorIllegalAddress")
    assert site.endswith(line_of("faults.cu", "the fault surfaces */"))


def test_a_late_fault_has_candidates(fail):
    report = fail("illegal 3")
    innocent = ("fill(float*, float)", 0)
    assert candidates(report) == [("spin(long long)", 0), (STRAY, 0), *[innocent] * 3]
    assert "--cuda-find-culprit" in complaints(report)["gpu-fault"]
    assert report.value("SELECT count(*) FROM events WHERE start < 0") == 0


def test_the_option_finds_the_culprit(fail):
    assert candidates(fail("illegal 3", "--cuda-find-culprit")) == [(STRAY, 1)]


def test_refused_calls_show_their_limits(fail):
    report = fail("refused")
    rows = report.rows("SELECT resource, asked, allowed, site FROM cuda_errors ORDER BY start")
    assert [(row[0].split(" (")[0], *row[1:3]) for row in rows[:4]] == [
        ("threads per block", 2048, 1024),
        ("threads per block of this kernel", 256, 128),
        ("dynamic shared bytes", 100000, 49152),
        ("grid y", 70000, 65535),
    ]
    assert rows[4][:2] == ("device bytes", 1 << 46)
    assert rows[1][3].endswith(line_of("faults.cu", "narrow<<<"))
    assert rows[4][3].endswith(line_of("faults.cu", "too much"))
    assert complaints(report) == {}
