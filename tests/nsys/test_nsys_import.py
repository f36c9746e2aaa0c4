"""`trace merge` takes nsys's exports: hand-made ones, copies of our own tables, and real ones."""

import contextlib
import os
import sqlite3
import time

import pytest
from harness import need, run
from stats.runs import ask, insert, recorded

MESSAGES = "SELECT src_rank, dst_rank, tag, bytes, send_start, recv_end FROM messages"
PAIRS = f"{MESSAGES} WHERE send_event AND recv_event ORDER BY send_start"
WORLD = 0x5000


class Export:
    """One rank's export, with only the tables and columns that it is given rows for."""

    def __init__(self, folder, rank, began_ns=0, host="node", job="1", has_init=True):
        self.path = folder / f"r{rank}.sqlite"
        self.rank = rank
        self.thread = 1 << 48 | 500 << 24 | 500
        self.add("StringIds", id=0, value="")
        self.add(
            "TARGET_INFO_SESSION_START_TIME", utcEpochNs=10**18 + began_ns, systemClockNs=began_ns
        )
        self.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value=host)
        self.add(
            "META_DATA_CAPTURE",
            name="PROCESS_0:ENVIRONMENT_VARIABLE",
            value=f'SLURM_JOB_ID="{job}"',
        )
        self.add("MPI_RANKS", globalTid=self.thread, rank=rank)
        self.comm(0, WORLD, parentHandle=0, localRank=rank, size=2)
        self.call("OTHER", "MPI_Init" if has_init else "MPI_Pcontrol", 0)

    def add(self, table, **values):
        with contextlib.closing(sqlite3.connect(self.path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute(f'CREATE TABLE IF NOT EXISTS {table} ("{next(iter(values))}")')
            known = {row[1] for row in db.execute(f"PRAGMA table_info({table})")}
            for column in values.keys() - known:
                db.execute(f'ALTER TABLE {table} ADD COLUMN "{column}"')
            return insert(db, table, **values).lastrowid

    def comm(self, when, handle, **values):
        self.add("MPI_COMMUNICATORS", rank=self.rank, timestamp=when, commHandle=handle, **values)

    def call(self, table, name, start, length=5, **values):
        self.add("StringIds", id=start + 1, value=name)
        times = {"start": start, "end": start + length, "globalTid": self.thread}
        self.add(f"MPI_{table}_EVENTS", **times, textId=start + 1, **values)

    def p2p(self, name, start, peer, tag, size=8, comm=WORLD, **values):
        self.call(
            "P2P", name, start, commHandle=comm, remoteRank=peer, tag=tag, size=size, **values
        )

    def wait(self, start, request):
        self.call("START_WAIT", "MPI_Wait", start, requestHandle=request)


def merge(trace):
    trace("merge", "r0.sqlite", "r1.sqlite", "-o", "job")
    return trace.report("job")


def test_ranks_get_one_timeline_and_requests_pair_in_the_order_of_posting(trace):
    sender, receiver = Export(trace.folder, 0), Export(trace.folder, 1, began_ns=1000)
    sender.p2p("MPI_Send", 1100, 1, 3, size=1)
    sender.p2p("MPI_Send", 1200, 1, 3, size=2)
    receiver.p2p("MPI_Irecv", 10, 0, 3, requestHandle=71)
    receiver.p2p("MPI_Irecv", 20, 0, 3, requestHandle=72)
    receiver.wait(300, 72)
    receiver.wait(400, 71)
    before = sender.path.read_bytes()
    assert merge(trace).rows(PAIRS) == [(0, 1, 3, 1, 1100, 1405), (0, 1, 3, 2, 1200, 1305)]
    assert sender.path.read_bytes() == before
    assert sorted(os.listdir(trace.folder)) == ["job.sqlite", "r0.sqlite", "r1.sqlite"]


def test_what_a_wildcard_may_have_overtaken_stays_unmatched(trace):
    sender, receiver = Export(trace.folder, 0), Export(trace.folder, 1)
    for start, tag in ((10, 3), (20, 3), (30, 3), (40, 4)):
        sender.p2p("MPI_Send", start, 1, tag)
    receiver.p2p("MPI_Recv", 50, 0, 3)
    receiver.p2p("MPI_Irecv", 60, -1, 3, requestHandle=71)
    receiver.p2p("MPI_Recv", 70, 0, 3)
    receiver.p2p("MPI_Recv", 80, 0, 4)
    report = merge(trace)
    assert report.rows(PAIRS) == [(0, 1, 3, 8, 10, 55), (0, 1, 4, 8, 40, 85)]
    assert ": 2;" in report.value("SELECT message FROM diagnostics WHERE code = 'not-matched'")


def test_a_late_capture_pairs_nothing(trace):
    Export(trace.folder, 0, has_init=False).p2p("MPI_Send", 10, 1, 3)
    Export(trace.folder, 1).p2p("MPI_Recv", 20, 0, 3)
    report = merge(trace)
    assert report.rows(PAIRS) == []
    assert "after MPI_Init" in report.value(
        "SELECT message FROM diagnostics WHERE code = 'not-matched'"
    )


def test_halves_of_sendrecv_and_a_handle_that_is_used_again(trace):
    exports = [Export(trace.folder, rank) for rank in (0, 1)]
    for rank, export in enumerate(exports):
        export.p2p("MPI_Sendrecv", 10 + rank, 1 - rank, 1)
        export.p2p("MPI_Sendrecv", 20, None if rank else 1, None if rank else 2, length=0)
        export.p2p("MPI_Sendrecv", 20, 0 if rank else None, 2 if rank else None)
        export.comm(30, 0x60, parentHandle=WORLD)
        export.comm(
            50, 0x60, parentHandle=WORLD, localRank=1 - rank, size=2, groupRoot=1, groupRootUid=0
        )
    exports[0].p2p("MPI_Send", 40, 1, 3, comm=0x60)
    exports[0].p2p("MPI_Send", 60, 0, 3, comm=0x60)
    exports[1].p2p("MPI_Recv", 70, 1, 3, comm=0x60)
    assert merge(trace).rows(PAIRS) == [
        (0, 1, 1, 8, 10, 16),
        (1, 0, 1, 8, 11, 15),
        (0, 1, 2, 8, 20, 25),
        (0, 1, 3, 8, 60, 75),
    ]


def test_messages_correct_a_wrong_wall_clock(trace):
    first, second = Export(trace.folder, 0), Export(
        trace.folder, 1, began_ns=-3_000_000, host="far"
    )
    for start in range(10_000, 200_000, 20_000):
        first.p2p("MPI_Send", start, 1, 1)
        second.p2p("MPI_Recv", start + 2000, 0, 1)
        second.p2p("MPI_Send", start + 3000, 0, 2)
        first.p2p("MPI_Recv", start + 5000, 1, 2)
    flights = merge(trace).column("SELECT recv_end - send_start FROM messages")
    assert len(flights) == 20 and 0 < min(flights) and max(flights) < 4020


def test_shifted_times_bad_text_and_what_is_left_out(trace):
    export = Export(trace.folder, 0)
    export.add("META_DATA_EXPORT", name="EXPORT_CONFIG_TIME_SHIFT", value="-100")
    export.add(
        "NVTX_EVENTS", start=50, end=80, eventType=59, text=b"a\xff", globalTid=export.thread
    )
    export.add("GPU_METRICS", timestamp=1)
    export.add(
        "DIAGNOSTIC_EVENT", severity=2, text="Not all NVTX events might have been collected."
    )
    assert "nsys said: Not all NVTX" in trace("merge", "r0.sqlite").stderr
    report = trace.report("merged")
    [(name, start, end)] = report.rows("SELECT name, start, end FROM nvtx_ranges")
    assert (name.upper(), start, end) == ("A\ufffdFF", 50, 80)
    assert report.value("SELECT start_utc_ns FROM run") == 10**18 + 100
    assert "GPU_METRICS" in report.value("SELECT message FROM diagnostics WHERE code = 'imported'")


def test_a_cuda_call_with_a_backtrace_is_one_call_and_other_rows_are_named(trace):
    export = Export(trace.folder, 0)
    export.add("StringIds", id=70, value="cudaMemcpy_v3020")
    call, backtrace, graph_node = 0, 67, 77
    rows = [(100, 50, backtrace, 1), (101, 40, call, 1), (200, 30, backtrace, 2)]
    for start, length, kind, number in [*rows, (300, 1, graph_node, 3)]:
        export.add(
            "CUPTI_ACTIVITY_KIND_RUNTIME",
            **{"start": start, "end": start + length, "eventClass": kind, "correlationId": number},
            **{"globalTid": export.thread, "nameId": 70, "returnValue": 0},
        )
    times = {"start": 150, "end": 160, "globalPid": export.thread >> 24 << 24}
    export.add("CUPTI_ACTIVITY_KIND_MEMCPY", **times, correlationId=1, copyKind=1, bytes=8)
    export.add("NVTX_EVENTS", start=1, eventType=99, jsonText="{}", globalTid=export.thread)
    export.add("A_TABLE_OF_A_LATER_NSYS", startedAt=1)
    trace("merge", "r0.sqlite")
    report = trace.report("merged")
    calls = report.rows("SELECT start, duration FROM events WHERE name = 'cudaMemcpy' ORDER BY 1")
    assert calls == [(101, 40), (200, 30)]
    assert report.column("SELECT launch_start FROM gpu_copies") == [101]
    left_out = report.value("SELECT message FROM diagnostics WHERE code = 'imported'")
    for words in ("eventClass 77 (1)", "eventType 99 (1)", "NVTX payloads", "OF_A_LATER_NSYS"):
        assert words in left_out


def export_of_2023(folder, place, rank, job):
    """With the tables and the rows that nsys 2023.1 gives, after --ts-shift 1000."""
    export = Export(folder, place)
    export.path.unlink()
    export.add("StringIds", id=1, value="MPI_Barrier")
    export.add("EXPORT_META_DATA", name="EXPORT_CONFIG_TIME_SHIFT", value="1000")
    export.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=10**18)
    export.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value=f"A=1;SLURM_JOB_ID={job}")
    for row in (
        {"eventType": 75, "text": "MPI", "domainId": 1},
        {"eventType": 39, "text": f"MPI Rank {rank}", "domainId": 0},
        {"eventType": 59, "textId": 1, "domainId": 1, "end": 1100 + rank},
        {"eventType": 59, "text": "MPI_Barrier", "domainId": 0, "end": 1200},
    ):
        export.add("NVTX_EVENTS", start=1050, globalTid=export.thread, **row)


