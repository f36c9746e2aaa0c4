"""What the server draws from its summaries is what SQL says of the report itself."""

import random
from collections import Counter

import pytest
from harness import Report
from view.reports import MESSAGES, RANKS

START, DURATION, NAME_ID, EVENT_ID, EVENTS, BUSY, IS_OPEN = range(7)

TOTALS = """
SELECT name, sum(count), sum(min(end, ?2) - max(start, ?1)) FROM events
WHERE start <= ?2 AND end >= ?1 GROUP BY name"""


@pytest.fixture
def long_run(generated):
    """Its rows are long enough for two levels of tallies, and several of tiles."""
    return generated(2, 250_000)


def pieces_of(answer):
    return [piece for track in answer["tracks"] for row in track["rows"] for piece in row]


def random_spans(viewer, count):
    dice = random.Random(1)
    end = viewer.ask("report")["end"]
    for _ in range(count):
        length = int(end ** dice.uniform(0.5, 1))
        start = dice.randrange(end - length + 1)
        yield start, start + length


@pytest.mark.parametrize("width", [1, 37, 1000, 8192])
def test_every_event_and_nanosecond_is_drawn_at_any_resolution(view, long_run, width):
    answer = view(long_run).ask("timeline", width=width)
    pieces = pieces_of(answer)
    assert [tuple(sum(piece[field] for piece in pieces) for field in (EVENTS, BUSY))] == (
        long_run.rows("SELECT count(*), sum(duration) FROM events")
    )
    assert max(len(row) for track in answer["tracks"] for row in track["rows"]) <= 2 * width + 2


def test_random_spans(view, long_run):
    viewer = view(long_run)
    events = long_run.rows("SELECT event_id, start, duration FROM events")
    for start, end in random_spans(viewer, 12):
        names = viewer.ask("statistics", from_=start, to=end)["names"]
        totals = [(each["name"], each["calls"], each["total_ns"]) for each in names]
        assert sorted(totals) == long_run.rows(TOTALS, start, end)

        answer = viewer.ask("timeline", from_=start, to=end)
        alone = {(piece[EVENT_ID], *piece[:2]) for piece in pieces_of(answer) if piece[EVENT_ID]}
        within = {event for event in events if event[1] <= end and event[1] + event[2] >= start}
        assert {event for event in within if event[2] >= answer["resolution_ns"]} <= alone
        assert alone <= set(events)
        assert sum(piece[EVENTS] for piece in pieces_of(answer)) >= len(within)


def test_search_finds_the_neighbours_in_time(view, long_run):
    viewer = view(long_run)
    for name in ("MPI_Allreduce", "MPI_Finalize"):
        found = long_run.rows("SELECT start, event_id FROM events WHERE name = ?", name)
        for time, _ in random_spans(viewer, 6):
            later = min((each for each in found if each[0] >= time), default=(0, None))
            earlier = max((each for each in found if each[0] < time), default=(0, None))
            for backward, expected in enumerate([later, earlier]):
                answer = viewer.ask("search", text=name.upper(), start=time, backward=backward)
                assert answer == {"event_id": expected[1]}


def test_the_heat_map_has_each_rank_s_time_in_mpi(view, long_run):
    viewer = view(long_run)
    whole = viewer.ask("report")
    cells = viewer.route("activity", width=200)[1]
    in_mpi = "SELECT sum(duration) FROM events WHERE source = 'mpi' GROUP BY rank ORDER BY rank"
    shares = [sum(cells[800 * rank + 1 : 800 * (rank + 1) : 4]) / 200 / 255 for rank in (0, 1)]
    length = whole["end"] - whole["start"]
    assert shares == pytest.approx([ns / length for ns in long_run.column(in_mpi)], abs=0.005)


def links_within(viewer, start, end):
    links = viewer.ask("links", from_=start, to=end, width=8192)["links"]
    return sorted(
        (link["kind"], link["from"]["event_id"], link["to"]["event_id"]) for link in links
    )


def test_arrows_are_the_messages(view, story):
    end = story.value("SELECT max(recv_end) FROM messages")
    expected = story.rows("SELECT 'message', send_event, recv_event FROM messages ORDER BY 2")
    assert links_within(view(story), 0, end) == expected and len(expected) == MESSAGES
    assert view(story).ask("links") == {"too_many": True, "links": []}


def test_launches_lead_to_their_kernels(view, halo):
    links = links_within(view(halo), 0, view(halo).ask("report")["end"])
    kernels = halo.rows("SELECT 'launch', launch_event, event_id FROM kernels")
    assert kernels and set(kernels) <= set(links)


def test_overlapping_and_unfinished_ranges_have_rows_of_their_own(view, story):
    viewer = view(story)
    tracks = viewer.ask("report")["tracks"]
    assert Counter(track["kind"] for track in tracks) == {"thread": RANKS, "ranges": 1}
    assert [track["rows"] for track in tracks if track["kind"] == "ranges"] == [2]
    answer = viewer.ask("timeline")
    [unfinished] = [piece for piece in pieces_of(answer) if piece[IS_OPEN]]
    assert answer["names"][str(unfinished[NAME_ID])]["name"] == "unfinished"


def test_the_critical_path_is_the_analysis_s(view, story):
    viewer = view(story)
    viewer.await_analysis()
    tracks = viewer.ask("critical-path")["tracks"]
    [result] = viewer.ask("sql", "SELECT sum(duration) FROM critical_path")["results"]
    assert [[sum(piece[BUSY] for track in tracks for piece in track["pieces"])]] == result["rows"]


def test_a_report_in_shards_looks_the_same(view, trace, story):
    trace("merge", story.path.with_suffix(".ranks"), "--shards", "-o", "parts")
    whole, parts = view(story), view(Report(trace.folder / "parts.sqlite"))
    parts.await_analysis()
    send = story.value("SELECT min(send_event) FROM messages")
    assert parts.ask("timeline") == whole.ask("timeline")
    assert parts.ask("event", event_id=send) == whole.ask("event", event_id=send)
