"""The first release's runs get true figures, though that release gave wrong ones for them.

A share is of recorded time. An unfinished call counts until the record ends, and a rank is in MPI
while one of its threads is. Each truth comes from the program's own output.
"""

import html
import os
import re
import shutil

import pytest
from report.released import CPU_RUNS, RUNS, truth_of
from stats.runs import ask

S = 1_000_000_000
# A program cannot time its own loading and exit, which are recorded too.
UNSEEN_NS = 0.06 * S
# Its timer around its first call includes the collector's set-up.
SET_UP_NS = 0.005 * S
# It cannot see exactly where a window lies among its rounds. That moves a share by so much.
WINDOW_POINTS = 2.5


def union_ns(intervals, first, last):
    total, reached = 0, first
    for each in sorted(intervals, key=lambda each: each.start):
        total += max(0, min(each.end, last) - max(each.start, reached))
        reached = max(reached, each.end)
    return total


class RankTruth:
    def __init__(self, name, intervals, killed_at):
        lives = [each for each in intervals if each.name == "life"]
        first = min(each.start for each in lives or intervals)
        last = killed_at or max(each.end for each in lives)
        windows = {"window": (first + 0.7 * S, first + 1.7 * S), "last": (last - S, last)}
        self.span = windows.get(name, (first, last))
        self.calls = [each for each in intervals if each.name.startswith("MPI_")]
        self.recorded_ns = self.span[1] - self.span[0]
        self.mpi_ns = union_ns(self.calls, *self.span)
        self.is_window = name in windows

    def mpi_percent(self):
        """Equal to any share that the program's times allow, printed with one decimal."""
        most = 100 * self.mpi_ns / self.recorded_ns
        least = 100 * (self.mpi_ns - SET_UP_NS) / (self.recorded_ns + UNSEEN_NS)
        if self.is_window:
            return pytest.approx(most, abs=WINDOW_POINTS)
        return pytest.approx((least + most) / 2, abs=(most - least) / 2 + 0.1)

    def total_ns(self, call):
        return sum(union_ns([each], *self.span) for each in self.calls if each.name == call)


@pytest.fixture
def truth(archive):
    def of_ranks(name):
        intervals = truth_of(archive, name)
        killed_at = name == "killed" and max(each.end for each in intervals)
        return [
            RankTruth(name, [each for each in intervals if each.rank == rank], killed_at)
            for rank in sorted({each.rank for each in intervals})
        ]

    return of_ranks


def page_of(trace, name):
    return trace("export", name, "--type", "html", "-o", "-").stdout.partition("<body>")[2]


def section_of(page, name):
    return re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def nanoseconds(text):
    number, unit = text.split()
    return float(number) * {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]


@pytest.mark.parametrize("name", CPU_RUNS)
def test_stats_has_each_ranks_share_in_mpi(released, truth, name):
    rows = ask(released, "stats", name, "--report", "ranks")
    assert [row["mpi_percent"] for row in rows] == [rank.mpi_percent() for rank in truth(name)]
    for row, rank in zip(rows, truth(name)):
        points = WINDOW_POINTS if rank.is_window else 0.5
        assert row["mpi_ns"] == pytest.approx(rank.mpi_ns, abs=points / 100 * rank.recorded_ns)


@pytest.mark.parametrize("name", CPU_RUNS)
def test_the_page_has_the_same_shares(released, truth, name):
    split = section_of(page_of(released, name), "split")
    shown = [float(text) for text in re.findall(r'<td class="number">([\d.]+)%', split)]
    assert shown == [rank.mpi_percent() for rank in truth(name)]
    rows = ask(released, "stats", name, "--report", "ranks")
    assert shown == pytest.approx([row["mpi_percent"] for row in rows], abs=0.11)
    computing = [nanoseconds(text) for text in re.findall(r"<title>([^<]*) computing<", split)]
    for found_ns, rank in zip(computing, truth(name), strict=True):
        assert found_ns == pytest.approx(rank.recorded_ns - rank.mpi_ns, abs=UNSEEN_NS)


