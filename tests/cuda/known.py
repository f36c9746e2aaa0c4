"""What the reports of some workloads must hold, whether made now or from a recorded log."""

import json
from pathlib import Path

import pytest
from analysis.planted import analyze
from cuda.gpu import complaints, counts, line_of, work_before_launch

MIB = 1 << 20
STRAY = "stray(float*)"


def candidates(report):
    return report.rows("SELECT kernel, is_culprit FROM cuda_fault_candidates ORDER BY launch_start")


def check_halo(report):
    """halo.cu on two ranks."""
    for rank in (0, 1):
        own = f"events WHERE rank = {rank} AND source"
        assert counts(report, f"{own} = 'gpu'") == {
            "fill(float*, float)": 1,
            "void scale<2>(float*)": 5,
            "spin(long long)": 5,
            "memcpy device to host": 5,
            "memcpy host to device": 5,
        }
        assert counts(report, f"{own} = 'cuda' AND name LIKE 'cuda%'") == {
            "cudaMalloc": 1,
            "cudaLaunchKernel": 11,
            "cudaMemcpy": 10,
            "cudaFree": 1,
        }
        assert counts(report, f"{own} = 'nvtx'") == {"step": 5, "compute": 5, "exchange": 5}
        assert counts(report, f"{own} = 'mpi' AND name NOT LIKE 'MPI_Comm_%'") == {
            "MPI_Init": 1,
            "MPI_Sendrecv": 5,
            "MPI_Allreduce": 5,
            "MPI_Finalize": 1,
        }
    assert counts(report, "gpu_work", "range_name") == {None: 2, "compute": 20, "exchange": 20}
    assert work_before_launch(report) == 0
    assert complaints(report) == {}


def check_ocean(report):
    """Five steps of ocean.c on a GPU, as rank 2 of three programs."""
    assert report.rows("SELECT DISTINCT rank FROM openacc_events") == [(2,)]
    assert report.rows(
        "SELECT a.function, count(*) FROM kernels k "
        "JOIN openacc_events a ON a.event_id = k.operation_event AND a.start < k.start "
        "WHERE a.kind = 'compute' AND NOT a.on_host GROUP BY 1"
    ) == [("advect", 5), ("mix", 10)]
    assert report.rows(
        "SELECT a.name, c.direction FROM gpu_copies c "
        "JOIN openacc_events a ON a.event_id = c.operation_event WHERE c.bytes >= 32768 "
        "GROUP BY a.event_id ORDER BY a.start"
    ) == [
        ("enter data", "host to device"),
        ("update", "device to host"),
        ("exit data", "device to host"),
    ]
    # Each step's message leaves after its three kernels have ended.
    assert report.column(
        "SELECT (SELECT count(*) FROM kernels WHERE end < send_start) FROM messages "
        "WHERE src_rank = 2 AND dst_rank = 0 AND recv_end > send_start ORDER BY send_start"
    ) == [3, 6, 9, 12, 15]
    assert complaints(report) == {}


def check_graph(report):
    """work.cu graph, by node."""
    assert (
        report.rows(
            "SELECT e.name, count(*), count(DISTINCT graph_node) FROM kernels k "
            "JOIN events e ON e.event_id = k.launch_event GROUP BY launch_event"
        )
        == [("cudaGraphLaunch", 3, 3)] * 10
    )
    assert report.column("SELECT captured FROM cuda_launches") == [1] * 3
    assert work_before_launch(report) == 0
    assert complaints(report) == {}


def check_streams(report):
    """work.cu streams."""
    assert (
        report.rows(
            "SELECT count(*), count(DISTINCT tid), sum(kind = 'copy') FROM gpu_work GROUP BY stream"
        )
        == [(50, 1, 25)] * 4
    )
    assert report.column(
        "SELECT priority FROM cuda_streams WHERE kind = 'non-blocking' "
        "AND stream IN (SELECT stream FROM kernels) ORDER BY 1"
    ) == [-1, -1, 0, 0]
    for name in ("cudaEventRecord", "cudaStreamWaitEvent", "cudaStreamSynchronize"):
        assert report.column(
            "SELECT stream FROM cuda_syncs WHERE name = ? ORDER BY 1", name
        ) == report.column("SELECT DISTINCT stream FROM kernels ORDER BY 1")
    assert report.value("SELECT count(*) FROM events WHERE name = 'cudaEventQuery'") <= 8
    assert report.value("SELECT sum(count) FROM events WHERE name = 'cudaEventQuery'") > 100
    assert work_before_launch(report) == 0


