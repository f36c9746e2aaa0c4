"""A name has the same role in C and in SQL, and it is the one that the name calls for."""

import contextlib
import re
import sqlite3
import sys

import pytest
from harness import ROOT, run

sys.path.append(str(ROOT / "tools/generate"))
from mpi_calls import read_calls  # noqa: E402

MPI = {
    "init": "Init Init_thread",
    "finalize": "Finalize",
    "abort": "Abort",
    "send": "Send Isend Ssend Ibsend_c",
    "receive": "Recv Irecv Mrecv Imrecv_c",
    "exchange": "Sendrecv Sendrecv_replace Isendrecv",
    "probe": "Probe Mprobe",
    "wait": "Wait Waitall",
    "wait-any": "Waitany Waitsome",
    "test": "Test Testany Testsome",
    "test-all": "Testall",
    "poll": "Iprobe Improbe Request_get_status Request_get_status_any Win_test Parrived",
    "collective": "Barrier Allreduce_c Gather Comm_split Win_fence File_read_all Bcast_init",
    "broadcast": "Bcast Bcast_c Scatter Scatterv",
    "start-collective": "Iallreduce Ireduce_scatter Comm_idup File_iread_all File_write_all_begin",
    "start-broadcast": "Ibcast Iscatter Iscatterv_c",
    "start": "Start Startall",
    "one-sided": "Put Rget Win_lock Win_wait",
    "parallel-io": "File_read File_iwrite_at",
    "communication": "Comm_rank Initialized Test_cancelled Send_init Of_a_later_standard",
}
# Source, kind, name, role and family. An import from nsys gives sem_wait the kind `wait`.
OTHERS = """
cuda launch cudaLaunchKernel launch device-call
cuda sync cudaDeviceSynchronize device-wait device-call
cuda call cudaMemcpy device-wait device-call
cuda call cuMemcpyDtoH_v2 device-wait device-call
cuda call cudaFreeHost device-wait device-call
cuda call cuMemFree_v2 device-wait device-call
cuda sync cudaStreamQuery device-poll device-call
cuda sync cuEventQuery device-poll device-call
cuda call cudaMalloc device-call device-call
gpu kernel cudaMemcpy kernel device-work
gpu graph graph graph device-work
gpu copy memcpy copy device-work
gpu memset memset copy device-work
gpu migration migration migration device-work
nvtx push-pop MPI_Send range annotation
nvtx start-end poll open-range annotation
nvtx mark step mark annotation
nvtx acquire queue lock system
osrt io read io system
osrt lock pthread_mutex_lock lock system
osrt lock sem_wait thread-wait system
osrt wait sem_wait thread-wait system
osrt wait pthread_join thread-wait system
osrt wait pthread_cond_timedwait thread-wait system
osrt wait pthread_barrier_wait thread-wait system
osrt wait epoll_wait input-wait system
osrt wait pselect input-wait system
osrt wait nanosleep system-call system
openmp wait barrier thread-wait system
openmp lock critical lock system
openmp parallel parallel construct other
openmp task task construct other
openacc wait wait construct other
nccl operation ncclAllReduce device-transfer other
nvtx unknown step other other
unknown call MPI_Send other other
"""


@pytest.fixture
def roles_of(trace, workloads, product_flags):
    """The (role, family) of each (source, kind, name), on which C and SQL must agree."""

    def look_up(names):
        program = workloads.build("report/roles.c", *product_flags)
        lines = run([program, *(word for name in names for word in name)], trace.folder).stdout
        trace("true")
        with contextlib.closing(sqlite3.connect(trace.report().path)) as db:
            db.executemany("INSERT INTO _names (source, kind, name) VALUES (?, ?, ?)", names)
            in_sql = db.execute("SELECT role, family FROM names ORDER BY name_id").fetchall()
        assert [tuple(line.split()) for line in lines.splitlines()] == in_sql
        return in_sql

    return look_up


def test_names_have_the_expected_roles(roles_of):
    rows = [tuple(line.split()) for line in OTHERS.strip().splitlines()]
    for role, names in MPI.items():
        rows += [("mpi", "call", f"MPI_{name}", role, "communication") for name in names.split()]
    names = [row[:3] for row in rows]
    assert [name + found for name, found in zip(names, roles_of(names))] == rows


def test_every_mpi_call_is_communication(roles_of):
    names = [("mpi", "call", f"MPI_{call.name}") for call in read_calls(ROOT / "mpi/calls.def")]
    assert {family for _, family in roles_of(names)} == {"communication"}


def test_events_have_their_roles(trace, ranks_program):
    trace("-t", "mpi", ranks_program, "calls", 1)
    roles = dict(trace.report().rows("SELECT name, role FROM events"))
    assert (roles["MPI_Init"], roles["MPI_Finalize"]) == ("init", "finalize")


def test_an_mpi_call_without_a_role_is_refused(tmp_path):
    table = tmp_path / "calls.def"
    table.write_text(re.sub(r"role abort\n", "", (ROOT / "mpi/calls.def").read_text()))
    with pytest.raises(SystemExit, match="Abort has no role"):
        read_calls(table)
