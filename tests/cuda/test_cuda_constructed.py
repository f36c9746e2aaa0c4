"""The real collector on constructed records, for what one healthy GPU cannot show."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from cuda.gpu import complaints, counts, line_of, need_collector, work_before_launch
from harness import nvtx_flags

PRELUDE = """
import ctypes
gpu = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
traced = gpu.start()
def kernel(name, device=0, offset_ns=0, duration_ns=5000):
    gpu.launch(name)
    gpu.run(name, device, offset_ns, duration_ns)
"""
ILLEGAL_ADDRESS = 700
LAUNCH_TIMEOUT = 702


@pytest.fixture(scope="module")
def home(prefix, workloads, tmp_path_factory):
    """A folder with the driver and NVML, and below it a toolkit with three CUPTIs."""
    need_collector(prefix)
    flags = nvtx_flags()
    cupti_headers = f"-I{Path(flags[1]).resolve().parents[2]}/extras/CUPTI/include"
    library = workloads.build("cuda/pretend_cuda.c", "-shared", "-fPIC", cupti_headers, *flags)
    folder = tmp_path_factory.mktemp("pretended")
    (folder / "toolkit" / "lib64").mkdir(parents=True)
    cuptis = [f"toolkit/lib64/libcupti.so.{major}" for major in (10, 11, 12, 13)]
    for name in ("libcuda.so.1", "libnvidia-ml.so.1", *cuptis):
        shutil.copy(library, folder / name)
    return folder


@pytest.fixture
def environment(home):
    paths = f"{home}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    return {"LD_LIBRARY_PATH": paths, "CUDA_HOME": str(home / "toolkit")}


@pytest.fixture
def pretend(trace, environment):
    def traced(script, *options, **settings):
        command = [sys.executable, "-S", "-c", PRELUDE + script]
        trace("-t", "cuda", *options, *command, env={**environment, **settings})
        return trace.report()

    return traced


def test_kernels_on_two_devices(pretend):
    report = pretend("kernel(b'_Z3addPf', 0); kernel(b'plain', 1)")
    assert report.rows("SELECT name, device, substr(device_uuid, 1, 6) FROM kernels") == [
        ("add(float*)", 0, "GPU-00"),
        ("plain", 1, "GPU-01"),
    ]
    assert report.column("SELECT duration FROM kernels") == pytest.approx([5000] * 2, rel=0.05)
    assert complaints(report) == {}


def test_a_summary_counts_overlapping_kernels_once_as_busy(pretend):
    script = "kernel(b'_Z3addPf', 0, 0, 10**8); kernel(b'_Z3addPf', 1, 0, 10**8); gpu.copy(0, 0)"
    report = pretend(script + "; import time; time.sleep(0.2)", "--summary")
    assert report.rows(
        "SELECT name, sum(calls), sum(total_ns) FROM totals WHERE role = 'kernel' GROUP BY 1"
    ) == [("add(float*)", 2, pytest.approx(2e8, rel=0.01))]
    assert report.value("SELECT sum(calls) FROM totals WHERE role = 'launch'") == 2
    busy_ns = report.value("SELECT sum(total_ns) FROM time_totals WHERE measure = 'gpu'")
    assert 0.99e8 <= busy_ns <= 1.9e8
    assert report.value("SELECT count(*) FROM events") == 0


def test_a_summary_has_the_bytes_of_nccl(trace, environment, workloads):
    path = workloads.build("cuda/pretend_nccl.c", "-shared", "-fPIC", name="libnccl.so.2")
    script = f"""
for datatype in range(12):
    ctypes.CDLL({str(path)!r}).ncclAllReduce(None, None, 3**datatype, datatype, 0, None, None)
