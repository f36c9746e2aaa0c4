"""Runs a job with a GPU for each rank on paper, and writes it as a report.

A rank is a generator that yields what its host does: work(), kernel(), collective(), send(),
receive() and wait(). The truth about a change is the length of the changed job's own run.
"""

import contextlib
import sqlite3
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

from predict.paper import MS, PERIODS, PaperRun
from stats.runs import insert

CALL_NS = 4000
GAP_NS = 2000  # before a kernel starts, and before a wait returns
NEVER = 1 << 60
COMPUTE, COMMUNICATE = 7, 8  # streams


@dataclass
class Kernel:
    name: str
    ms: float
    stream: int
    after: int | None  # a stream whose work so far it follows
    call: str | None = None
    members: tuple = ()
    count: int = 0
    peer: int | None = None
    start: int = NEVER
    end: int = NEVER


def work(ms, stack="main"):
    return "work", round(ms * MS), stack


def wait():
    return ("wait",)


def kernel(ms, name="compute", after=None):
    return "launch", Kernel(name, ms, COMPUTE, after)


def collective(ms, members, stream=COMPUTE, call="ncclAllReduce", count=1000, peer=None):
    name = "ncclDevKernel_" + call[4:]
    return "launch", Kernel(name, ms, stream, COMPUTE, call, tuple(members), count, peer)


def send(ms, members, to, **options):
    return collective(ms, members, call="ncclSend", peer=to, **options)


def receive(ms, members, source, **options):
    return collective(ms, members, call="ncclRecv", peer=source, **options)


