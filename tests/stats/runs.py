"""Reports to ask: hand-made ones with exact times, those recorded on a GPU, and a real MPI run."""

import contextlib
import csv
import io
import json
import sqlite3

from harness import ROOT, Tracer


def ask(trace, *words, **options):
    """What a subcommand prints, as a list of objects."""
    return json.loads(trace(*words, "--format", "json", **options).stdout)


def pick(rows, columns):
    return [tuple(row[column] for column in columns.split()) for row in rows]


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def recorded(trace, name):
    """Merges the logs of tests/cuda/logs/NAME into NAME.sqlite."""
    trace("merge", *sorted((ROOT / "tests/cuda/logs" / name).glob("*.log")), "-o", name)
    return trace.report(name)


def toured(prefix, workloads, folder):
    """Runs tour.c on three ranks, as `tour`."""
    trace = Tracer(prefix / "bin" / "trace", folder)
    tour = workloads.build("nsys/tour.c", compiler="mpicc.openmpi")
    trace("-t", "mpi,nvtx,osrt", "-o", "tour", "mpirun.openmpi", "-n", "3", tour)
    return trace


def insert(db, table, **values):
    columns = ", ".join(f'"{column}"' for column in values)
    marks = ", ".join("?" * len(values))
    return db.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", [*values.values()])


def event(source, name, start, end, kind=None, count=1, **labels):
    kind = kind or {"nvtx": "push-pop", "gpu": "kernel"}.get(source, "call")
    return {"source": source, "name": name, "kind": kind, **labels}, start, end, count


def make(trace, *ranks, end=1000):
    """Writes made.sqlite. Each rank is a program's name and its events, on a host of its own."""
    trace("-t", "none", "-o", "made", "true")
    with contextlib.closing(sqlite3.connect(trace.folder / "made.sqlite")) as db, db:
        for table in ("_tasks", "_processes", "_threads", "_diagnostics"):
            db.execute(f"DELETE FROM {table}")
        names = {}
        for rank, (program, events) in enumerate(ranks):
            task = {"step": 0, "rank": rank, "host": f"host{rank}", "start": 0, "end": end}
            own = insert(db, "_tasks", **task).lastrowid
            insert(db, "_processes", task_id=own, pid=77, program=program, **task)
            insert(db, "_threads", process_id=own, tid=77)
            for labels, start, stop, count in events:
                if (key := repr(labels)) not in names:
                    names[key] = insert(db, "_names", **labels).lastrowid
                span = {"start": start, "duration": None if stop is None else stop - start}
                added = insert(
                    db, "_events", thread_id=own, name_id=names[key], count=count, **span
                )
                if labels["kind"] == "kernel":
                    insert(db, "_cuda_kernel", event_id=added.lastrowid, device=0, stream=7)
    return trace.report("made")