ctypes.CDLL({str(path)!r}).ncclRecv(None, 7, 0, 1, None, None)
"""
    command = [sys.executable, "-S", "-c", PRELUDE + script]
    trace("--summary", "--keep-last", "1h", "-t", "cuda,nccl", *command, env=environment)
    report = trace.report()
    assert report.rows("SELECT sum(calls), sum(bytes) FROM totals WHERE source = 'nccl'") == [
        (13, report.value("SELECT sum(bytes) FROM nccl_operations"))
    ]
    received = "SELECT name, received_bytes FROM totals WHERE received_bytes"
    assert report.rows(received) == [("ncclRecv", 7)]


def test_mig_instances_have_their_own_uuids_and_memory(pretend):
    report = pretend("kernel(b'a'); import time; time.sleep(0.6)", PRETEND_MIG="7")
    assert report.column("SELECT substr(uuid, 1, 6) FROM gpu_devices") == ["MIG-00", "MIG-01"]
    assert report.column("SELECT DISTINCT used_bytes FROM gpu_metrics") == [1000]


def test_nccl_ids_and_kernels_in_groups_and_without_blocking(trace, environment, home, workloads):
    nccl = workloads.build("cuda/pretend_nccl.c", "-shared", "-fPIC", name="libnccl.so.2")
    libraries = [nccl, home / "libcuda.so.1"]
    program = workloads.build("cuda/nccl_splits.c", *libraries)
    trace("-t", "cuda,nccl", program, env=environment)
    report = trace.report()
    # The workload gives each communicator's number as the count of its one operation.
    members = {1: 4, 20: 2, 21: 2, 30: 3, 40: 2, 41: 2, 50: 4, 60: 3, 70: 3, 80: 3, 90: 4}
    assert report.rows(
        "SELECT count, count(*), count(DISTINCT comm_id), count(comm_id) FROM nccl_operations "
        "GROUP BY count"
    ) == [(number, size, 1, size) for number, size in members.items()]
    assert report.value("SELECT count(DISTINCT comm_id) FROM nccl_operations") == len(members)
    assert counts(report, "nccl_kernels", "bytes") == members
    callers = "SELECT DISTINCT object FROM nccl_operations JOIN call_paths USING (event_id)"
    assert report.column(callers) == [str(program)]
    assert complaints(report) == {}


def test_two_copies_of_nccl_through_their_handles(trace, environment, workloads):
    paths = [workloads.build("cuda/pretend_nccl.c", "-shared", "-fPIC", name="libnccl.so.2")]
    paths.append(shutil.copy(paths[0], trace.folder / "libnccl-of-a-wheel.so"))
    script = f"""
assert not hasattr(ctypes.CDLL(None), "ncclAllReduce")
for count, path in enumerate({list(map(str, paths))}, 1):
    ctypes.CDLL(path).ncclAllReduce(None, None, count, 7, 0, None, None)
"""
    trace("-t", "cuda,nccl", sys.executable, "-S", "-c", PRELUDE + script, env=environment)
    assert counts(trace.report(), "nccl_kernels", "bytes") == {4: 1, 8: 1}
    assert complaints(trace.report()) == {}


def test_cupti_is_left_to_a_program_that_takes_it_from_a_handle(pretend, home):
    script = f"""
