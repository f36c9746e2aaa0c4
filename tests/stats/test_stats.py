"""`trace stats`: its own reports, their filters and their output."""

import random
import re
import statistics

import pytest
from harness import ROOT
from stats.runs import ask, csv_rows, event, make, pick, recorded

SPREAD = "total_ns ranks rank_min_ns rank_mean_ns rank_max_ns max_rank"


@pytest.fixture
def stats(trace):
    """Asks a report of two ocean ranks and one of ice, which hangs."""
    first = [
        event("nvtx", "step", 0, 400),
        event("mpi", "MPI_Send", 100, 110),
        event("mpi", "MPI_Test", 200, 300, count=50),
        event("mpi", "MPI_Send", 500, 530),
        event("nvtx", "tick", 600, 600, kind="mark"),
        event("gpu", "k", 100, 300),
        event("gpu", "k", 200, 400),
        event("gpu", "k", 250, 260),
        event("gpu", "k", 700, 900),
    ]
    second = [event("nvtx", "step", 100, 900, domain="sea"), event("mpi", "MPI_Send", 300, 500)]
    third = [event("mpi", "MPI_Send", 0, 60), event("mpi", "MPI_Recv", 800, None)]
    make(trace, ("ocean", first), ("ocean", second), ("ice", third))
    return lambda report, *words: ask(trace, "stats", "made", "--report", report, *words)


def test_calls_with_their_spread(stats):
    assert pick(stats("calls"), f"name calls min_ns max_ns unfinished {SPREAD}") == [
        ("MPI_Send", 4, 10, 200, 0, 300, 3, 40, 100, 200, 1),
        ("MPI_Recv", 0, None, 200, 1, 200, 1, 200, 200, 200, 2),
        ("MPI_Test", 50, 2, 2, 0, 100, 1, 100, 100, 100, 0),
    ]


def test_ranks_programs_ranges_and_marks(stats):
    assert pick(stats("ranks"), "rank program wall_ns events mpi_ns mpi_percent kernel_ns") == [
        (0, "ocean", 1000, 9, 140, 14.0, 610),
        (1, "ocean", 1000, 2, 200, 20.0, 0),
        (2, "ice", 1000, 2, 260, 26.0, 0),
    ]
    assert pick(stats("programs"), "program ranks mpi_min_ns mpi_mean_ns mpi_max_ns") == [
        ("ocean", 2, 140, 170, 200),
        ("ice", 1, 260, 260, 260),
    ]
    assert pick(stats("ranges"), "domain name total_ns") == [
        ("sea", "step", 800),
        (None, "step", 400),
    ]
    assert pick(stats("marks"), "name count") == [("tick", 1)]


def test_polls_with_work_between_them_are_the_programs_time(trace):
    polls = [
        event("mpi", "MPI_Test", 0, 200_000, count=10),
        event("mpi", "MPI_Test", 200_000, 230_000),
        event("mpi", "MPI_Iprobe", 300_000, 500_010, count=10),
        event("cuda", "cudaEventQuery", 600_000, 900_000, count=3),
    ]
    make(trace, ("p", polls), end=1_000_000)
    rows = ask(trace, "stats", "made", "-r", "calls")
    assert pick(rows, "name calls total_ns min_ns max_ns") == [
        ("MPI_Test", 11, 230_000, 20_000, 30_000),
        ("MPI_Iprobe", 10, 0, 0, 0),
        ("cudaEventQuery", 3, 0, 0, 0),
    ]
    assert pick(ask(trace, "stats", "made", "-r", "ranks"), "mpi_percent cuda_ns") == [(23.0, 0)]
    cut = ask(trace, "stats", "made", "-r", "ranks", "--time", "190us/310us")
    assert pick(cut, "wall_ns mpi_ns") == [(120_000, 40_000)]
    trace("export", "made", "-o", "made.html")
    page = (trace.folder / "made.html").read_text()
    split = page.partition('id="split"')[2].partition("</section>")[0]
    assert re.findall(r'class="number">([\d.]+)%', split) == ["23.0"]
    assert re.search(r'>MPI_Iprobe<td>mpi<td class="number">10<td class="number">0\b', page)


