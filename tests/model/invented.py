"""Invents a run from a seed, writes it as a report, and knows its true figures.

Time is counted in ticks of a millisecond, and a stretch of time is a Python set of ticks. So the
truth needs none of the product's ways of merging and cutting spans.
"""

import contextlib
import random
import sqlite3
from dataclasses import dataclass, field

from stats.runs import insert

TICK_NS = 1_000_000
LENGTH = 1000
SPIN = 10_000_000  # so many polls come close together in any span
KINDS = {"step": "push-pop", "poll": "wait", "wait4": "wait", "cudaLaunchKernel": "launch"}


def ticks(start, end):
    return set(range(start, end))


def union(sets):
    return set().union(*sets)


@dataclass
class Event:
    source: str
    name: str
    start: int
    end: int  # for an unfinished one, how long it is known to have lasted
    calls: int = 1
    is_open: bool = False
    label: str = None
    launch: "Event" = None
    id: int = None

    @property
    def own_ticks(self):
        return set() if 1 < self.calls < SPIN else ticks(self.start, self.end)


@dataclass
class Process:
    program: str
    start: int
    end: int
    recorded: set = None
    threads: list = field(default_factory=list)
    gpu_work: list = field(default_factory=list)
    switches: list = field(default_factory=list)  # (table, time, value)

    @property
    def events(self):
        return [each for thread in self.threads for each in thread] + self.gpu_work

    def busy(self, source):
        return union(each.own_ticks for each in self.events if each.source == source)


@dataclass
class Rank:
    number: int
    processes: list

    @property
    def main(self):
        return next(each for each in self.processes if each.program == "model")

    @property
    def events(self):
        return [each for process in self.processes for each in process.events]

    @property
    def recorded(self):
        return union(each.recorded for each in self.processes)

    def busy(self, source):
        return union(each.busy(source) for each in self.processes) & self.recorded

    @property
    def active(self):
        """The main process's recorded time, from MPI_Init's end to MPI_Finalize's start."""
        edges = {each.name: each for each in self.main.threads[0]}
        start = edges["MPI_Init"].end if "MPI_Init" in edges else min(self.main.recorded)
        end = (
            edges["MPI_Finalize"].start if "MPI_Finalize" in edges else max(self.main.recorded) + 1
        )
        return range(start, end)