kernel(b"before")
assert ctypes.CDLL("{home}/toolkit/lib64/libcupti.so.13").cuptiSubscribe(None, None, None) == 0
"""
    report = pretend(script)
    assert counts(report, "kernels") == {"before": 1}
    assert "cuptiSubscribe" in complaints(report)["cupti-conflict"]


@pytest.mark.parametrize(
    "variable, folder",
    [
        ("NVHPC_ROOT", "."),
        ("CUDATOOLKIT_HOME", "cuda/13.0"),
        ("LD_LIBRARY_PATH", "cuda/13.0/lib64"),
        ("LD_LIBRARY_PATH", "cuda/13.0/targets/x86_64-linux/lib"),
    ],
)
def test_cupti_is_found_in_a_toolkits_extras(pretend, trace, home, variable, folder):
    sdk = trace.folder / "sdk"
    cupti = sdk / "cuda/13.0/extras/CUPTI/lib64/libcupti.so.13"
    cupti.parent.mkdir(parents=True)
    (sdk / folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(home / "libcuda.so.1", cupti)
    settings = {"CUDA_HOME": "", "LD_LIBRARY_PATH": str(home), variable: str(sdk / folder)}
    if variable == "LD_LIBRARY_PATH":
        settings[variable] += f":{home}"
    report = pretend("kernel(b'a')", **settings)
    assert cupti.samefile(report.value("SELECT DISTINCT cupti_path FROM gpu_devices"))


def test_another_name_at_the_same_address(pretend):
    report = pretend(
        "name = ctypes.create_string_buffer(8)\n"
        "for name.value in (b'one', b'two', b'one'): kernel(name)"
    )
    assert report.column("SELECT kernel FROM cuda_launches ORDER BY start") == ["one", "two", "one"]


def test_a_pointer_of_another_gpu(pretend):
    report = pretend("gpu.copy(0, 0); gpu.copy(0, 1)")
    assert report.column("SELECT foreign_pointer FROM gpu_copies ORDER BY start") == [0, 1]
    assert report.rows("SELECT name, owner_device, current_device FROM cuda_foreign_pointers") == [
        ("cuMemcpy", 1, 0)
    ]


def test_the_watchdog_ends_a_kernel(pretend):
    report = pretend(
        "gpu.launch(b'quick'); gpu.synchronize(0); gpu.launch(b'slowed');"
        f"gpu.synchronize({LAUNCH_TIMEOUT})"
    )
    assert report.rows("SELECT kernel, is_culprit FROM cuda_fault_candidates") == [("slowed", 1)]
    assert "the watchdog ended a kernel" in complaints(report)["gpu-fault"]
    assert report.column("SELECT has_watchdog FROM gpu_devices") == [1, 1]


@pytest.mark.parametrize("blocking, culprit", [("0", "first"), ("1", "second")])
def test_a_launch_that_returns_a_fault(pretend, blocking, culprit):
    script = f"gpu.launch(b'first'); gpu.launch_in_vain(b'second', {ILLEGAL_ADDRESS})"
    report = pretend(script, CUDA_LAUNCH_BLOCKING=blocking)
    assert report.rows("SELECT kernel, is_culprit FROM cuda_fault_candidates") == [(culprit, 1)]


def test_a_failed_call_has_a_backtrace_without_libdw_in_the_program(
    trace, environment, home, workloads
):
    program = workloads.build("cuda/failing_launch.c", home / "libcuda.so.1")
    maps = trace("-t", "cuda", program, env=environment).stdout
    assert "libtrace-cuda" in maps and "libdw" not in maps
    [(site, backtrace)] = trace.report().rows("SELECT site, backtrace FROM cuda_errors")
    inner, outer, *_ = backtrace.splitlines()
    assert site == inner and inner.startswith("attempt at ") and outer.startswith("main at ")
    assert inner.endswith(line_of("failing_launch.c", "the failing call"))
    assert outer.endswith(line_of("failing_launch.c", "the inlined call"))
    [(stack, place)] = trace.report().rows(
        "SELECT stack, file || ':' || p.line FROM cuda_errors JOIN call_paths p USING (event_id)"
    )
    assert stack.endswith(";main;attempt") and inner.endswith(place)


def test_a_launch_from_a_script_has_the_scripts_functions(pretend):
    report = pretend("kernel(b'a')")
    stack = report.value(
        "SELECT stack FROM call_paths JOIN events USING (event_id) WHERE name GLOB '*Launch*'"
    )
    assert ";<module>;kernel" in stack and "PyEval" not in stack


def test_records_that_never_come_or_have_no_times(pretend):
    report = pretend(
        "for _ in range(5): kernel(b'good')\n"
        "for _ in range(3): kernel(b'timeless', duration_ns=0)\n"
        "for _ in range(2): gpu.launch(b'silent')"
    )
    assert counts(report, "kernels WHERE start > 0") == counts(report, "kernels") == {"good": 5}
    assert report.rows("SELECT code, lost FROM diagnostics") == [("kernels-missing", 5)]
    assert "10 kernel launches were seen, and 5 " in complaints(report)["kernels-missing"]


def test_a_gpu_clock_that_is_behind(pretend):
    report = pretend("kernel(b'early', offset_ns=-500_000_000)")
    assert counts(report, "kernels") == {"early": 1}
    assert work_before_launch(report) == 0
    assert report.column("SELECT code FROM diagnostics") == ["gpu-clock-moved"]


@pytest.mark.parametrize(
    "options, kept",
    [
        (["--kernel", r"^b\(int\)$"], ["b(int)"] * 3),
        (["--kernel-skip", 4], ["a", "b(int)"]),
        (["--kernel", "^a", "--kernel-skip", 1, "--kernel-count", 1], ["a"]),
        (["--kernel", "neither"], []),
    ],
)
def test_choice_of_kernels(pretend, options, kept):
    report = pretend("for name in [b'a', b'_Z1bi'] * 3: kernel(name)", *options)
    assert report.column("SELECT name FROM kernels ORDER BY start") == kept
    assert list(complaints(report)) == ([] if kept else ["no-kernel-chosen"])


@pytest.mark.parametrize(
    "driver, capability, major",
    [(13000, 90, 13), (12040, 90, 12), (13000, 70, 12), (11040, 61, 11)],
)
def test_cupti_fits_the_driver_and_the_gpu(pretend, home, driver, capability, major):
    report = pretend("kernel(b'a')", PRETEND_DRIVER=str(driver), PRETEND_CAPABILITY=str(capability))
    assert report.column("SELECT DISTINCT cupti_path FROM gpu_devices") == [
        f"{home}/toolkit/lib64/libcupti.so.{major}"
    ]


@pytest.mark.parametrize(
    "file, settings, reason",
    [
        ("toolkit/lib64/libcupti.so.10", {}, "older than CUPTI 11.2"),
        ("toolkit/lib64/libcupti.so.13", {"PRETEND_DRIVER": "12040"}, "newer than the driver"),
        ("toolkit/lib64/libcupti.so.13", {"PRETEND_CAPABILITY": "70"}, "no longer supports"),
        ("toolkit/lib64/libcupti.so.11", {"PRETEND_CAPABILITY": "100"}, "needs CUPTI 12.8"),
        (".", {}, "no libcupti.so for a CUDA 13.0 driver"),
    ],
)
def test_a_cupti_that_does_not_fit_is_the_stated_reason(pretend, home, file, settings, reason):
    report = pretend("assert not traced", "--cupti", home / file, **settings)
    assert list(complaints(report)) == ["no-cupti"]
    assert reason in complaints(report)["no-cupti"]


def test_lost_cuda_is_told_though_it_was_not_asked_for(trace, environment, home):
    done = trace("--cupti", home, sys.executable, "-S", "-c", PRELUDE, env=environment)
    assert "CUDA is not traced" in done.stderr
    assert list(complaints(trace.report())) == ["no-cupti"]


def test_another_injected_tool_is_the_stated_reason(pretend, trace):
    done = trace("true", env={"CUDA_INJECTION64_PATH": "/old/profiler.so"})
    assert "/old/profiler.so" in done.stderr
    assert list(complaints(trace.report())) == ["other-injection"]


def test_many_calls_do_not_push_out_a_long_kernels_launch(pretend):
    report = pretend(
        "gpu.launch(b'long')\n"
        "for _ in range(100_000): gpu.copy(0, 0)\n"
        "gpu.return_to(2); gpu.run(b'long', 0, 0, 5000)"
    )
    assert report.rows(
        "SELECT l.kernel FROM kernels k JOIN cuda_launches l ON l.event_id = k.launch_event"
    ) == [("long",)]


def test_doctor_names_driver_gpus_and_cupti(trace, environment, home):
    printed = trace("doctor", env={**environment, "PRETEND_CAPABILITY": "70"}, status=None).stdout
    assert "supports CUDA 13.0" in printed
    assert printed.count("compute capability 7.0") == 2
    assert f"{home}/toolkit/lib64/libcupti.so.12" in printed


@pytest.mark.parametrize(
    "settings, cure",
    [
        ({"PRETEND_DRIVER": "10020"}, "--cupti PATH"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "unset it"),
        ({"CUDA_INJECTION64_PATH": "/old/profiler.so"}, "unset it"),
    ],
)
def test_doctor_gives_the_cure(trace, environment, settings, cure):
    lines = trace("doctor", env={**environment, **settings}, status=None).stdout.splitlines()
    assert len([line for line in lines if line.startswith("warning") and cure in line]) == 1
