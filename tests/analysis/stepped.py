"""Made-up runs whose ranks work and then all exchange messages, so every figure is known."""

import contextlib
import sqlite3

from stats.runs import event, insert, make

MS = 1_000_000
CALL_NS = 1000
SAMPLE_NS = MS


class Stepped:
    """`work(rank, step)` gives a rank's pairs of a stack, as `outer;inner`, and its ms. A function
    whose name begins with _ is a run-time library's."""

    def __init__(self, programs, steps, work, start_up=None):
        self.programs = programs
        self.events = [[] for _ in programs]
        self.work = []  # rank, stack, start, end
        self.messages = []  # of each, the sender and the receiver with the places of their events
        self.now = 0
        if start_up:
            self.add_step(start_up, "MPI_Ssend", "MPI_Mrecv")
        self.loop_start = self.now
        for step in range(steps):
            self.add_step(lambda rank: work(rank, step), "MPI_Send", "MPI_Recv")

    def add_call(self, rank, name, start, end):
        self.events[rank].append(event("mpi", name, start, end))
        return rank, len(self.events[rank])

    def add_step(self, work, send, receive):
        ranks = range(len(self.programs))
        done, sends = {}, {}
        for rank in ranks:
            done[rank] = self.now
            for stack, ms in work(rank):
                self.work.append((rank, stack, done[rank], done[rank] + int(ms * MS)))
                done[rank] += int(ms * MS)
            sends[rank] = self.add_call(rank, send, done[rank], done[rank])
        self.now = max(done.values()) + CALL_NS
        for rank in ranks:
            received = self.add_call(rank, receive, done[rank], self.now)
            last = max((peer for peer in ranks if peer != rank), key=done.get)
            self.messages.append((sends[last], received))

    def write(self, trace, sample_ns=SAMPLE_NS, script=""):
        report = make(trace, *zip(self.programs, self.events), end=self.now)
        firsts = [sum(map(len, self.events[:rank])) for rank in range(len(self.programs))]
        with contextlib.closing(sqlite3.connect(report.path)) as db, db:
            for table in (
                "_sample",
                "_blocked_sample",
                "_stack",
                "_frame",
                "_core_wait",
                "_binding",
            ):
                db.execute(f"DELETE FROM {table}")
            for ends in self.messages:
                send, receive = (firsts[rank] + place for rank, place in ends)
                insert(
                    db,
                    "_mpi_messages",
                    send_event=send,
                    recv_event=receive,
                    done_distance=0,
                    post_distance=0,
                )
            stacks = {}
            for rank, stack, start, end in self.work:
                for time in range(start + -start % sample_ns, end, sample_ns):
                    place = {"process_id": rank + 1, "tid": 77, "time": time}
                    insert(
                        db,
                        "_sample",
                        **place,
                        period_ns=sample_ns,
                        stack_id=add_stack(db, stacks, stack),
                    )
            db.executescript(script)
        return report


def add_stack(db, known, stack):
    if stack and stack not in known:
        callers, _, function = stack.rpartition(";")
        is_own = function[0] not in "_["
        frame = {"object": "/bin/model", "file": "model.c", "line": len(function)}
        library = "libgfortran.so.5" if function.startswith("_gfortran") else "libc.so.6"
        frame = frame if is_own else {"object": f"/lib/{library}"}
        frame_id = insert(db, "_frame", function=function, **frame).lastrowid
        caller_id = add_stack(db, known, callers)
        known[stack] = insert(db, "_stack", caller_id=caller_id, frame_id=frame_id).lastrowid
    return known.get(stack)
