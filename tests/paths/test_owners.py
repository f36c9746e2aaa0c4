"""Whose a frame is, and which frame of a stack is named, on invented stacks."""

import contextlib
import json
import sqlite3

APP, LIBC, MPI = "/opt/model", "/lib/libc.so.6", "/lib/libmpi.so.40"
PYTHON, PACKAGES = "/usr/bin/python3.11", "/env/lib/python3.11/site-packages"
MAIN = [("__libc_start_main", None, LIBC), ("main", None, APP)]
SCRIPT = [("_start", None, PYTHON), ("<module>", "/home/run.py", None)]

# Frames as (function, file, object), the outermost first; the leaf's owner; the short stack.
CASES = [
    (
        [*MAIN, ("__m_MOD_solve.part.0", None, APP), ("exp", None, "/lib/libm.so.6")],
        "runtime",
        "main;m::solve",
    ),
    ([*MAIN, ("model+0x1a40", None, APP)], "program", "main"),
    ([*MAIN, ("dgemm_", None, "/lib/libblas.so.3")], "program", "main;dgemm"),
    ([*MAIN, ("pack", None, "/lib/libmpi_helpers.so")], "program", "main;pack"),
    ([*MAIN, ("void std::sort<int*>(int*)", None, APP)], "runtime", "main"),
    ([*MAIN, ("PMPI_Wait", None, MPI), ("event_loop", None, "/lib/libevent.so")], "mpi", "main"),
    ([*MAIN, ("PMPI_Wait", None, MPI), ("[kernel]", None, None)], "mpi", "main"),
    ([*MAIN, ("PMPI_Reduce", None, MPI), ("my_sum", None, APP)], "program", "main;my_sum"),
    ([*MAIN, ("cuInit", None, "/lib/libcuda.so.1"), ("ioctl", None, LIBC)], "gpu", "main"),
    ([("[truncated]", None, None), ("ucp_poll", None, "/lib/libucp.so.0")], "mpi", None),
    (
        [*SCRIPT, ("clip_", "/home/run.py", None), ("float_add", None, PYTHON)],
        "interpreter",
        "<module>;clip_",
    ),
    ([*SCRIPT, ("loads", "/usr/lib/python3.11/json/a.py", None)], "interpreter", "<module>"),
    ([*SCRIPT, ("Barrier", None, f"{PACKAGES}/mpi4py/MPI.so")], "interpreter", "<module>"),
    ([*SCRIPT, ("DOUBLE_add", None, f"{PACKAGES}/numpy/core.so")], "package", "<module>"),
    ([*SCRIPT, ("traced", "/usr/lib/trace/pytorch_ranges.py", None)], "interpreter", "<module>"),
    ([SCRIPT[0], ("scf", f"{PACKAGES}/gpaw/scf.py", None)], "package", "scf"),
]


def test_owners_and_own_frames(trace):
    trace("-t", "none", "-s", "none", "true")
    leaves = []
    with contextlib.closing(sqlite3.connect(trace.report().path)) as db, db:
        for frames, _, _ in CASES:
            stack = None
            for frame in frames:
                insert = "INSERT INTO _frame (function, file, object) VALUES (?, ?, ?)"
                stack = db.execute(
                    "INSERT INTO _stack (caller_id, frame_id) VALUES (?, ?)",
                    (stack, db.execute(insert, frame).lastrowid),
                ).lastrowid
            leaves.append(stack)
    query = f"""SELECT stack_owner(value), short_stack(value), short_name(function, file)
                FROM json_each('{leaves}') LEFT JOIN stack_frames ON stack_id = own_frame(value)"""
    rows = json.loads(trace("sql", "report1", "--format", "json", query).stdout)
    assert [tuple(row.values()) for row in rows] == [
        (owner, stack, stack and stack.split(";")[-1]) for _, owner, stack in CASES
    ]
