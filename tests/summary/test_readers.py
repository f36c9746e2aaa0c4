"""The commands on a report that has only totals."""

import csv
import json
import re

import pytest
from harness import Tracer
from mpi.libraries import OPEN_MPI
from sample.allowed import need_perf
from summary.figures import truth
from view.figures import Figure


@pytest.fixture(scope="module")
def trace(prefix, steady, tmp_path_factory):
    """With the runs `two` and `three`, in which rank 0 makes the others wait."""
    trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp("summed"))
    trace("--summary", "-o", "three", *OPEN_MPI.launch(3, steady, "lag"))
    trace("--summary", "-o", "two", *OPEN_MPI.launch(2, steady, "lag"))
    return trace


def table(trace, *words):
    return list(csv.DictReader(trace(*words, "--format", "csv").stdout.splitlines()))


def test_stats_has_the_time_in_mpi(trace):
    useful, whole = truth(trace.folder, 1)
    calls = {row["name"]: row for row in table(trace, "stats", "two", "-r", "calls", "--ranks", 1)}
    [rank] = table(trace, "stats", "two", "-r", "ranks", "--ranks", 1)
    barrier = calls["MPI_Barrier"]
    assert barrier["calls"] == "1"
    assert int(barrier["total_ns"]) == pytest.approx(1e9 * (whole - useful), rel=0.1)
    assert int(rank["mpi_ns"]) == pytest.approx(
        sum(int(row["total_ns"]) for row in calls.values()), rel=1e-4
    )
    assert "MPI_Barrier" in trace("stats", "two").stdout


def test_a_chosen_time_is_widened_to_whole_intervals(trace):
    done = trace("stats", "two", "-r", "ranks", "--time", "0.4s/0.5s", "--format", "csv")
    assert "whole intervals" in done.stderr
    for row in csv.DictReader(done.stdout.splitlines()):
        assert int(row["mpi_ns"]) <= int(row["wall_ns"])


def test_the_function_profile(trace):
    need_perf(trace)
    rows = table(trace, "stats", "two", "-r", "functions")
    [burn] = [row for row in rows if row["function"] == "burn"]
    assert int(burn["total_ns"]) == pytest.approx(0.3e9, rel=0.3)
    assert burn["ranks"] == "1"


def test_efficiency_lacks_only_what_needs_a_replay(trace):
    useful = [truth(trace.folder, rank)[0] for rank in range(2)]
    analysis = json.loads(trace("analyze", "two", "--format", "json").stdout)
    [row] = analysis["efficiency"]
    assert row["load_balance"] == pytest.approx(sum(useful) / 2 / max(useful), abs=0.1)
    assert row["serialisation"] is None and row["transfer"] is None
    assert analysis["findings"] == []
    assert any("need events" in limit for limit in analysis["limits"])
    assert "No findings" not in trace("analyze", "two").stdout


def test_the_export_to_sqlite_has_the_totals(trace):
    trace("export", "two", "-f", "-o", "tables.sqlite")
    totals = (
        "SELECT rank, name, peer, start, calls, total_ns, bytes FROM totals ORDER BY 1, 2, 3, 4"
    )
    assert trace.report("tables").rows(totals) == trace.report("two").rows(totals) != []


def test_the_figure_of_the_matrix(trace, steady):
    trace("--summary", "-o", "ring", *OPEN_MPI.launch(3, steady, "exchange", 10))
    drawn = Figure(trace(*"export ring --type svg --figure matrix -o -".split()).stdout)
    cells = [re.findall(r"\d+", title) for title in drawn.titles()]
    pairs = "SELECT src_rank, dst_rank, messages FROM communication_matrix ORDER BY 1, 2"
    found = sorted((int(each[0]), int(each[1]), int(each[-1])) for each in cells)
    assert found == trace.report("ring").rows(pairs) != []
    narrowed = trace(*"export ring --type svg --figure matrix --time 0s/1ms -o -".split())
    assert "may count messages from outside --time" in narrowed.stderr


def test_the_overview(trace):
    page = trace("export", "two", "--type", "html", "-o", "-").stdout
    split = page.partition('id="split"')[2].partition("</section>")[0]
    shares = re.findall(r'<td class="number">([\d.]+)%', split)
    ranks = table(trace, "stats", "two", "-r", "ranks")
    assert [*map(float, shares)] == [
        pytest.approx(float(rank["mpi_percent"]), abs=0.11) for rank in ranks
    ]
    assert "MPI_Barrier" in page and "need events" in page and "Nothing stands out" not in page


def test_diff_and_scaling(trace):
    [row] = [row for row in table(trace, "diff", "two", "three") if row["name"] == "MPI_Barrier"]
    assert (row["before_count"], row["after_count"]) == ("2", "3")
    rows = json.loads(trace("scaling", "two", "three", "--format", "json").stdout)
    runs = [row for row in rows if row["report"] == "runs"]
    assert [(run["ranks"], run["transfer"]) for run in runs] == [(2, None), (3, None)]


@pytest.mark.parametrize(
    "words",
    [
        "predict two --balance",
        "export two -o out.json",
        "export two -o out.pftrace",
        "export two -o out.csv",
        "export two --figure heat -o out.svg",
        "stats two -r paths",
        "stats two -r mpi_event_sum",
        "analyze two --time 0s/1s",
        "sql two SELECT*FROM(critical_path)",
    ],
)
def test_what_needs_events_says_so(trace, words):
    done = trace(*words.split(), status=None)
    assert done.returncode and "needs events" in done.stderr and not done.stdout
