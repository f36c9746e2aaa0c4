"""Runs a job on paper, and writes it as a report. The truth about a change is the length of the
changed job's own run.

A rank is a generator function that yields what it does: work(), send(), receive() and reduce().
"""

import contextlib
import random
import sqlite3
from collections import defaultdict

from stats.runs import insert

MS = 1_000_000
EDGE_NS = 5 * MS  # of MPI_Init, and of MPI_Finalize
PERIODS = {"_sample": 10 * MS, "_blocked_sample": 25 * MS}


def work(ms, stack="main", in_range=None, is_asleep=False):
    return "work", round(ms * MS), stack, in_range, is_asleep


def send(to, size=8):
    return "send", to, size


def receive(source):
    return "receive", source


def reduce():
    return ("reduce",)


class PaperRun:
    """`ranks` are pairs of a program's name and a generator. A send returns at once."""

    def __init__(self, ranks, latency_ns=10_000, bytes_per_ns=10):
        self.programs = [program for program, _ in ranks]
        self.latency_ns, self.bytes_per_ns = latency_ns, bytes_per_ns
        self.now = [EDGE_NS] * len(ranks)
        self.events = [[["mpi", "MPI_Init", 0, EDGE_NS]] for _ in ranks]
        self.works = [[] for _ in ranks]
        self.messages, self.reductions = [], []
        self.queues, self.arrivals = defaultdict(list), defaultdict(dict)
        players = [self.play(rank, script) for rank, (_, script) in enumerate(ranks)]
        while players:
            players = [each for each in players if next(each, None)]
        self.length_ns = max(self.now) + EDGE_NS
        for events, now in zip(self.events, self.now):
            events.append(["mpi", "MPI_Finalize", now, self.length_ns])

    def call(self, rank, name, end):
        self.events[rank].append(["mpi", name, self.now[rank], end])
        self.now[rank] = end
        return self.events[rank][-1]

    def play(self, rank, script):
        instance = 0
        for kind, *details in script:
            now = self.now[rank]
            if kind == "work":
                ns, stack, in_range, is_asleep = details
                self.works[rank].append((now, now + ns, stack, is_asleep))
                self.events[rank] += [["nvtx", in_range, now, now + ns]] * bool(in_range)
                self.now[rank] += ns
            elif kind == "send":
                to, size = details
                self.queues[rank, to].append((self.call(rank, "MPI_Send", now + 100), size))
            elif kind == "receive":
                while not (queue := self.queues[details[0], rank]):
                    yield True
                sent, size = queue.pop(0)
                due = sent[2] + self.latency_ns + round(size / self.bytes_per_ns)
                self.messages.append((sent, self.call(rank, "MPI_Recv", max(now + 100, due)), size))
            else:
                self.arrivals[instance][rank] = now
                while len(arrived := self.arrivals[instance]) < len(self.now):
                    yield True
                end = max(arrived.values()) + self.latency_ns * (len(arrived) - 1).bit_length()
                self.reductions.append((self.call(rank, "MPI_Allreduce", end), instance))
                instance += 1

    def write(self, blank, path):
        path.write_bytes(blank.read_bytes())
        self.ids = {}
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            for (
                table
            ) in "tasks processes threads diagnostics window cost binding core_wait".split():
                db.execute(f"DELETE FROM _{table}")
            for table in (*PERIODS, "_stack", "_frame"):
                db.execute(f"DELETE FROM {table}")
            for rank in range(len(self.now)):
                self.write_rank(db, rank)
            for sent, taken, size in self.messages:
                ends = {"send_event": sent[-1], "recv_event": taken[-1], "bytes": size}
                insert(db, "_mpi_messages", step=0, done_distance=0, post_distance=0, **ends)
            for call, instance in self.reductions:
                insert(db, "_mpi_collective", event_id=call[-1], comm=1, instance=instance)

    def id_of(self, db, table, **values):
        if (key := (table, *values.values())) not in self.ids:
            self.ids[key] = insert(db, table, **values).lastrowid
        return self.ids[key]

    def write_rank(self, db, rank):
        task = {"step": 0, "rank": rank, "host": "host", "start": 0, "end": self.length_ns}
        own = insert(db, "_tasks", complete=1, **task).lastrowid
        task |= {"program": self.programs[rank], "command": f"./{self.programs[rank]} in.nml"}
        task |= {"world_size": len(self.now), "end_reason": "exit", "exit_status": 0}
        insert(db, "_processes", task_id=own, pid=100 + rank, **task)
        insert(db, "_threads", process_id=own, tid=100 + rank)
        insert(db, "_mpi_handles", slot=(own << 32) + 1, comm_id=1, own_slot=rank, peer_slots=0)
        for event in self.events[rank]:
            source, name, start, end = event
            kind = "call" if source == "mpi" else "push-pop"
            name_id = self.id_of(db, "_names", source=source, kind=kind, name=name)
            times = {"start": start, "duration": end - start, "count": 1}
            event.append(insert(db, "_events", thread_id=own, name_id=name_id, **times).lastrowid)
        self.write_samples(db, own, rank)

    def write_samples(self, db, process, rank):
        chance = random.Random(rank)
        for table, period in PERIODS.items():
            times = [at + chance.randrange(period) for at in range(0, self.length_ns, period)]
            for start, end, stack, is_asleep in self.works[rank]:
                if is_asleep != (table == "_blocked_sample"):
                    continue
                stack_id = None
                for function in stack.split(";"):
                    frame = self.id_of(db, "_frame", function=function, object="/model")
                    stack_id = self.id_of(db, "_stack", caller_id=stack_id, frame_id=frame)
                sample = {"process_id": process, "tid": 100 + rank, "stack_id": stack_id}
                for time in times[start // period : end // period + 1]:
                    if start <= time < end:
                        insert(db, table, time=time, period_ns=period, **sample)