def test_exports_of_2023_have_their_mpi_calls_ranks_and_times(trace):
    export_of_2023(trace.folder, 0, rank=7, job=1)
    export_of_2023(trace.folder, 1, rank=4, job=1)
    export_of_2023(trace.folder, 2, rank=5, job=2)
    report = merge(trace)
    query = "SELECT rank, source, start + ?1, end + ?1 FROM events ORDER BY 1, 2"
    assert report.rows(query, report.value("SELECT start_utc_ns FROM run") - 10**18) == [
        (4, "mpi", 50, 104),
        (4, "nvtx", 50, 200),
        (7, "mpi", 50, 107),
        (7, "nvtx", 50, 200),
    ]
    unmatched = "SELECT rank FROM diagnostics WHERE code = 'not-matched' ORDER BY rank"
    assert report.column(unmatched) == [4, 7]
    assert "different runs" in trace("merge", "r0.sqlite", "r2.sqlite", status=2).stderr


def test_the_runs_length_is_where_nsys_has_it(trace):
    began_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    trace("sleep", "0.1")
    ended_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    [(length, start, stop)] = trace.report().rows(
        "SELECT duration, startTime, stopTime FROM ANALYSIS_DETAILS"
    )
    assert began_ns < start < stop < ended_ns and stop - start == length >= 100e6


