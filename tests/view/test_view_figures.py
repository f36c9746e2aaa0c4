"""The viewer and the exports give the known figures of view/invented.py."""

import json
import re

import pytest
from view import invented as truth
from view.invented import LIFE, MS, PAUSE


def totals(viewer, **parameters):
    """name: (calls, total, mean, shortest, longest), with times in milliseconds."""
    rows = viewer.ask("statistics", **parameters)["names"]
    assert len({row["name"] for row in rows}) == len(rows)
    times = ("total_ns", "mean_ns", "min_ns", "max_ns")
    return {row["name"]: (row["calls"], *(row[key] / MS for key in times)) for row in rows}


def table(page, section):
    """The text of each row's cells."""
    rows = re.search(rf'<section id="{section}".*?</section>', page, re.S)[0].split("<tr>")[2:]
    cells = [re.split(r"<t[dh][^>]*>", row.split("\n")[0])[1:] for row in rows]
    return [[re.sub(r"<[^>]*>", "", cell.replace("</rect>", ";")) for cell in row] for row in cells]


def event_named(report, name):
    return report.value("SELECT max(event_id) FROM events WHERE name = ?", name)


@pytest.fixture(params=["viewer", "export"])
def overview(request, view, trace, invented):
    if request.param == "viewer":
        return view(invented).route("overview")[1].decode()
    return trace("export", invented.path, "-t", "html", "-o", "-").stdout


def test_shares_are_of_recorded_time_and_count_unfinished_calls(overview):
    assert "of the time that was recorded" in overview
    bar = "{} computing;{} in CUDA calls;{} in MPI;{} with the GPU busy;"
    assert table(overview, "split") == [
        ["0", "ocean", bar.format("360 ms", "32.0 ms", "240 ms", "90.0 ms")]
        + ["40.0%", "15.0%", "600 ms", "400 ms"],
        ["1", "ice", bar.format("250 ms", "0 ns", "750 ms", "0 ns")]
        + ["75.0%", "0.0%", "1.00 s", "0 ns"],
    ]


def test_the_shares_of_an_excerpt_are_of_what_it_recorded(trace, invented):
    words = ["-t", "html", "-o", "-", "--time"]
    page = trace("export", invented.path, *words, "400ms/600ms").stdout
    assert [row[3:5] for row in table(page, "split")] == [["50.0%", "100 ms"], ["100.0%", "200 ms"]]
    page = trace("export", invented.path, *words, "200ms/300ms").stdout
    assert table(page, "split")[0][3:] == ["–", "0 ns", "100 ms"]


def test_idle_threads_come_after_the_work(overview):
    rows = table(overview, "names")
    assert [row[0] for row in rows[:3]] == ["MPI_Allreduce", "MPI_Recv", "solve"]
    assert [row[0] for row in rows[-2:]] == ["Idle threads beside the work:", "poll"]
    assert [row[2:4] for row in rows if row[0] == "cudaLaunchKernel"] == [["2", "12.0 ms"]]


def test_the_heat_map_is_of_recorded_time(view, invented):
    cells = view(invented).route("activity", width=LIFE)[1]
    for rank in (0, 1):
        own = cells[4 * LIFE * rank : 4 * LIFE * (rank + 1)]
        expected = [truth.RECORDED, truth.IN_MPI, truth.GPU_BUSY, truth.IN_CUDA]
        assert [sum(own[at::4]) / 255 for at in range(4)] == [each[rank] for each in expected]
    assert not any(cells[4 * PAUSE[0] : 4 * PAUSE[1]])


def test_statistics_cut_totals_and_not_lengths(view, invented):
    within = totals(view(invented), from_=600 * MS, to=760 * MS, rank_ids=0)
    assert within["solve"] == (1, 80, 120, 120, 120)
    assert within["MPI_Allreduce"] == (1, 60, 100, 100, 100)


def test_totals_by_name_are_whole_and_count_unfinished_calls(view, invented):
    viewer = view(invented)
    assert totals(viewer, text="MPI_Recv") == {"MPI_Recv": (2, 570, 285, 100, 470)}
    assert totals(viewer, text="allreduce") == {"MPI_Allreduce": (2, 830, 415, 100, 730)}
    unfinished = event_named(invented, "MPI_Allreduce")
    assert viewer.ask("event", event_id=unfinished)["counted_ns"] == 730 * MS


def flame(viewer, name):
    nodes = viewer.ask("flame", of="events")["nodes"]
    return [(node["count"], node["total_ns"] / MS) for node in nodes if node["name"] == name]


def test_launches_of_all_kernels_are_one_name(view, invented):
    assert totals(view(invented), text="launch") == {"cudaLaunchKernel": (2, 12, 6, 5, 7)}
    assert flame(view(invented), "cudaLaunchKernel") == [(2, 12)]


def test_a_loop_of_sparse_polls_takes_no_time_anywhere(page, view, invented):
    viewer = view(invented)
    assert totals(viewer, text="Query") == {"cudaStreamQuery": (100, 0, 0, 0, 0)}
    assert totals(viewer, from_=900 * MS, to=920 * MS)["cudaStreamQuery"] == (100, 0, 0, 0, 0)
    assert flame(viewer, "cudaStreamQuery") == [(100, 0)]
    page.open(viewer.url, tab="timeline", event=event_named(invented, "cudaStreamQuery"))
    details = page.await_text("#details", "cudaStreamQuery")
    assert "loop lasted120 ms" in details and "counts asno time" in details
    page.mouse("mouseMoved", *page.place_of("cudaStreamQuery"))
    page.await_text("#tooltip", "the program's time")


def test_a_thread_whose_id_recurs_has_all_its_events_and_no_others(trace, invented):
    events = json.loads(trace("export", invented.path, "-t", "json", "-o", "-").stdout)
    slices = [each for each in events["traceEvents"] if each["ph"] in "XB"]
    assert len(slices) == len(truth.EVENTS)
    [tid] = [each["tid"] for each in slices if each["name"] == "early"]
    own = [(each["name"], each["ts"]) for each in slices if each["tid"] == tid]
    assert own == [("early", 30_000), ("MPI_Recv", 750_000)]


def test_the_timeline_shows_what_was_not_recorded(page, view, invented):
    page.open(view(invented).url, tab="timeline")
    assert "not recorded" in page.texts("#legend")[0]
    x, _ = page.place_of("not recorded")
    assert x == pytest.approx(page.width() * PAUSE[0] / LIFE, abs=10)

    glance = page.row_middle("rank 0")
    paused = {page.colour_at(page.width() * 0.3 + step, glance) for step in range(14)}
    assert page.theme("panel") in paused and len(paused) > 1
    assert not paused & {page.theme("compute"), page.theme("mpi")}
    assert page.colour_at(page.width() * 0.62, glance) == page.theme("compute")
    page.mouse("mouseMoved", page.width() * 0.3, glance)
    page.await_text("#tooltip", "Nothing was recorded here")
