"""A simulated run whose true times are known, and the product's alignment applied to it."""

import contextlib
import ctypes
import math
import random
import re
import sqlite3
from ctypes import c_char_p, c_int, c_int64, c_uint64, c_void_p
from dataclasses import dataclass, field

US, MS, S = 10**3, 10**6, 10**9
UTC = 1_800_000_000 * S
SHARED_URI = "file:simulated?mode=memory&cache=shared"
OPEN_READ_WRITE_URI = 0x42

SIGNATURES = {
    "alignment_new": (c_void_p,),
    "alignment_free": (None, c_void_p),
    "alignment_add_input": (c_int, c_void_p, c_void_p),
    "alignment_solve": (None, c_void_p),
    "place": (c_int64, c_void_p, c_int, c_int64),
    "add_message": (None, c_void_p, c_int, c_int64, c_int, c_int64),
    "alignment_tighten": (c_int, c_void_p, c_void_p),
    "alignment_store": (c_int, c_void_p, c_void_p),
    "clock_domain_id": (c_uint64, c_char_p),
    "failure_message": (c_char_p,),
    "sqlite3_open_v2": (c_int, c_char_p, c_void_p, c_int, c_char_p),
    "sqlite3_close": (c_int, c_void_p),
}

# Only the columns that alignment uses.
SCHEMA = """
CREATE TABLE _run (origin_ns, start_utc_ns);
CREATE TABLE _tasks (task_id INTEGER PRIMARY KEY, host, clock_domain, start, end);
CREATE TABLE _processes (process_id INTEGER PRIMARY KEY, task_id);
CREATE TABLE _threads (thread_id INTEGER PRIMARY KEY, process_id);
CREATE TABLE _events (event_id INTEGER PRIMARY KEY, thread_id);
CREATE TABLE _clock_probe (peer, sent_ns, arrived_ns, answered_ns, returned_ns);
CREATE TABLE _clocks (clock_domain, host, offset_ns, drift_ppm, error_ns, method);
CREATE TABLE _merge_diagnostics (step, rank, severity, code, message, lost, start, end);
CREATE TABLE messages (send_event, send_start, recv_event, recv_end);
CREATE TABLE collectives (
    step, comm_id, instance, event_id, rank, name, root, start, end, send_bytes, recv_bytes);
CREATE TABLE mpi_errors (event_id);
CREATE VIEW communicator_members (comm_id, side, step) AS VALUES (1, 0, 0);
"""


def load(path):
    library = ctypes.CDLL(str(path))
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


def replacements(*sources):
    """The linker's flags for each REPLACE(name) in these files."""
    text = "".join(source.read_text() for source in sources)
    return [f"-Wl,--wrap={name}" for name in re.findall(r"^REPLACE\((\w+)\)", text, re.M)]


@dataclass
class Host:
    """A clock with an offset, a drift and a slow swing in that drift, and the task that uses it."""

    number: int
    start: int
    end: int
    offset: int
    drift_ppm: float
    swing_ppm: float
    wall_error: int
    has_file: bool = True
    jump: tuple = (0, 0)  # when, and by how much
    probes: list = field(default_factory=list)

    @property
    def name(self):
        return f"host{self.number}"

    def clock(self, time):
        per_radian = 60 * S
        swing = self.swing_ppm * per_radian * math.sin(time / per_radian + self.number)
        jumped = self.jump[1] if time >= self.jump[0] else 0
        return self.offset + time + jumped + round((self.drift_ppm * time + swing) / 1e6)


@dataclass
class Outcome:
    clocks: dict  # by host number: a row of `clocks`
    true_errors: dict  # by host number: the worst, against the reference
    diagnostics: dict  # by code: the message
    early_messages: int
    fits: int

    @property
    def methods(self):
        return sorted(row["method"] for row in self.clocks.values())

    def assert_honest(self):
        for number, row in self.clocks.items():
            assert row["error_ns"] is not None, row["host"]
            assert self.true_errors[number] <= row["error_ns"], row["host"]