@pytest.mark.parametrize(
    "words, cure",
    [
        ("merge r0.sqlite r1.sqlite", "different runs"),
        ("merge r0.sqlite copy.sqlite", "r0.sqlite and copy.sqlite both hold rank 0"),
        ("merge r0.sqlite -f -o r0", "one of the files to merge"),
        ("merge r0.sqlite -o r1", "-f to overwrite"),
        ("merge r0.sqlite x.nsys-rep", "nsys export --type sqlite"),
        ("merge r0.sqlite cut.sqlite", "cut.sqlite is damaged"),
        ("merge nearly.sqlite", "is cut short"),
        ("merge r0.sqlite -o missing/job", "another folder"),
        ("stats r0.sqlite", "`trace merge r0.sqlite"),
    ],
)
def test_bad_input(trace, words, cure):
    whole = Export(trace.folder, 0).path.read_bytes()
    Export(trace.folder, 1, job="2")
    for name, content in (
        ("copy.sqlite", whole),
        ("cut.sqlite", whole[:5000]),
        ("nearly.sqlite", whole[:-100]),
        ("x.nsys-rep", b"x"),
    ):
        (trace.folder / name).write_bytes(content)
    before = {path: path.read_bytes() for path in trace.folder.iterdir()}
    done = trace(*words.split(), status=2)
    assert cure in done.stderr and done.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in trace.folder.iterdir()} == before


