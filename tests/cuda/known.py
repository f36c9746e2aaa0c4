"""What the reports of some workloads must hold, whether made now or from a recorded log."""

from cuda.gpu import complaints, counts, work_before_launch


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