@pytest.mark.parametrize("name", ["window", "last", "killed", "serial"])
def test_the_efficiency_is_of_the_recorded_time(released, truth, name):
    """It leaves out MPI_Init and MPI_Finalize."""
    lengths, useful = [], []
    for rank in truth(name):
        edges_ns = rank.total_ns("MPI_Init_thread") + rank.total_ns("MPI_Finalize")
        lengths.append(rank.recorded_ns - edges_ns)
        useful.append(rank.recorded_ns - rank.mpi_ns)
    parallel = sum(useful) / len(useful) / max(lengths)
    [row] = ask(released, "analyze", name)["efficiency"]
    assert row["runtime_ns"] == pytest.approx(max(lengths), abs=UNSEEN_NS)
    assert row["parallel"] == pytest.approx(parallel, abs=WINDOW_POINTS / 100)


@pytest.mark.parametrize("name", RUNS)
def test_no_share_is_above_the_whole(released, name):
    texts = [released("analyze", name, "--threshold", 0).stdout]
    # A prediction's percentage is a change, and no share.
    page = re.sub(r'id="predictions".*?</section>', "", page_of(released, name), flags=re.DOTALL)
    texts.append(html.unescape(re.sub("<[^>]*>", " ", page)))
    shares = [float(share) for text in texts for share in re.findall(r"(-?[\d.]+)%", text)]
    rows = ask(released, "stats", name, "--report", "ranks,programs,gpus,functions")
    rows += ask(released, "sql", name, "SELECT percent FROM overhead")
    shares += [row[key] for row in rows for key in row if "percent" in key and row[key] is not None]
    assert len(shares) > 3 and [share for share in shares if not 0 <= share <= 100] == []


def test_an_unfinished_call_counts_until_the_record_ends(released, truth):
    def of_the_call(rows):
        return next(row for row in rows if row["name"] == "MPI_Allreduce")

    totals = [rank.total_ns("MPI_Allreduce") for rank in truth("killed")]
    row = of_the_call(ask(released, "stats", "killed", "--report", "calls"))
    assert (row["total_ns"], row["unfinished"]) == (pytest.approx(sum(totals), rel=0.02), 1)
    row = of_the_call(ask(released, "diff", "whole", "killed"))
    assert row["after_ns"] == pytest.approx(max(totals), rel=0.02)
    names = section_of(page_of(released, "killed"), "names")
    shown = re.search(r'>MPI_Allreduce<.*?"number">([\d.]+ m?s)<', names)[1]
    assert nanoseconds(shown) == pytest.approx(sum(totals), rel=0.02)


@pytest.mark.parametrize("name", ["window", "last"])
def test_diff_says_that_a_window_covers_another_part(released, name):
    assert "different parts" in released("diff", "whole", name).stderr
    assert "warning" not in released("diff", "whole", "whole").stderr


def test_idle_helper_threads_do_not_come_first(released):
    """The program only sleeps and reduces. Open MPI's threads sit in poll and epoll_wait."""
    own = {"nanosleep", "MPI_Allreduce"}
    calls = ask(released, "stats", "osrt", "--report", "calls")
    assert {row["name"] for row in calls[:2]} == own
    changes = [row for row in ask(released, "diff", "whole", "osrt") if row["source"] != "run"]
    assert changes[0]["name"] in own
    names = section_of(page_of(released, "osrt"), "names")
    assert set(re.findall(r'<td class="name"[^>]*>(\w+)', names)[:2]) == own


def test_status_shows_the_working_thread_first(trace, archive):
    """The start of each log is the run as it stood while it was going."""
    folder = shutil.copytree(archive / "logs/osrt.ranks", trace.folder / "osrt.ranks")
    for log in folder.glob("*.log"):
        os.truncate(log, log.stat().st_size * 3 // 4)
    rows = ask(trace, "status", "osrt")
    firsts = {row["rank"]: row["tid"] for row in reversed(rows)}
    assert firsts == {each.rank: each.pid for each in truth_of(archive, "osrt")}
