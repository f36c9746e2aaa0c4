"""Large counts, partitioned requests, persistent collectives and sessions."""

import pytest
from mpi.libraries import each_library
from mpi.scenes import played

scenes = played("version4.c", 2)


def test_large_counts(scenes):
    assert scenes.messages("large") == [(r, 1 - r, 4, 12, "MPI_Wait", "MPI_Wait") for r in (0, 1)]
    nowhere = scenes.rows("large", 0, "name, bytes", "mpi_point_to_point", "peer_kind = 'none'")
    assert nowhere == [("MPI_Send_c", 5_000_000_000)]
    assert scenes.rows("large", 1, "send_bytes, recv_bytes", "collectives") == [(8, 12)]


def test_each_start_of_a_partitioned_request_is_a_message(scenes):
    assert scenes.messages("partitioned") == [(0, 1, 6, 32, "MPI_Wait", "MPI_Wait")] * 2


def test_each_start_of_a_persistent_collective_is_an_instance(scenes):
    instances = scenes.report.rows(
        """SELECT count(*), min(root), sum(send_bytes), sum(recv_bytes), operation
           FROM collectives WHERE name = 'MPI_Start' GROUP BY comm_id, instance"""
    )
    assert instances == [(2, 1, 12, 12, "MPI_Bcast_init")] * 3


@each_library
def test_a_session_without_init(trace, workloads, mpi):
    if "no MPI 4" in trace(*mpi.launch(2, mpi.build(workloads, "version4.c"), "session")).stdout:
        pytest.skip("the library is older than MPI 4")
    found = trace.report().rows(
        "SELECT src_rank, dst_rank, tag, bytes FROM messages WHERE send_start < recv_end ORDER BY 1"
    )
    assert found == [(0, 1, 3, 8), (1, 0, 3, 8)]
