"""A run that is written into a report by hand, so that every figure of it is known. Times are
milliseconds, and both ranks live from 0 to 1,000."""

import contextlib
import sqlite3

import pytest

MS = 1_000_000
LIFE = 1000
PAUSE = (100, 500)  # of rank 0

# process_id, rank, world_size, pid, program, end_reason
PROCESSES = [
    (1, 0, 2, 100, "ocean", "exit"),
    (2, 1, 2, 201, "ice", "kill"),
    (3, 1, None, 202, "tee", "kill"),
]
# thread_id, process_id, tid
THREADS = [(1, 1, 100), (2, 1, 101), (3, 1, 102), (4, 2, 201), (5, 3, 202)]

MPI, RANGE, KERNEL = ("mpi", "call"), ("nvtx", "push-pop"), ("gpu", "kernel")
# thread_id, source, kind, name, start, end, and then any of `domain` and `count`. The second
# thread's id recurs, with many events of others between its lives.
EVENTS = [
    (2, *RANGE, "early", 30, 40),
    (1, *MPI, "MPI_Init", 0, 20),
    *[(1, *RANGE, "tiny", 50, 50)] * 100,
    (1, *MPI, "MPI_Recv", 80, 550),
    (1, *RANGE, "solve", 560, 680),
    (1, *MPI, "MPI_Allreduce", 700, 800),
    (1, "cuda", "call", "cudaMemcpyAsync", 720, 740),
    (1, "cuda", "launch", "cudaLaunchKernel", 810, 815, {"domain": "advect"}),
    (1, "cuda", "launch", "cudaLaunchKernel", 820, 827, {"domain": "diffuse"}),
    (1, "cuda", "sync", "cudaStreamQuery", 830, 950, {"count": 100}),
    (2, *MPI, "MPI_Recv", 750, 850),
    (3, "osrt", "wait", "poll", 10, 990),
    (1, *KERNEL, "advect", 815, 875),
    (1, *KERNEL, "diffuse", 845, 905),
    (4, *MPI, "MPI_Init", 0, 20),
    (4, *MPI, "MPI_Allreduce", 270, None),
    (5, "osrt", "io", "write", 5, 6),
]

# For each rank. Rank 0 is in MPI from 0 to 20, 80 to 100, 500 to 550 and 700 to 850, and all its
# CUDA calls are within that.
RECORDED = [600, 1000]
IN_MPI = [240, 750]
IN_CUDA = [32, 0]
GPU_BUSY = [90, 0]


def insert(db, table, **row):
    marks = ", ".join("?" * len(row))
    sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})"
    return db.execute(sql, list(row.values())).lastrowid


def insert_event(db, names, thread_id, source, kind, name, start, end, more=None):
    more = more or {}
    name = {"source": source, "kind": kind, "name": name, "domain": more.get("domain")}
    if str(name) not in names:
        names[str(name)] = insert(db, "_names", **name)
    duration = None if end is None else (end - start) * MS
    event = {"start": start * MS, "duration": duration, "count": more.get("count", 1)}
    event_id = insert(db, "_events", thread_id=thread_id, name_id=names[str(name)], **event)
    if kind == "kernel":
        insert(db, "_cuda_kernel", event_id=event_id, device=0, stream=start)


def fill(db):
    life = {"step": 0, "host": "node", "start": 0, "end": LIFE * MS}
    db.executescript("DELETE FROM _tasks; DELETE FROM _processes; DELETE FROM _diagnostics")
    for rank in (0, 1):
        insert(db, "_tasks", task_id=rank + 1, rank=rank, complete=1, **life)
    for row in PROCESSES:
        columns = ("process_id", "rank", "world_size", "pid", "program", "end_reason")
        insert(db, "_processes", task_id=row[1] + 1, **dict(zip(columns, row)), **life)
    for thread_id, process_id, tid in THREADS:
        insert(db, "_threads", thread_id=thread_id, process_id=process_id, tid=tid)
    for time, is_paused in zip(PAUSE, (1, 0)):
        insert(db, "_pause", process_id=1, time=time * MS, is_paused=is_paused)
    names = {}
    for event in EVENTS:
        insert_event(db, names, *event)


@pytest.fixture(scope="session")
def invented(made):
    def make(trace):
        trace("-t", "none", "-o", "invented", "true")
        with contextlib.closing(sqlite3.connect(trace.report("invented").path)) as db, db:
            fill(db)

    return made("invented", make)