def test_overlapping_work_keeps_a_gpu_busy_once(stats):
    assert pick(stats("gpus"), "span_ns busy_ns kernel_ns") == [(800, 500, 610)]
    assert pick(stats("gpus", "--time", "350/800"), "span_ns busy_ns") == [(450, 150)]


@pytest.mark.parametrize(
    "words, calls, total_ns",
    [
        ("--ranks 0,2", 3, 100),
        ("--ranks 1-2", 2, 260),
        ("--program oc*", 3, 240),
        ("--program ocean --ranks 1-2", 1, 200),
        ("--time 105/400", 2, 105),
        ("--time /0.1us", 1, 60),
        ("--filter-time 500/", 1, 30),
        ("--range step", 2, 210),
        ("--range step@sea", 1, 200),
        ("--range step --time 400/", 1, 100),
    ],
)
def test_filters(stats, words, calls, total_ns):
    rows = pick(stats("calls", *words.split()), "name calls total_ns")
    assert ("MPI_Send", calls, total_ns) in rows


@pytest.mark.parametrize(
    "words, expected",
    [
        ("--range step", [(0, 400, 27.5), (1, 800, 25.0)]),
        ("--range step@sea", [(1, 800, 25.0)]),
        ("--range step --time 250/450", [(0, 150, 33.3), (1, 200, 75.0)]),
        ("--time 250/450", [(0, 200, 25.0), (1, 200, 75.0), (2, 200, 0.0)]),
    ],
)
def test_shares_are_of_the_chosen_time(stats, words, expected):
    assert pick(stats("ranks", *words.split()), "rank wall_ns mpi_percent") == expected


def test_the_time_between_ranges_is_left_out(trace):
    steps = [event("nvtx", "step", *span) for span in ((0, 100), (20, 50), (500, 600), (900, None))]
    work = [event("gpu", "k", 50, 150), event("gpu", "k", 550, 600), event("mpi", "m", 500, 530)]
    make(trace, ("p", steps + work), ("p", []))
    words = ("stats", "made", "--range", "step", "-r")
    assert pick(ask(trace, *words, "programs"), "ranks wall_ns mpi_percent") == [(1, 300, 10.0)]
    assert pick(ask(trace, *words, "gpus"), "span_ns busy_ns") == [(200, 150)]