@pytest.mark.parametrize("name", ["halo", "ocean", "graph"])
def test_gpu_work_survives_a_round_trip_through_nsys_tables(trace, name):
    need("sqlite3")
    recorded(trace, name).path.rename(trace.folder / "run.sqlite")
    trace("export", "run", "-o", "tables.sqlite")
    run(["sqlite3", "tables.sqlite", "PRAGMA application_id = 0"], trace.folder)  # as nsys has it
    trace("merge", "tables.sqlite", "-o", "again")
    for query in (
        """SELECT rank, name, symbol, duration, start - launch_start, range_name, device_uuid,
                  stream, grid_x, block_x, registers, occupancy, graph
           FROM kernels ORDER BY start""",
        """SELECT rank, direction, duration, bytes, src_memory, dst_memory, start - launch_start,
                  range_name FROM gpu_copies ORDER BY start""",
        "SELECT rank, name, kernel FROM cuda_launches WHERE NOT captured AND error IS NULL "
        "AND event_id IN (SELECT launch_event FROM kernels) ORDER BY start",
        "SELECT name, duration, file, line, kernel, bytes FROM openacc_events ORDER BY start, end",
        "SELECT source, name, count(*), sum(duration) FROM events GROUP BY 1, 2",
    ):
        assert trace.report("again").rows(query) == trace.report("run").rows(query), query


def test_exports_of_the_real_nsys(trace, nsys, workloads):
    tour = workloads.build("nsys/tour.c", compiler="mpicc.openmpi")
    profile = "profile -t mpi,nvtx -s none --cpuctxsw none --export sqlite -o r%q{PMIX_RANK}"
    run(["mpirun.openmpi", "-n", "2", nsys, *profile.split(), tour], trace.folder)
    report = merge(trace)
    assert (
        report.rows(
            """SELECT tag, count(*), sum(bytes), sum(recv_end > send_start),
                      count(DISTINCT src_rank) FROM messages GROUP BY tag"""
        )
        == [
            (1, 1, 4000, 1, 1),
            (2, 10, 1200, 10, 2),
            (3, 2, 24, 2, 2),
            (4, 4, 64, 4, 2),
            (5, 1, 20, None, 1),
            (6, 1, 24, 1, 1),
        ]
    )
    assert report.rows(
        "SELECT rank, root, send_bytes, recv_bytes FROM collectives WHERE name = 'MPI_Bcast'"
    ) == [(0, 1, 0, 40), (1, 1, 40, 0)]
    assert report.rows(
        "SELECT domain, category_name, payload, count(*) FROM nvtx_ranges WHERE name = 'sweep'"
    ) == [("solver", "smoothing", -7, 10)]
    assert report.rows("SELECT rank, program FROM processes") == [(0, "tour"), (1, "tour")]
    late = [x for x in ask(trace, "sql", "job", "SELECT * FROM waits") if x["name"] == "MPI_Recv"]
    assert (late[0]["kind"], late[0]["rank"], late[0]["late_rank"]) == ("late-sender", 1, 0)
