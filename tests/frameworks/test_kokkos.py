"""-t kokkos, with Debian's serial Kokkos 3.4, and with a Kokkos for CUDA where there is one."""

import os
from pathlib import Path

import pytest
from cuda.gpu import complaints, counts, needs_gpu
from harness import ROOT, need, run

HEADERS = Path("/usr/include/trilinos")


@pytest.fixture
def heat(workloads):
    if not (HEADERS / "Kokkos_Core.hpp").exists():
        pytest.skip("libtrilinos-kokkos-dev is not installed")
    flags = ["-O0", "-g0", "-DCOUNT_FENCES", "-isystem", HEADERS, "-ltrilinos_kokkoscore"]
    return workloads.build("frameworks/heat.cpp", *flags, compiler="c++")


def check_labels(report):
    assert report.rows(
        "SELECT kind, name FROM kokkos_events WHERE kind NOT IN ('fence', 'copy') "
        "AND name NOT LIKE 'Kokkos::%' AND end NOTNULL ORDER BY end"
    ) == [("for", "warm"), ("reduce", "total"), ("region", "step")] * 3 + [("scan", "running sum")]
    [(name, size)] = report.rows("SELECT name, bytes FROM kokkos_events WHERE kind = 'copy'")
    assert name.startswith("sums (") and ") to heat (" in name and size == 8000
    assert complaints(report) == {}


def test_labels_and_no_added_fence(trace, heat):
    done, bare = trace("-t", "kokkos", heat), run([heat], trace.folder)
    assert done.stdout == bare.stdout and "Kokkos" not in done.stderr
    check_labels(trace.report())


@pytest.mark.parametrize("by_variable", [True, False])
def test_the_users_tool_keeps_its_place(trace, workloads, heat, by_variable):
    tool = workloads.build("frameworks/kokkos_tool.c", "-shared", "-fPIC")
    env = {"KOKKOS_PROFILE_LIBRARY": str(tool)} if by_variable else {}
    command = [heat] if by_variable else [heat, f"--kokkos-tools-library={tool}"]
    output = trace("-t", "kokkos", *command, env=env).stdout
    assert output == run(command, trace.folder, env=env).stdout
    assert output.count("tool saw total") == 3
    assert output.splitlines()[-1] != run([heat], trace.folder).stdout.splitlines()[-1]  # fences
    assert "loads one tool" in complaints(trace.report())["other-injection"]


@needs_gpu
@pytest.mark.skipif("TRACE_KOKKOS" not in os.environ, reason="needs a Kokkos for CUDA")
def test_labels_name_cuda_kernels(trace):
    kokkos, source = Path(os.environ["TRACE_KOKKOS"]), ROOT / "tests/workloads/frameworks/heat.cpp"
    flags = "-std=c++17 -arch=native --extended-lambda -x cu -o heat -lkokkoscore -lcuda -ldl"
    folders = [f"-I{kokkos}/include", f"-L{kokkos}/lib"]
    run([need("nvcc"), *flags.split(), *folders, source], trace.folder)
    done = trace("-t", "cuda,kokkos", "./heat")
    assert done.stdout == "total 3000\n" and "Kokkos" not in done.stderr
    report = trace.report()
    check_labels(report)
    labelled = "kernels WHERE range_name NOT LIKE 'Kokkos::%'"
    assert counts(report, labelled, "range_name") == {"warm": 3, "total": 3, "running sum": 2}
    trace("-t", "cuda", "./heat")
    waits = "events WHERE role = 'device-wait'"
    assert counts(report, waits) == counts(trace.report("report2"), waits)
