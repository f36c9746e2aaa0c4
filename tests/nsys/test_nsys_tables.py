"""nsys's tables and reports: against what the programs did, and against the real `nsys stats`."""

import json
import os
import sys

import pytest
from harness import run
from stats.runs import ask, csv_rows, event, make, recorded, toured

ON_CPUS = """nvtx_sum nvtx_pushpop_sum nvtx_startend_sum nvtx_pushpop_trace mpi_event_sum
             mpi_event_trace mpi_msg_size_sum osrt_sum"""
ON_GPUS = """cuda_api_sum cuda_api_trace cuda_api_gpu_sum cuda_gpu_sum cuda_gpu_trace
             cuda_gpu_kern_sum cuda_gpu_kern_sum:base cuda_gpu_kern_sum:mangled cuda_gpu_kern_gb_sum
             cuda_gpu_mem_time_sum cuda_gpu_mem_size_sum cuda_kern_exec_sum cuda_kern_exec_trace"""


@pytest.fixture(scope="module")
def tour(prefix, workloads, tmp_path_factory):
    return toured(prefix, workloads, tmp_path_factory.mktemp("tour"))


def test_nvtx_events(tour):
    rows = tour.report("tour").rows(
        """SELECT eventType, text, domainId, category, color, int64Value, count(*), count(end)
           FROM NVTX_EVENTS JOIN MPI_RANKS USING (globalTid) WHERE rank = 1 GROUP BY 1, 2"""
    )
    assert rows == [
        (33, "smoothing", 1, 3, None, None, 1, 0),
        (34, "done", 0, None, None, None, 1, 0),
        (59, "exchange", 0, None, None, None, 1, 1),
        (59, "round", 0, None, None, None, 5, 5),
        (59, "sweep", 1, 3, 0xFF00FF00, -7, 5, 5),
        (60, "whole, of it", 0, None, None, None, 1, 1),
        (75, "solver", 1, None, None, None, 1, 0),
    ]


def test_mpi_events(tour):
    report = tour.report("tour")

    def of_rank_1(table, columns):
        return report.rows(
            f"""SELECT value, {columns} FROM {table} JOIN StringIds ON id = textId
                JOIN MPI_RANKS USING (globalTid) WHERE rank = 1 ORDER BY start"""
        )

    sent = of_rank_1("MPI_P2P_EVENTS", "tag, remoteRank, size")
    assert sent[:3] == [
        ("MPI_Recv", 1, 0, 4000),
        ("MPI_Irecv", 2, 0, 8000),
        ("MPI_Isend", 2, 2, 40),
    ]
    assert sent[-2:] == [("MPI_Irecv", 5, -1, 8000), ("MPI_Recv", 6, 0, 24)]
    assert of_rank_1("MPI_COLLECTIVES_EVENTS", "rootRank, size, recvSize") == [
        ("MPI_Barrier", None, None, None),
        ("MPI_Bcast", 0, None, 40),
        ("MPI_Allreduce", None, 24, 24),
        ("MPI_Ibarrier", None, None, None),
    ]
    posted = of_rank_1("MPI_P2P_EVENTS", "requestHandle")[1:3]
    waited = of_rank_1("MPI_START_WAIT_EVENTS", "requestHandle")[:2]
    assert waited == [("MPI_Waitall", handle) for _, handle in posted]
    tables = ("P2P", "COLLECTIVES", "START_WAIT", "OTHER")
    listed = [report.column(f"SELECT DISTINCT rowid FROM MPI_{name}_EVENTS") for name in tables]
    assert sorted(sum(listed, [])) == report.column(
        "SELECT event_id FROM events WHERE source = 'mpi'"
    )


def test_gpu_work_joins_its_call_and_its_process(trace):
    assert (
        recorded(trace, "halo").rows(
            """SELECT p.name, s.value, n.value, count(*), count(DISTINCT k.globalPid)
           FROM CUPTI_ACTIVITY_KIND_KERNEL k JOIN PROCESSES p USING (globalPid)
           JOIN CUPTI_ACTIVITY_KIND_RUNTIME r USING (correlationId)
           JOIN StringIds s ON s.id = shortName JOIN StringIds n ON n.id = r.nameId
           WHERE r.globalTid >> 24 << 24 = k.globalPid AND r.start < k.start GROUP BY 1, 2, 3"""
        )
        == [
            ("halo", "fill", "cudaLaunchKernel", 2, 2),
            ("halo", "scale", "cudaLaunchKernel", 10, 2),
            ("halo", "spin", "cudaLaunchKernel", 10, 2),
        ]
    )
    rows = ask(trace, "stats", "halo", "-r", "cuda_gpu_mem_size_sum")
    assert [(row["Operation"], row["Count"], row["Total (MB)"]) for row in rows] == [
        ("[CUDA memcpy Device-to-Host]", 10, 0.041),
        ("[CUDA memcpy Host-to-Device]", 10, 0.041),
    ]