class GpuRun(PaperRun):
    """The transfer of an operation begins when the kernels of all its members have."""

    def __init__(self, script, size):
        self.now = [MS] * size
        self.works, self.calls = [[] for _ in range(size)], [[] for _ in range(size)]
        self.streams, self.meetings, self.comms = defaultdict(deque), defaultdict(list), {}
        players = [self.play(rank, script(rank)) for rank in range(size)]
        self.has_moved = True
        while self.has_moved:
            self.has_moved = False
            players = [each for each in players if next(each, None)]
            for queue in self.streams.values():
                self.run_stream(queue)
        self.length_ns = max(self.now) + MS

    def play(self, rank, script):
        last, numbers = {}, Counter()
        for kind, *details in script:
            self.has_moved, now = True, self.now[rank]
            if kind == "work":
                self.now[rank] += details[0]
                self.works[rank].append((now, self.now[rank], details[1], False))
            elif kind == "wait":
                self.calls[rank].append(call := [now, NEVER, None])
                while (end := max(each.end for each in last.values())) == NEVER:
                    yield True
                self.has_moved = True
                self.now[rank] = call[1] = max(now, end) + GAP_NS
            else:
                [new] = details
                self.now[rank] += CALL_NS
                self.calls[rank].append([now, self.now[rank], new])
                new.launched = self.now[rank]
                new.follows = [last[each] for each in (new.stream, new.after) if each in last]
                last[new.stream] = new
                self.streams[rank, new.stream].append(new)
                self.meet(rank, new, numbers)

    def meet(self, rank, new, numbers):
        new.partners, new.size = [new], 1
        if not new.call:
            return
        self.comms.setdefault(new.members, len(self.comms) + 1)
        ends = {"ncclSend": (rank, new.peer), "ncclRecv": (new.peer, rank)}.get(new.call, ())
        new.sequence = numbers[new.members, ends]
        numbers[new.members, ends] += 1
        new.partners = self.meetings[new.members, ends, new.sequence]
        new.partners.append(new)
        new.size = len(ends or new.members)

    def run_stream(self, queue):
        while queue:
            first = queue[0]
            ready = max([first.launched, *(each.end for each in first.follows)])
            if first.start == NEVER and ready < NEVER:
                first.start, self.has_moved = ready + GAP_NS, True
            last = max(each.start for each in first.partners)
            if last == NEVER or len({(each.count, each.size) for each in first.partners}) > 1:
                return
            if len(first.partners) < first.size:
                return
            first.end, self.has_moved = last + round(first.ms * MS), True
            queue.popleft()

    def write(self, blank, path, ends=None, windows=None):
        """`ends` gives for a rank the time at which it broke off, and the signal or None.
        `windows` gives for a rank the spans in which it was recorded."""
        path.write_bytes(blank.read_bytes())
        self.ids = {}
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            tables = "tasks processes threads diagnostics window cost binding core_wait stack frame"
            for table in (*PERIODS, *(f"_{each}" for each in tables.split())):
                db.execute(f"DELETE FROM {table}")
            for rank in range(len(self.now)):
                self.write_rank(db, rank, ends and ends(rank), windows and windows(rank))

    def write_rank(self, db, rank, broken, windows):
        end, signal = broken or (self.length_ns, None)
        task = {"step": 0, "rank": rank, "host": f"host{rank // 8}", "start": 0, "end": end}
        own = insert(db, "_tasks", complete=int(bool(signal or not broken)), **task).lastrowid
        if not broken:
            task |= {"end_reason": "exit", "exit_status": 0}
        else:
            task |= {"end_reason": "signal", "signal": signal} if signal else {"end": None}
        task |= {"program": "train", "command": "./train", "world_size": len(self.now)}
        insert(db, "_processes", task_id=own, pid=100 + rank, **task)
        insert(db, "_threads", process_id=own, tid=100 + rank)
        insert(db, "_cuda_device", process_id=own, time=0, device=0, uuid=f"GPU-{rank}")
        for members, comm in self.comms.items():
            if rank in members:
                place = {"comm_rank": members.index(rank), "comm_size": len(members)}
                insert(db, "_nccl_member", process_id=own, time=1, comm_id=comm, **place)
        windows = windows or [(0, NEVER)]
        insert(db, "_window", task_id=own, time=0, is_open=int(windows[0][0] == 0))
        for window in windows:
            for time, is_open in zip(window, (1, 0)):
                if 0 < time < end:
                    insert(db, "_window", task_id=own, time=time, is_open=is_open)

        def event(source, kind, name, start, stop):
            if start >= end or not any(first <= start < last for first, last in windows):
                return None
            name_id = self.id_of(db, "_names", source=source, kind=kind, name=name)
            times = {"start": start, "duration": stop - start if stop <= end else None, "count": 1}
            return insert(db, "_events", thread_id=own, name_id=name_id, **times).lastrowid

        launched = []
        for start, stop, new in self.calls[rank]:
            if not new:
                event("cuda", "sync", "cudaDeviceSynchronize", start, stop)
                continue
            operation = new.call and event("nccl", "operation", new.call, start, stop)
            if operation:
                self.write_operation(db, operation, rank, new)
            launch = event("cuda", "launch", "cudaLaunchKernel", start + 1000, stop - 1000)
            launched.append((new, {"launch": launch, "operation": operation, "stream": new.stream}))
        for new, fields in launched:
            if new.end <= end and (ran := event("gpu", "kernel", new.name, new.start, new.end)):
                insert(db, "_cuda_kernel", event_id=ran, device=0, **fields)
        self.length_ns, whole_ns = end, self.length_ns
        self.write_samples(db, own, rank)
        self.length_ns = whole_ns

    def write_operation(self, db, event, rank, new):
        fields = {"comm_id": self.comms[new.members], "comm_size": len(new.members)}
        fields |= {"comm_rank": new.members.index(rank), "count": new.count, "datatype": 7}
        fields["peer"] = None if new.peer is None else new.members.index(new.peer)
        fields["reduction"] = 0 if "Reduce" in new.call else None
        insert(db, "_nccl_operation", event_id=event, **fields)
        insert(db, "_nccl_number", event_id=event, sequence=new.sequence)
