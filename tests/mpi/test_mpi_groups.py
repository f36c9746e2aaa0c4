"""What collectives, communicators, windows and files meant."""

import pytest
from mpi.scenes import played

scenes = played("groups.c", 4)


@pytest.mark.parametrize("rank", range(4))
def test_collectives_have_root_and_bytes(scenes, rank):
    own = 4 * (rank + 1)
    columns = "instance, name, root, send_bytes, recv_bytes"
    assert scenes.rows("collectives", rank, columns, "collectives") == [
        (0, "MPI_Allgather", None, 8, 32),
        (1, "MPI_Gather", 1, 12, 48 if rank == 1 else 0),
        (2, "MPI_Scatterv", 3, 40 if rank == 3 else 0, own),
        (3, "MPI_Bcast", 2, *((40, 0) if rank == 2 else (0, 40))),
        (4, "MPI_Reduce", 0, 24, 0 if rank else 24),
        (5, "MPI_Alltoallv", None, 40, 4 * own),
        (6, "MPI_Reduce_scatter", None, 40, own),
        (7, "MPI_Iallreduce", None, 28, 28),
    ]


def test_every_instance_has_all_members_in_one_call(scenes):
    instances = scenes.report.rows(
        """SELECT count(*) = size, count(DISTINCT c.name) FROM collectives c
           LEFT JOIN communicators USING (comm_id) GROUP BY comm_id, instance"""
    )
    assert set(instances) == {(1, 1)}


def test_communicators_have_one_identity_and_their_members(scenes):
    members = {}
    for name, made_by, side, rank in scenes.report.rows(
        """SELECT name, made_by, side, rank FROM communicators JOIN communicator_members
           USING (comm_id) WHERE made_by NOT IN ('MPI_Comm_dup', 'MPI_File_open')
           AND object = 'communicator' ORDER BY comm_id, side, comm_rank"""
    ):
        members.setdefault((name, made_by), [[], []])[side].append(rank)
    assert members == {
        ("even", "MPI_Comm_split"): [[2, 0], []],
        ("odd", "MPI_Comm_split"): [[3, 1], []],
        ("inter", "MPI_Intercomm_create"): [[2, 0], [3, 1]],
        ("copy", "MPI_Comm_idup"): [[2, 0], [3, 1]],
        ("merged", "MPI_Intercomm_merge"): [[2, 0, 3, 1], []],
        ("line", "MPI_Cart_create"): [[0, 1, 2, 3], []],
        ("some", "MPI_Comm_create_group"): [[3, 0], []],
        ("some again", "MPI_Comm_create_group"): [[3, 0], []],
    }


def across_ranks(scenes, name):
    columns = "root, send_bytes, recv_bytes"
    return [
        scenes.rows("communicators", rank, columns, "collectives", f"name = '{name}'")[0]
        for rank in range(4)
    ]


def test_a_broadcast_between_groups(scenes):
    assert across_ranks(scenes, "MPI_Bcast") == [(0, 4, 0), (0, 0, 4), (None, 0, 0), (0, 0, 4)]


def test_the_ends_of_a_line_have_one_neighbour(scenes):
    assert across_ranks(scenes, "MPI_Neighbor_alltoall") == [(None, n, n) for n in (8, 16, 16, 8)]


def test_one_sided_calls_have_target_and_epoch(scenes):
    columns = "name, target, put_bytes, get_bytes, epoch"
    assert scenes.rows("one_sided", 3, columns, "mpi_one_sided") == [
        ("MPI_Win_fence", None, None, None, 1),
        ("MPI_Put", 0, 12, 0, 1),
        ("MPI_Win_fence", None, None, None, 2),
        ("MPI_Win_lock", 2, None, None, 3),
        ("MPI_Get", 2, 0, 20, 3),
        ("MPI_Fetch_and_op", 2, 0, 4, 3),
        ("MPI_Win_unlock", 2, None, None, 3),
    ]


def test_io_has_file_and_bytes(scenes):
    columns = "path, operation, position, bytes, requested_bytes"
    assert scenes.rows("files", 2, columns, "mpi_io") == [
        ("it's data", "write", 80, 40, 40),
        ("it's data", "read", 100, 60, 400),
        ("it's data", "read", None, 8, 8),
    ]


def test_the_librarys_own_calls_are_not_recorded(scenes):
    names = "File_open File_write_at_all File_sync Barrier File_read_at File_iread Wait File_close"
    assert scenes.rows("files", 1, "name", "events") == [(f"MPI_{n}",) for n in names.split()]
