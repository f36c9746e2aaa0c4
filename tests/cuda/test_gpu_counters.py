"""--gpu-metrics-devices, with a pretended NVML anywhere, and on a real GPU."""

import json
import sys
from pathlib import Path

import pytest
from analysis.planted import analyze
from cuda.gpu import SOURCES, complaints, needs_gpu
from cuda.known import check_loads
from harness import need

needs_no_gpu = pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="the real NVML is here")
WATCHED = "SELECT DISTINCT smi_index FROM gpu_counters ORDER BY 1"


@pytest.fixture
def pretended(workloads):
    library = workloads.build("cuda/pretend_nvml.c", "-shared", "-fPIC", name="libnvidia-ml.so.1")
    return {"LD_LIBRARY_PATH": str(library.parent)}


@needs_no_gpu
def test_each_gpu_is_read_once_for_all_ranks(trace, pretended):
    trace("--gpu-metrics-devices=all", need("mpirun.openmpi"), "-n", 2, "sleep", 2, env=pretended)
    report = trace.report()
    assert report.column(WATCHED) == [0, 1, 2]
    assert not report.rows(
        "SELECT 1 FROM gpu_counters a JOIN gpu_counters b USING (uuid) "
        "WHERE a.start < b.start AND b.start < a.end"
    )
    assert report.rows(
        "SELECT DISTINCT uuid, throttle, sm_mhz, lost_clock_percent, celsius FROM gpu_counters "
        "ORDER BY 1"
    ) == [
        ("GPU-00f3", "", 2000, 0, None),
        ("GPU-10f3", "heat", 1500, 25, None),
        ("GPU-20f3", "", 2000, 0, None),
    ]
    assert report.rows(
        "SELECT DISTINCT smi_index, sm_percent, occupancy_percent, tensor_percent, dram_percent, "
        "fp64_percent, fp32_percent, round(pcie_sent_bytes * 1e9 / duration / 1048576), "
        "round(nvlink_sent_bytes * 1e9 / duration / 1048576), nvlink_received_bytes "
        "FROM gpu_counters WHERE smi_index != 1 AND duration > 1.1e8 ORDER BY 1"
    ) == [(0, 2, 3, 5, 10, 11, 12, 20, 61, None), (2, *[None] * 9)]
    assert not report.rows("SELECT 1 FROM gpu_counters WHERE duration < 0.99e8 AND sm_percent")
    assert "GPU 2 has only its energy" in complaints(report)["no-gpu-activity"]

    gpus = analyze(trace)["gpus"]
    assert [gpu["watts"] for gpu in gpus] == pytest.approx([300, 200, 100], rel=0.2)
    assert "in all" in trace("analyze", "report1").stdout.partition("\nGPUs")[2]
    trace("export", "report1", "--type", "json", "-o", "tracks.json")
    assert "node GPU 1, tensor active" in (trace.folder / "tracks.json").read_text()


@pytest.mark.parametrize(
    "devices, visible, watched",
    [("0,2", "1", [0, 2]), ("cuda-visible", "GPU-2,1", [1, 2]), ("7", "", [])],
)
def test_choice_of_gpus(trace, pretended, devices, visible, watched):
    options = [f"--gpu-metrics-devices={devices}", "--gpu-metrics-frequency=10000", "-s", "none"]
    done = trace(*options, "sleep", 1, env={**pretended, "CUDA_VISIBLE_DEVICES": visible})
    assert "8 times a second" in done.stderr
    assert trace.report().column(WATCHED) == watched
    assert ("no-gpu-counters" in complaints(trace.report())) == (not watched)


@needs_no_gpu
def test_without_nvml_the_job_runs(trace):
    assert trace("--gpu-metrics-devices=all", "echo", "ran").stdout == "ran\n"
    assert "NVML" in complaints(trace.report())["no-gpu-counters"]


def test_a_bad_list_is_refused(trace):
    assert "names no GPUs" in trace("--gpu-metrics-devices=0,x", "true", status=2).stderr


@needs_gpu
def test_a_product_is_tensor_work_and_a_copy_dram_work(trace):
    pytest.importorskip("pynvml")
    done = trace("--gpu-metrics-devices=cuda-visible", sys.executable, SOURCES / "loads.py")
    check_loads(trace.report(), json.loads(done.stdout))