class Run:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        # Every combination of these comes within 12 seeds.
        self.window = ["whole", "delay", "window", "keep-last", "pauses", "ranges"][seed % 6]
        self.is_killed = seed // 6 % 2 == 1
        self.first, self.last = chance.randrange(150, 350), chance.randrange(600, 800)
        self.ranks = [self.invent_rank(number) for number in range(chance.randint(2, 4))]
        self.messages = self.invent_messages()

    def invent_rank(self, number):
        chance = self.chance
        end = LENGTH if self.is_killed else LENGTH - chance.randrange(20)
        processes = [self.invent_process("model", chance.randrange(5, 20), end)]
        for _ in range(chance.choice([0, 0, 2])):
            start = chance.randrange(20, 400)
            processes.append(self.invent_process("tool", start, chance.randrange(500, 900)))
        if chance.random() < 0.5:
            shell = Process("sh", 0, end)
            self.choose_recorded(shell)
            self.add_idle_thread(shell, "wait4")
            processes.insert(0, shell)
        return Rank(number, processes)

    def choose_recorded(self, process):
        kept = {
            "delay": ticks(self.first, LENGTH),
            "keep-last": ticks(self.first, LENGTH),
            "window": ticks(self.first, self.last),
        }.get(self.window, ticks(0, LENGTH))
        if self.window in ("pauses", "ranges"):
            times = sorted(self.chance.sample(range(process.start + 30, process.end - 30, 20), 4))
            between = ticks(*times[:2]) | ticks(*times[2:])
            kept = between if self.window == "ranges" else kept - between
            table = "_capture_switch" if self.window == "ranges" else "_pause"
            process.switches = [(table, time, 1 - at % 2) for at, time in enumerate(times)]
        process.recorded = kept & ticks(process.start, process.end)

    def invent_process(self, program, start, end):
        chance = self.chance
        process = Process(program, start, end)
        self.choose_recorded(process)
        is_main = program == "model"
        uses_gpu = is_main and chance.random() < 0.6
        for number in range(chance.choice([1, 1, 4]) if is_main else 1):
            is_first = is_main and number == 0
            process.threads.append(self.invent_thread(process, is_first, uses_gpu))
        if is_main and chance.random() < 0.5:
            self.add_idle_thread(process, "poll")
        process.threads = [each for each in process.threads if each]
        return process

    def add_idle_thread(self, process, name):
        if process.recorded:
            call = Event("osrt", name, min(process.recorded), process.end, is_open=self.is_killed)
            process.threads.append([call])

    def invent_call(self, start, end, uses_gpu):
        chance = self.chance
        calls = [
            Event("mpi", chance.choice(["MPI_Send", "MPI_Recv", "MPI_Allreduce"]), start, end),
            Event("mpi", chance.choice(["MPI_Send", "MPI_Recv"]), start, end),
            Event("mpi", "MPI_Iprobe", start, end, calls=chance.choice([3, SPIN])),
            Event("nvtx", "step", start, end),
        ]
        on_gpu = [
            Event("cuda", "cudaLaunchKernel", start, end, label=f"kernel{chance.randrange(3)}"),
            Event("cuda", "cudaEventQuery", start, end, calls=chance.choice([2, SPIN])),
        ]
        return chance.choice(calls + on_gpu * uses_gpu)

    def invent_thread(self, process, is_first, uses_gpu):
        """The first thread of a model makes the most calls. Only starts need to be recorded."""
        chance = self.chance
        hangs = self.is_killed and process.program == "model" and chance.random() < 0.7
        limit = process.end - (chance.randrange(100, 300) if hangs else 30)
        now = process.start + 20
        events = [Event("mpi", "MPI_Init", now - 15, now)] * is_first
        while (start := now + chance.randint(1, 6 if is_first else 90)) + 12 < limit:
            now = start + chance.randint(1, 10 if is_first else min(90, limit - start))
            events.append(self.invent_call(start, now, uses_gpu))
            if events[-1].name == "MPI_Iprobe":
                # Two such loops in a row would have been one.
                events.append(Event("mpi", "MPI_Send", now, now := now + 1))
        now = max(now, limit) + 1
        if hangs:
            events.append(Event("mpi", "MPI_Allreduce", now, process.end, is_open=True))
        elif is_first and not self.is_killed:
            events.append(Event("mpi", "MPI_Finalize", now, now + 10))
        events = [each for each in events if each.start in process.recorded]
        self.lose_an_end([each for each in events if each.source == "mpi"])
        for call in [each for each in events if each.label]:
            start = call.end + chance.randrange(3)
            end = min(start + chance.randint(1, 25), process.end)
            process.gpu_work.append(Event("gpu", call.label, start, end, launch=call))
        return events

    def lose_an_end(self, calls):
        if len(calls) > 3 and self.chance.random() < 0.3:
            at = self.chance.randrange(1, len(calls) - 1)
            if calls[at].name == "MPI_Allreduce":
                calls[at].is_open, calls[at].end = True, calls[at + 1].start

    def invent_messages(self):
        """Pairs (rank, receive, send), of which the send began while the receive waited."""
        calls = [(rank, each) for rank in self.ranks for each in rank.events]
        sends = [(rank, each) for rank, each in calls if each.name == "MPI_Send"]
        messages = []
        for rank, receive in calls:
            late = [
                (other, send)
                for other, send in sends
                if other is not rank and receive.start < send.start < receive.end
            ]
            if receive.name == "MPI_Recv" and late:
                sends.remove(late[0])
                messages.append((rank, receive, late[0][1]))
        return messages

    def waiting(self, rank):
        own = [(receive, send) for each, receive, send in self.messages if each is rank]
        ends = [each for one in self.ranks for each in one.events if each.name == "MPI_Finalize"]
        last = max(ends, key=lambda each: each.start, default=None)
        own += [(each, last) for each in ends if each in rank.events and each.end >= last.start]
        return union(ticks(call.start, late.start) for call, late in own) & rank.recorded

    def write(self, blank, path):
        """`blank` is the report of a run that did nothing."""
        path.write_bytes(blank.read_bytes())
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            for table in "tasks processes threads diagnostics window cost binding".split():
                db.execute(f"DELETE FROM _{table}")
            self.names = {}
            for rank in self.ranks:
                self.write_task(db, rank)
            for _, receive, send in self.messages:
                ends = {"send_event": send.id, "recv_event": receive.id}
                insert(db, "_mpi_messages", step=0, done_distance=0, post_distance=0, **ends)

    def write_task(self, db, rank):
        place = {"step": 0, "rank": rank.number}
        host = f"host{rank.number}"
        whole = {"start": 0, "end": LENGTH * TICK_NS, "complete": not self.is_killed}
        task = insert(db, "_tasks", host=host, **place, **whole).lastrowid
        insert(db, "_cost", task_id=task, time=0, tick_read_ns=20, recorder_cpu_ns=TICK_NS)
        is_late = self.window in ("delay", "window")
        insert(db, "_window", task_id=task, time=0, is_open=not is_late)
        if is_late:
            insert(db, "_window", task_id=task, time=self.first * TICK_NS, is_open=True)
        notes = {
            "window": ("duration", self.last, LENGTH),
            "keep-last": ("keep-last", 0, self.first),
        }
        if self.window in notes:
            code, start, end = notes[self.window]
            span = {"start": start * TICK_NS, "end": end * TICK_NS}
            insert(db, "_diagnostics", severity="info", code=code, message=code, **place, **span)
        for pid, process in enumerate(rank.processes, 100):
            is_cut = self.is_killed and process.end == LENGTH
            process.id = insert(
                db,
                "_processes",
                task_id=task,
                pid=pid,
                host=host,
                program=process.program,
                command=process.program,
                world_size=len(self.ranks) if process.program == "model" else None,
                start=process.start * TICK_NS,
                end=None if is_cut else process.end * TICK_NS,
                end_reason="cut-short" if is_cut else "exit",
                exit_status=None if is_cut else 0,
                **place,
            ).lastrowid
            self.write_process(db, process, pid)

    def write_process(self, db, process, pid):
        for table, time, value in process.switches:
            db.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", (process.id, time * TICK_NS, value))
        for number, events in enumerate(process.threads):
            thread = insert(db, "_threads", process_id=process.id, tid=pid + 100 * number).lastrowid
            for each in events:
                self.write_event(db, each, thread)
        for each in process.gpu_work:
            self.write_event(db, each, each.launch.thread)
            stream = self.chance.randrange(2)
            insert(
                db, "_cuda_kernel", event_id=each.id, launch=each.launch.id, device=0, stream=stream
            )

    def write_event(self, db, event, thread):
        kind = "kernel" if event.source == "gpu" else KINDS.get(event.name, "call")
        name = {"source": event.source, "kind": kind, "name": event.name, "domain": event.label}
        if (key := tuple(name.values())) not in self.names:
            self.names[key] = insert(db, "_names", **name).lastrowid
        event.thread = thread
        event.id = insert(
            db,
            "_events",
            thread_id=thread,
            name_id=self.names[key],
            start=event.start * TICK_NS,
            duration=None if event.is_open else (event.end - event.start) * TICK_NS,
            count=event.calls,
        ).lastrowid