def check_memory(report):
    """work.cu memory."""
    assert report.rows(
        "SELECT bytes, pool IS NOT NULL, end IS NULL, leaked FROM gpu_allocations ORDER BY start"
    ) == [(8 * MIB, 0, 0, 0), (2 * MIB, 0, 1, 1), (4 * MIB, 0, 0, 0), (MIB, 1, 0, 0)]
    assert report.value("SELECT bytes FROM gpu_memory_peaks") == 10 * MIB


def check_illegal(report):
    """faults.cu illegal 3."""
    innocent = ("fill(float*, float)", 0)
    assert candidates(report) == [("spin(long long)", 0), (STRAY, 0), *[innocent] * 3]
    assert "--cuda-find-culprit" in complaints(report)["gpu-fault"]
    assert report.value("SELECT count(*) FROM events WHERE start < 0") == 0


def check_refused(report):
    """faults.cu refused."""
    rows = report.rows("SELECT resource, asked, allowed FROM cuda_errors ORDER BY start")
    assert [(row[0].split(" (")[0], *row[1:3]) for row in rows[:4]] == [
        ("threads per block", 2048, 1024),
        ("threads per block of this kernel", 256, 128),
        ("dynamic shared bytes", 100000, 49152),
        ("grid y", 70000, 65535),
    ]
    assert rows[4][:2] == ("device bytes", 1 << 46)


def check_loads(report, truth):
    """loads.py, and what it printed. The counters lag, so a range's first readings are left out."""

    def during(name, figure):
        return report.value(
            f"SELECT {figure} FROM gpu_counters c, nvtx_ranges r "
            "WHERE r.name = ? AND c.start > r.start + 2e8 AND c.end < r.end",
            name,
        )

    assert during("product", "min(tensor_percent)") > 60 > during("product", "max(dram_percent)")
    assert during("copy", "min(dram_percent)") > 60
    assert during("copy", "max(tensor_percent)") < 1
    assert during("upload", "max(sm_percent)") < 1
    assert report.value(
        "SELECT sum(pcie_received_bytes) FROM gpu_counters, nvtx_ranges r "
        "WHERE r.name = 'upload' AND gpu_counters.end > r.start"
    ) == pytest.approx(
        truth["uploaded_bytes"], rel=0.25
    )  # with the packets' headers
    assert report.value(
        "SELECT sum(1.0 * energy_mj * (min(c.end, r.end) - max(c.start, r.start)) / c.duration) "
        "FROM gpu_counters c, nvtx_ranges r WHERE r.name = 'all' AND c.end > r.start "
        "AND c.start < r.end"
    ) == pytest.approx(truth["energy_mj"], rel=0.05)


def check_starved(findings, lost_ns):
    """starved.py, and what it printed."""
    first = findings[0]
    assert (first["kind"], first["cause_function"]) == ("gpu-idle", "augment")
    assert place_of(first) == line_of("starved.py", "number * number")
    assert first["cost_ns"] == pytest.approx(lost_ns, rel=0.1)


def place_of(finding):
    return f"{Path(finding['cause_file']).name}:{finding['cause_line']}"


def check_currents(trace, loop_ns, faster_loop_ns):
    """report1 is of currents.f90 between two partners. The times are what it printed then, and
    with half the sweeps."""
    first = analyze(trace)["findings"][0]
    assert (first["ranks"], first["cause_ranks"], first["cause"]) == ([0, 1], [2], "gpu")
    assert place_of(first) == line_of("currents.f90", "gang vector")
    assert "kernel advect_$_omp_fn$0" in first["text"]
    for name in "advect", "advect_$_omp_fn$0":
        done = trace("predict", "report1", "--speed-up", f"{name}=2", "--format", "json")
        prediction = json.loads(done.stdout)
        gain_ns = prediction["replayed_ns"] - prediction["predicted_ns"]
        print(f"{name}: {gain_ns} ns predicted, and {loop_ns - faster_loop_ns} gained")
        assert gain_ns == pytest.approx(loop_ns - faster_loop_ns, rel=0.1)
