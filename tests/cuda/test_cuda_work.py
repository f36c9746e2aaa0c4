"""Real CUDA programs on a real GPU, against what they are known to do."""

import signal
import subprocess

import pytest
from cuda.gpu import (
    OTHER_CUPTIS,
    build,
    complaints,
    counts,
    line_of,
    needs_gpu,
    toolkit,
    work_before_launch,
)
from cuda.known import MIB, check_graph, check_memory, check_streams
from harness import run

pytestmark = needs_gpu

CUPTI_12 = 19
FILL = "fill(float*, float)"
SCALE = "void scale<2>(float*)"


@pytest.fixture
def play(trace, workloads):
    def traced(scene, *options, status=0, env=None):
        program = build(workloads, "work.cu")
        trace(*options, program, *scene.split(), status=status, env=env)
        return trace.report()

    return traced


def check_counted(report):
    assert report.rows("SELECT kind, name, range_name FROM gpu_work ORDER BY start") == [
        ("copy", "memcpy host to device", None),
        ("memset", "memset", None),
        *[("kernel", FILL, "outer")] * 3,
        ("kernel", SCALE, "inner"),
        ("copy", "memcpy device to device", "outer"),
        ("copy", "memcpy device to host", None),
    ]
    assert work_before_launch(report) == 0
    assert complaints(report) == {}