def test_totals_of_random_events(trace):
    chance = random.Random(7)
    spans = [
        (rank, f"f{chance.randrange(4)}", start, start + chance.randrange(1, 90))
        for rank in range(5)
        for start in sorted(chance.sample(range(900), 60))
    ]
    make(trace, *(("p", [event("osrt", *s[1:]) for s in spans if s[0] == r]) for r in range(5)))
    chosen = [span for span in spans if span[0] > 0 and span[3] > 200 and span[2] < 700]
    words = ("stats", "made", "--ranks", "1-4", "--time", "200/700", "--report")
    own, foreign = ask(trace, *words, "calls"), ask(trace, *words, "osrt_sum")
    assert len(own) == len(foreign) == 4
    for row in own:
        cut = [(s[0], min(s[3], 700) - max(s[2], 200)) for s in chosen if s[1] == row["name"]]
        sums = [sum(ns for owner, ns in cut if owner == rank) for rank in range(1, 5)]
        expected = (sum(sums), 4, min(sums), sum(sums) // 4, max(sums), sums.index(max(sums)) + 1)
        assert pick([row], SPREAD) == [expected]
    for row in foreign:
        whole = [end - start for _, name, start, end in chosen if name == row["Name"]]
        assert (row["Total Time (ns)"], row["Med (ns)"]) == (sum(whole), statistics.median(whole))
        assert row["StdDev (ns)"] == pytest.approx(statistics.stdev(whole), abs=0.051)


def test_gpu_work_belongs_to_the_range_of_its_launch(trace):
    recorded(trace, "halo")
    words = ("stats", "halo", "--range", "compute", "--report")
    kernels = ask(trace, *words, "kernels")
    assert pick(kernels, "name count") == [("spin(long long)", 10), ("void scale<2>(float*)", 10)]
    assert kernels[0]["max_rank"] == 1
    assert kernels[0]["rank_max_ns"] == pytest.approx(5 * 8e6, rel=0.01)
    assert ask(trace, *words, "copies") == []
    assert [row["Instances"] for row in ask(trace, *words, "cuda_gpu_sum")] == [10, 10]


def test_messages_collectives_and_copies(trace):
    recorded(trace, "halo")

    def rows(report, columns):
        return sorted(pick(ask(trace, "stats", "halo", "--report", report), columns))

    assert rows("messages", "src_rank dst_rank messages bytes unmatched") == [
        (0, 1, 5, 5 * 4096, 0),
        (1, 0, 5, 5 * 4096, 0),
    ]
    assert rows("message_sizes", "from_bytes to_bytes messages") == [(1025, 4096, 10)]
    assert rows("collectives", "name calls send_bytes ranks") == [("MPI_Allreduce", 10, 40, 2)]
    assert rows("copies", "direction count bytes") == [
        ("device to host", 10, 10 * 4096),
        ("host to device", 10, 10 * 4096),
    ]


def test_constructs_and_messages_of_one_program(trace):
    recorded(trace, "ocean")
    rows = ask(trace, "stats", "ocean", "--report", "constructs")
    launches = [row for row in rows if row["name"] == "launch"]
    assert sorted(pick(launches, "function count")) == [("advect", 5), ("mix", 5), ("mix", 5)]
    assert ask(trace, "stats", "ocean", "--report", "messages", "--ranks", "1") == []
    chosen = ask(trace, "stats", "ocean", "--report", "messages", "--program", "ocean")
    assert (2, 0, 5) in pick(chosen, "src_rank dst_rank messages")


def test_default_output_has_units_and_only_what_there_is(stats, trace):
    text = trace("stats", "made").stdout
    assert re.findall(r"\((\w+)\)$", text, re.M) == ["ranks", "calls", "ranges", "kernels"]
    assert re.search(r"^1\.00 us|  1\.00 us ", text, re.M)
    assert {row["report"] for row in stats("calls,ranges")} == {"calls", "ranges"}


def test_a_long_table_says_what_it_left_out(trace):
    make(trace, ("p", [event("mpi", f"call{index}", 0, 1) for index in range(20)]))
    assert "... and 8 more" in trace("stats", "made").stdout
    assert trace("stats", "made", "--report", "calls").stdout.count(" call") == 1 + 1 + 20


def test_output_files(stats, trace):
    trace("stats", "made.nsys-rep", "-r", "calls,cuda_gpu_kern_sum:base", "-f", "csv", "-o", ".")
    assert len(csv_rows((trace.folder / "made_calls.csv").read_text())) == 1 + 3
    assert csv_rows((trace.folder / "made_cuda_gpu_kern_sum_base.csv").read_text())[1][-1] == "k"


def test_every_report_runs_on_an_empty_run_and_is_documented(trace):
    make(trace, ("p", []))
    names = [line.split()[0] for line in trace("stats", "--help-reports").stdout.splitlines()]
    rows = ask(trace, "stats", "made", "--report", ",".join(names), "--timeunit", "ms")
    assert [row["report"] for row in rows] == ["ranks", "programs"]
    manual = "".join(
        (ROOT / "docs" / page).read_text() for page in ("man/trace-stats.1", "nsys.md")
    )
    assert [name for name in names if not re.search(rf"[ `]{name}\b", manual)] == []


@pytest.mark.parametrize(
    "words, cure",
    [
        ("--report gpukernsum", "--help-reports"),
        ("--report calls:base", "takes no argument"),
        ("--report cuda_gpu_sum:short", "choose base"),
        ("--ranks 9", "--report ranks"),
        ("--ranks one", "such as 0,8-15"),
        ("--program air", "--report ranks"),
        ("--range nap", "--report ranges"),
        ("--time 5s", "FROM/TO"),
        ("--time 2s/1s", "earlier time first"),
        ("--timeunit days", "choose ns"),
        ("--format xml", "table, csv or json"),
        ("--output missing/x", "another BASE"),
    ],
)
def test_bad_input(stats, trace, words, cure):
    done = trace("stats", "made", *words.split(), status=2)
    assert cure in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_mpi_files(trace, workloads):
    program = workloads.build("stats/files.c", compiler="mpicc.openmpi")
    trace("-o", "io", "mpirun.openmpi", "-n", "1", program)
    rows = pick(ask(trace, "stats", "io", "-r", "mpi_files"), "operation calls bytes path")
    assert sorted(rows) == [("read", 1, 40, "data"), ("write", 2, 800, "data")]
