"""Every command gives the true figures of invented runs, and so the same as the others.

TRACE_FUZZ_SEED and TRACE_FUZZ_FACTOR choose other runs, and more of them.
"""

import json
import os
import re
from collections import Counter

import pytest
from harness import Tracer
from model.invented import LENGTH, TICK_NS, Run, ticks, union
from stats.runs import ask, pick
from view.client import Viewer

COUNT = 24 * int(os.environ.get("TRACE_FUZZ_FACTOR", 1))
FIRST = COUNT * (int(os.environ.get("TRACE_FUZZ_SEED", 1)) - 1)


@pytest.fixture(scope="module")
def blank(prefix, tmp_path_factory):
    trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp("blank"))
    trace("-t", "none", "-o", "blank", "true")
    return trace.report("blank").path


def ns(time):
    return len(time) * TICK_NS


def percent(part, whole):
    """As printed, to one decimal."""
    return pytest.approx(100 * len(part) / len(whole), abs=0.0501)


def time_by_name(events, within=ticks(0, LENGTH)):
    totals = Counter()
    for each in events:
        totals[each.name] += ns(each.own_ticks & within)
    return +totals


def all_events(run):
    return [each for rank in run.ranks for each in rank.events]


def check_views(trace, run):
    report = trace.report("run")
    for process in (each for rank in run.ranks for each in rank.processes):
        spans = report.rows("SELECT start, end FROM recorded WHERE process_id = ?", process.id)
        assert union(ticks(a // TICK_NS, b // TICK_NS) for a, b in spans) == process.recorded
        assert sum(end - start for start, end in spans) == ns(process.recorded)
    for rank in run.ranks:
        busy = rank.main.busy("gpu")
        idle = (ticks(min(busy), max(busy)) - busy) & rank.main.recorded if busy else set()
        asked = "SELECT total(idle_ns) FROM gpu_idle WHERE rank = ?"
        assert report.value(asked, rank.number) == ns(idle)
    overheads = report.rows("SELECT recorded_ns, percent BETWEEN 0 AND 100 FROM overhead")
    assert overheads == [(ns(rank.recorded), 1) for rank in run.ranks]


def check_stats(trace, run, within, *words):
    def stats(report):
        return ask(trace, "stats", "run", "--report", report, *words)

    for row, rank in zip(stats("ranks"), run.ranks, strict=True):
        base = rank.recorded & within
        assert pick([row], "program wall_ns mpi_ns cuda_ns") == [
            ("model", ns(base), ns(rank.busy("mpi") & base), ns(rank.busy("cuda") & base))
        ]
        assert row["mpi_percent"] == (percent(rank.busy("mpi") & base, base) if base else None)
    [model] = [row for row in stats("programs") if row["program"] == "model"]
    in_mpi = [ns(rank.main.busy("mpi") & rank.main.recorded & within) for rank in run.ranks]
    assert (model["mpi_min_ns"], model["mpi_max_ns"]) == (min(in_mpi), max(in_mpi))
    for row in stats("gpus"):
        process = run.ranks[row["rank"]].main
        base = process.recorded & within
        assert (row["busy_ns"], row["wall_ns"]) == (ns(process.busy("gpu") & base), ns(base))
        assert row["busy_percent"] == (percent(process.busy("gpu") & base, base) if base else None)
    rows = stats("calls,ranges,kernels")
    totals = [(row["name"], row["total_ns"]) for row in rows if row["total_ns"]]
    assert sorted(totals) == sorted(time_by_name(all_events(run), within).items())
    working = [row["name"] for row in rows if row.get("source") == "mpi" and row["total_ns"]]
    assert {row["name"] for row in rows[: len(working)]}.isdisjoint({"poll", "wait4"})


def check_efficiency(rows, run):
    whole = ticks(
        min(rank.active.start for rank in run.ranks), max(rank.active.stop for rank in run.ranks)
    )
    shared = set.intersection(*(rank.recorded for rank in run.ranks))
    runtime = whole & shared
    useful = [len(set(rank.active) & shared - rank.busy("mpi")) for rank in run.ranks]
    assert [row["runtime_ns"] for row in rows] == [ns(runtime)] * bool(runtime)
    if not runtime:
        return
    [row] = rows
    assert row["parallel"] == pytest.approx(sum(useful) / len(useful) / len(runtime), abs=1e-5)
    assert row["load_balance"] == pytest.approx(sum(useful) / len(useful) / max(useful), abs=1e-5)
    assert all(0 <= row[name] <= 1 for name in ("communication", "serialisation", "transfer"))


def check_analysis(trace, run):
    analysis = ask(trace, "analyze", "run", "--threshold", "0")
    check_efficiency(analysis["efficiency"], run)
    findings = analysis["findings"]
    for finding in findings:
        assert all(int(share) <= 100 for share in re.findall(r"(\d+)%", finding["text"]))
    waits = [each for each in findings if each["kind"] in ("late-sender", "collective-wait")]
    for finding in (each for each in waits if each["phase"] != "main-loop"):
        base = sum(ns(run.ranks[rank].recorded) for rank in finding["ranks"])
        [share] = re.findall(r"(\d+)% of (?:its|their) recorded time", finding["text"])
        assert int(share) == pytest.approx(100 * finding["cost_ns"] / base, abs=0.501)
    # A finding leaves out each rank that lost under a twentieth of what its worst victim did.
    waited = sum(ns(run.waiting(rank)) for rank in run.ranks)
    least = waited / (1 + (len(run.ranks) - 1) / 20)
    assert least - 1000 <= sum(each["cost_ns"] for each in waits) <= waited + 1000
    idle = sum(ns(rank.main.recorded - rank.main.busy("gpu")) for rank in run.ranks)
    assert sum(each["cost_ns"] for each in findings if each["kind"].startswith("gpu-")) <= idle


def check_diff(trace, run):
    done = trace("diff", "whole", "run", "--format", "json")
    assert ("cover different parts" in done.stderr) == (run.window != "whole")
    after = {row["name"]: row["after_ns"] for row in json.loads(done.stdout) if row["after_ns"]}
    edges = ("MPI_Init", "MPI_Finalize")
    assert after.pop("(the whole run)") == max(
        ns(rank.recorded - union(each.own_ticks for each in rank.events if each.name in edges))
        for rank in run.ranks
    )
    worst = Counter()
    for rank in run.ranks:
        worst |= time_by_name(each for each in rank.events if each.source != "osrt")
    assert after == worst


def check_status(trace, run):
    rows = ask(trace, "status", "run")
    hanging = [
        (rank.number, (LENGTH - each.start) * TICK_NS)
        for rank in run.ranks
        for each in rank.events
        if each.is_open and each.source == "mpi" and each.end == LENGTH
    ]
    in_mpi = [row for row in rows if row["call"] == "MPI_Allreduce"]
    assert sorted(pick(in_mpi, "rank elapsed_ns")) == sorted(hanging)
    is_idle = [row["call"] in ("poll", "wait4") for row in rows]
    assert is_idle == sorted(is_idle)


def check_overview(page, run):
    split = page.partition('id="split"')[2].partition("</table>")[0]
    for row, rank in zip(split.split("<tr>")[2:], run.ranks, strict=True):
        shares = [float(share) for share in re.findall(r'class="number">([\d.]+)%', row)]
        truth = [percent(rank.busy(source), rank.recorded) for source in ("mpi", "gpu")]
        assert shares and shares == truth[: len(shares)]
        assert 'class="program">model<' in row
    names = re.findall(r'<td class="name" title="([^"]*)"', page.partition('id="names"')[2])
    assert len(set(names)) == len(names) and names[0] not in ("poll", "wait4")


def check_viewer(trace, run):
    viewer = Viewer(trace.path, trace.report("run").path, "--cache", trace.folder / "cache")
    try:
        whole = {"from_": 0, "to": LENGTH * TICK_NS}
        check_overview(viewer.route("overview")[1].decode(), run)
        names = viewer.ask("statistics", **whole)["names"]
        totals = [(row["name"], row["total_ns"]) for row in names if row["total_ns"]]
        assert sorted(totals) == sorted(time_by_name(all_events(run)).items())
        count = len(run.ranks)
        cells = viewer.route("activity", width=1, rank_ids=f"0-{count - 1}", rows=count, **whole)[1]
    finally:
        viewer.stop()
    for at, rank in enumerate(run.ranks):
        truth = [rank.recorded, rank.busy("mpi"), rank.busy("gpu"), rank.busy("cuda")]
        assert [*cells[4 * at :][:4]] == [
            pytest.approx(255 * len(each) / LENGTH, abs=1) for each in truth
        ]


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_every_command_gives_the_true_figures(trace, blank, seed):
    run = Run(seed)
    run.write(blank, trace.folder / "run.sqlite")
    Run(0).write(blank, trace.folder / "whole.sqlite")
    check_views(trace, run)
    check_stats(trace, run, ticks(0, LENGTH))
    check_stats(trace, run, ticks(300, 700), "--time", "300ms/700ms")
    check_analysis(trace, run)
    check_diff(trace, run)
    check_status(trace, run)
    check_overview(trace("export", "run", "--type", "html", "-o", "-").stdout, run)
    check_viewer(trace, run)