class Simulation:
    def __init__(self, library, seed=0):
        self.library = library
        self.random = random.Random(seed)
        self.hosts = []
        self.messages = []
        self.collectives = []

    def host(self, end, start=0, **chosen):
        """Its clock and its wall clock are wrong by days and by seconds, unless chosen."""
        drawn = {
            "offset": self.random.randrange(10**16),
            "drift_ppm": self.random.uniform(-100, 100),
            "swing_ppm": self.random.uniform(0, 2),
            "wall_error": self.random.randrange(-9 * S, 9 * S),
        }
        self.hosts.append(Host(len(self.hosts), start, end, **{**drawn, **chosen}))
        return self.hosts[-1]

    def delay(self, least):
        """Mostly a little over the least, and now and then very much more."""
        stalled = self.random.random() < 0.05
        return least + round(self.random.expovariate(1 / (MS if stalled else least / 10)))

    def probe(self, host, peer, out=US, back=US, until=math.inf):
        """Measures on the product's schedule, while both have tasks."""
        time = joined = max(host.start, peer.start) + MS
        peer_id = self.library.clock_domain_id(peer.name.encode())
        while time < min(host.end, peer.end, until):
            arrived = time + min(self.delay(out) for _ in range(3))
            answered = arrived + 20 * US
            returned = answered + min(self.delay(back) for _ in range(3))
            times = (
                host.clock(time),
                peer.clock(arrived),
                peer.clock(answered),
                host.clock(returned),
            )
            host.probes.append((peer_id, *times))
            time = returned + min(max((time - joined) // 4, 10 * MS), 2 * S)

    def send(self, sender, receiver, count=200, latency=2 * US):
        first, last = max(sender.start, receiver.start), min(sender.end, receiver.end) - 20 * MS
        for _ in range(count):
            time = self.random.randrange(first, last)
            self.messages.append((sender, time, receiver, time + self.delay(latency)))

    def collective(self, name, root, starts, ends):
        instance = len(self.collectives)
        for host, start, end in zip(self.hosts, starts, ends):
            self.collectives.append((instance, host, name, root, start, end))

    @contextlib.contextmanager
    def database(self, tables):
        """A database with these rows, opened for the library too."""
        with contextlib.closing(sqlite3.connect(SHARED_URI, uri=True)) as db:
            db.executescript(SCHEMA)
            for name, rows in tables.items():
                for row in rows:
                    db.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(row))})", row)
            db.commit()
            handle = c_void_p()
            opened = SHARED_URI.encode(), ctypes.byref(handle), OPEN_READ_WRITE_URI, None
            assert self.library.sqlite3_open_v2(*opened) == 0
            try:
                yield handle, db
            finally:
                self.library.sqlite3_close(handle)

    def checked(self, result):
        assert result >= 0, self.library.failure_message()
        return result

    def add_input(self, alignment, host):
        origin = host.clock(host.start)
        tables = {
            "_run": [(origin, UTC + host.start + host.wall_error)],
            "_tasks": [(1, host.name, host.name, 0, host.clock(host.end) - origin)],
            "_events": [(1, 1)],
            "_clock_probe": host.probes,
        }
        with self.database(tables) as (handle, _):
            return self.checked(self.library.alignment_add_input(alignment, handle))

    def merged_tables(self, hosts, place):
        """Each host has one task, process, thread and event id: its number."""
        same_ids = [(host.number, host.number) for host in hosts]
        return {
            "_run": [(None, None)],
            "_tasks": [(host.number, host.name, host.name, None, None) for host in hosts],
            **dict.fromkeys(["_processes", "_threads", "_events"], same_ids),
            "messages": [
                (sender.number, place(sender, sent), receiver.number, place(receiver, received))
                for sender, sent, receiver, received in self.messages
            ],
            "collectives": [
                (0, 1, instance, host.number, host.number, name, root)
                + (place(host, start), place(host, end), 8, 8)
                for instance, host, name, root, start, end in self.collectives
            ],
        }

    def merge(self):
        """Does what `trace merge` does."""
        hosts = [host for host in self.hosts if host.has_file]
        alignment = self.library.alignment_new()
        inputs = {host.number: self.add_input(alignment, host) for host in hosts}

        def in_input(host, time):
            return inputs[host.number], host.clock(time) - host.clock(host.start)

        def place(host, time):
            return self.library.place(alignment, *in_input(host, time))

        self.library.alignment_solve(alignment)
        for fits in (1, 2):
            for message in self.messages:
                ends = *in_input(*message[:2]), *in_input(*message[2:])
                self.library.add_message(alignment, *ends)
            with self.database(self.merged_tables(hosts, place)) as (handle, db):
                if not self.checked(self.library.alignment_tighten(alignment, handle)):
                    self.checked(self.library.alignment_store(alignment, handle))
                    outcome = self.judge(db, hosts, place, fits)
                    self.library.alignment_free(alignment)
                    return outcome
        raise AssertionError("asked for a third fit")

    def judge(self, db, hosts, place, fits):
        db.row_factory = sqlite3.Row
        clocks = {int(row["host"][4:]): dict(row) for row in db.execute("SELECT * FROM _clocks")}
        [reference] = [host for host in hosts if clocks[host.number]["method"] == "reference"]
        [(origin,)] = db.execute("SELECT origin_ns FROM _run")
        assert min(place(host, host.start) for host in hosts) == 0
        true_errors = {}
        for host in hosts:
            times = [host.start + (host.end - host.start) * step // 100 for step in range(101)]
            placed = [place(host, time) for time in times]
            assert placed == sorted(placed)
            true_errors[host.number] = max(
                abs(origin + ours - reference.clock(time)) for ours, time in zip(placed, times)
            )
        diagnostics = dict(db.execute("SELECT code, message FROM _merge_diagnostics").fetchall())
        [(early,)] = db.execute("SELECT count(*) FROM messages WHERE recv_end < send_start")
        return Outcome(clocks, true_errors, diagnostics, early, fits)