def test_hosts_that_share_a_pid_stay_apart(trace):
    report = make(trace, *[("p", [event("nvtx", "r", 0, 5, domain="d")])] * 2)
    assert report.rows("SELECT count(DISTINCT pid), count(DISTINCT globalPid) FROM PROCESSES") == [
        (1, 2)
    ]
    threads = report.column("SELECT globalTid FROM NVTX_EVENTS WHERE eventType = 59")
    assert [(tid >> 48, tid >> 24 & 0xFFFFFF, tid & 0xFFFFFF) for tid in threads] == [
        (1, 2**22 + 1, 77),
        (1, 2**22 + 2, 77),
    ]


def test_base_names_of_kernels(trace):
    symbols = {
        "_Z4move4Data": "move",
        "_ZL6hiddenv": "hidden",
        "_Z2e5ILi2EEvPf": "e5",
        "_ZN2at6native12_GLOBAL__N_16reduceILi512EN3c104HalfEEEvT0_": "reduce",
        "_ZN3libL5innerEv": "inner",
    }
    kernels = [event("gpu", f"long {symbol}", 0, 1, symbol=symbol) for symbol in symbols]
    make(trace, ("p", [*kernels, event("gpu", "plain_c", 0, 1)]))
    rows = ask(trace, "stats", "made", "-r", "cuda_gpu_kern_sum:base")
    assert {row["Name"] for row in rows} == {*symbols.values(), "plain_c"}


def test_nesting_and_units(trace):
    spans = [("a", 0, 9000), ("b", 1000, 3000), ("c", 1000, 2000), ("b", 3000, 4000)]
    make(trace, ("p", [event("nvtx", *span) for span in [*spans, ("open", 9500, None)]]))
    rows = ask(trace, "stats", "made", "-r", "nvtx_pushpop_trace", "--timeunit", "us")
    assert [(row["NameTree"], row["DurNonChild (us)"], row["RangeStack"]) for row in rows] == [
        (":a", 6, ":1"),
        ("----:c", 1, ":1:2:3"),
        ("--:b", 1, ":1:2"),
        ("--:b", 1, ":1:4"),
        (":open", 0, ":5"),
    ]


def numbers_in(rows):
    def value(text):
        try:
            return (0, float(text))
        except ValueError:
            # `trace` puts an apostrophe before what a spreadsheet would take for a formula.
            return (1, text.removeprefix("'"))

    return [[value(text) for text in row] for row in rows]


def compare(trace, nsys, name, reports, *words):
    """Rows of the same weight may come in any order, and the last digit may be rounded apart."""
    reports = reports.split()
    words = ["stats", "-q", "-f", "csv", "-r", ",".join(reports), *words, f"{name}.sqlite"]
    theirs = run([nsys, *words], trace.folder).stdout.strip().split("\n\n")
    ours = trace(*words).stdout.strip().split("\n\n")
    assert len(theirs) == len(ours) == len(reports)
    for report, *texts in zip(reports, theirs, ours):
        (heading, *expected), (our_heading, *rows) = map(csv_rows, texts)
        assert our_heading == heading and len(rows) == len(expected) > 0, report

        def order(row):
            return [cell for cell in row if cell[0] or cell[1] == int(cell[1])]

        for row, wanted in zip(*(sorted(numbers_in(x), key=order) for x in (rows, expected))):
            for column, (_, got), (is_text, value) in zip(heading, row, wanted):
                if column == "Throughput (MB/s)" and not is_text:
                    value = pytest.approx(value, rel=1e-3, abs=1e-3)  # nsys divides integers first
                elif not is_text and "(MB)" in column:
                    value = pytest.approx(value, abs=0.0011, rel=0)
                elif not is_text:
                    value = pytest.approx(value, abs=0.11, rel=0)
                assert got == value, (report, column, row, wanted)


def test_nsys_stats_agrees_on_an_mpi_run(tour, nsys):
    compare(tour, nsys, "tour", ON_CPUS)
    middle = tour.report("tour").value("SELECT max(end) - 1 FROM events WHERE name = 'exchange'")
    compare(tour, nsys, "tour", "mpi_event_sum", f"--filter-time={middle}/", "--timeunit=us")


def test_nsys_stats_agrees_on_gpu_runs(trace, nsys):
    with_ranges = "nvtx_gpu_proj_sum nvtx_kern_sum cuda_gpu_kern_sum:nvtx-name:base"
    for name, reports in (("halo", f"{ON_GPUS} {with_ranges}"), ("ocean", "openacc_sum")):
        recorded(trace, name)
        compare(trace, nsys, name, reports)


def test_nsys_stats_agrees_on_open_ranges_and_shared_pids(trace, nsys):
    events = [event("nvtx", "open", 5, None, domain="d"), event("nvtx", "shut", 10, 70)]
    make(trace, ("p", events), ("p", [*events, event("nvtx", "mark", 90, 90, kind="mark")]))
    compare(trace, nsys, "made", "nvtx_sum")


def test_nsys2json_runs_unchanged(trace):
    script = os.environ.get("NSYS2JSON") or pytest.skip("NSYS2JSON names no nsys2json.py")
    recorded(trace, "halo")
    run([sys.executable, script, "-f", "halo.sqlite", "-o", "halo.json"], trace.folder)
    names = [each["name"] for each in json.loads((trace.folder / "halo.json").read_text())]
    assert [names.count(name) for name in ("fill", "scale", "spin", "compute")] == [2, 10, 10, 10]