def test_work_and_calls_are_exactly_those_made(play):
    report = play("counted")
    check_counted(report)
    calls = counts(report, "events WHERE source = 'cuda' AND name LIKE 'cuda%'")
    assert calls == {
        "cudaMalloc": 2,
        "cudaHostAlloc": 1,
        "cudaMemcpy": 2,
        "cudaMemset": 1,
        "cudaLaunchKernel": 4,
        "cudaMemcpyAsync": 1,
        "cudaDeviceSynchronize": 1,
        "cudaFree": 1,
    }
    assert report.rows("SELECT bytes, src_memory, dst_memory FROM gpu_copies ORDER BY start") == [
        (MIB, "pageable", "device"),
        (MIB, "device", "device"),
        (MIB, "device", "pinned"),
    ]
    assert report.rows("SELECT bytes, value FROM gpu_memsets") == [(MIB // 2, 7)]
    assert report.rows(
        "SELECT grid_x, grid_y, block_x, dynamic_shared_bytes FROM kernels WHERE name = ?", SCALE
    ) == [(8, 2, 128, 1024)]
    synced = report.value("SELECT end FROM events WHERE name = 'cudaDeviceSynchronize'")
    assert report.value("SELECT max(end) FROM gpu_work") < synced


@pytest.mark.parametrize("cupti", OTHER_CUPTIS)
def test_other_cupti(play, cupti):
    report = play("counted", "--cupti", cupti)
    assert report.value("SELECT cupti_path FROM gpu_devices LIMIT 1").startswith(cupti)
    if report.value("SELECT cupti_version FROM gpu_devices LIMIT 1") >= CUPTI_12:
        check_counted(report)
        return
    # CUPTI 11 cannot follow the launches of CUDA 13's runtime. It must not tie them wrongly.
    assert counts(report, "kernels") == {FILL: 3, SCALE: 1}
    assert report.value("SELECT count(launch_event) FROM kernels") == 0
    assert list(complaints(report)) == ["cupti-too-old"]


def test_copies_of_other_shapes(play):
    report = play("shapes")
    assert report.rows("SELECT direction, bytes FROM gpu_copies ORDER BY launch_start") == [
        ("host to device", 512),
        ("host to array", 768),
        ("array to host", 1024),
        ("device to array", 1280),
        ("array to device", 1536),
        ("host to device", 256),
        ("device to device", 4096),
    ]
    assert report.column("SELECT bytes FROM gpu_memsets") == [1792]
    assert work_before_launch(report) == 0


def test_launches_of_other_kinds(play):
    assert play("launches").rows(
        "SELECT l.name, l.kernel, k.name, k.grid_x FROM kernels k "
        "JOIN cuda_launches l ON l.event_id = k.launch_event ORDER BY k.start"
    ) == [("cudaLaunchCooperativeKernel", SCALE, SCALE, 2), ("cudaLaunchKernelExC", FILL, FILL, 3)]


def test_occupancy_is_what_cuda_calculates(trace, workloads):
    printed = trace(build(workloads, "work.cu"), "occupancy").stdout
    expected = [float(word) for word in printed.split()]
    assert len(set(expected)) > 3
    found = trace.report().column("SELECT occupancy FROM kernels ORDER BY start")
    assert found == pytest.approx(expected)


def test_device_is_as_nvidia_smi_has_it(play):
    report = play("idle 1")
    fields = "--query-gpu=index,uuid,name"
    listed = subprocess.check_output(["nvidia-smi", fields, "--format=csv,noheader"], text=True)
    index, uuid, name = report.rows("SELECT smi_index, uuid, name FROM gpu_devices")[0]
    assert f"{index}, {uuid}, {name}" in listed.splitlines()
    assert report.column("SELECT DISTINCT device_uuid FROM kernels") == [uuid]
    assert report.value("SELECT count(*) FROM gpu_metrics WHERE power_mw AND sm_mhz AND used_bytes")


def test_graph_by_node(play):
    report = play("graph")
    check_graph(report)


def test_graph_as_a_whole(play):
    report = play("graph", "--cuda-graph-trace=graph")
    assert counts(report, "gpu_work WHERE duration > 190000") == {"graph": 10}
    assert report.value("SELECT count(*) FROM kernels") == 0
    assert complaints(report) == {}


def test_streams_of_four_threads(play):
    report = play("streams")
    check_streams(report)


@pytest.mark.parametrize("scene, kernels", [("forked", 10), ("abrupt", 5), ("reset", 10)])
def test_no_kernel_is_lost(play, scene, kernels):
    report = play(scene)
    assert counts(report, "kernels") == {FILL: kernels}
    assert work_before_launch(report) == 0
    assert complaints(report) == {}


def test_a_minute_of_idleness(play):
    report = play("idle 60")
    assert counts(report, "kernels") == {FILL: 100}
    assert work_before_launch(report) == 0


def test_kill_loses_under_a_second(play):
    report = play("killed 300", status=-signal.SIGKILL)
    kept = report.value("SELECT count(*) FROM kernels")
    assert 200 <= kept < 300
    assert f"300 kernel launches were seen, and {kept} " in complaints(report)["kernels-missing"]


def test_a_blocked_call_outlives_a_kill(play):
    report = play("hung", status=-signal.SIGALRM)
    assert report.column("SELECT name FROM events WHERE end IS NULL") == ["cudaDeviceSynchronize"]
    assert counts(report, "kernels") == {FILL: 5}
    assert "6 kernel launches were seen, and 5 " in complaints(report)["kernels-missing"]


def test_work_beside_a_persistent_kernel(trace, workloads):
    grown_bytes = int(trace(build(workloads, "work.cu"), "persistent").stdout)
    print(f"the process grew by {grown_bytes} bytes")
    assert grown_bytes < 3 * MIB
    assert counts(trace.report(), "kernels") == {FILL: 41, "spin(long long)": 1}
    assert work_before_launch(trace.report()) == 0


def test_allocations_peak_and_leak(play):
    report = play("memory")
    check_memory(report)
    site = report.value("SELECT site FROM gpu_allocations WHERE leaked")
    assert site.endswith(line_of("work.cu", "the leak"))


def test_unified_memory_migrates(play):
    report = play("managed")
    moved = dict(
        report.rows("SELECT dst_device IS NULL, sum(bytes) FROM gpu_migrations GROUP BY 1")
    )
    assert moved == {0: MIB, 1: MIB}, complaints(report)


@pytest.mark.parametrize("trigger", ["cudaProfilerApi", "nvtx --nvtx-capture=round"])
@pytest.mark.parametrize("end, kernels", [("stop", 1), ("repeat:2", 3), ("repeat", 6)])
def test_capture_range(play, trigger, end, kernels):
    report = play("rounds", "-c", *trigger.split(), f"--capture-range-end={end}")
    assert counts(report, "kernels") == {SCALE: kernels}
    assert complaints(report) == {}


def test_kernel_filter_with_skip_and_count(play):
    report = play("rounds", "--kernel", "scale<[0-9]>", "--kernel-skip=1", "--kernel-count=2")
    second_round = report.column("SELECT event_id FROM events WHERE name = 'round' ORDER BY start")[
        1
    ]
    assert report.rows("SELECT name, range_event FROM kernels") == [(SCALE, second_round)] * 2
    assert report.value("SELECT count(*) FROM cuda_launches") == 2
    assert complaints(report) == {}


def test_kernels_only(play):
    report = play("counted", "--cuda-kernels-only")
    assert counts(report, "gpu_work") == {FILL: 3, SCALE: 1}
    assert counts(report, "kernels", "range_name") == {"outer": 3, "inner": 1}
    assert work_before_launch(report) == 0


def test_hidden_gpus_are_the_stated_reason(play):
    report = play("counted", "-t", "cuda", status=1, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "CUDA_VISIBLE_DEVICES is empty" in "".join(complaints(report).values())


def test_a_wrong_cupti_leaves_the_program_alone(trace, workloads):
    program = build(workloads, "work.cu")
    wrong = next(toolkit().rglob("libcudart.so.*"))
    done = trace("-t", "cuda", "--cupti", wrong, program, "counted")
    assert done.stdout == run([program, "counted"], trace.folder).stdout
    assert "it is not CUPTI" in complaints(trace.report())["no-cupti"]
