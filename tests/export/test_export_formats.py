"""Each format is read by the tool that it is for, and has what the report has."""

import csv
import html
import json
import re
from collections import Counter

import pytest
from export import perfetto
from harness import Report, need, run
from view.figures import Figure
from view.reports import HOSTILE_NAMES, MESSAGES, RANKS, ROUNDS

FAULTS = "SELECT name, value FROM stats WHERE severity IN ('error', 'data_loss') AND value > 0"
SLICES = """
SELECT name, category, count(*), sum(dur < 0), sum(max(dur, 0)), sum(ts)
FROM slice GROUP BY 1, 2 ORDER BY 1, 2"""
EVENTS = """
SELECT name, source, count(*), sum(end IS NULL), sum(coalesce(duration, 0)), sum(start - ?)
FROM events WHERE {} GROUP BY 1, 2 ORDER BY 1, 2"""
EVENT_ID = "(SELECT int_value FROM args WHERE arg_set_id = {}.arg_set_id AND key GLOB '*.event_id')"
FLOWS = f"""
SELECT {EVENT_ID.format("a")}, {EVENT_ID.format("b")}
FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in ORDER BY 1, 2"""
LINKS = """
WITH kept AS (SELECT event_id FROM events WHERE {}),
links (one, other) AS (
    SELECT send_event, recv_event FROM messages
    UNION ALL SELECT launch_event, event_id FROM gpu_work)
SELECT * FROM links WHERE one IN kept AND other IN kept ORDER BY 1, 2"""


def excerpt_of(story):
    """Options for a part of the story, and the same as SQL."""
    start, end = story.rows("SELECT start, end + 5000000 FROM events WHERE name = 'refine'")[0]
    options = ["--ranks", "1-2", "--time", f"{start}ns/{end}ns"]
    return options, f"rank > 0 AND start <= {end} AND end >= {start}"


def check_in_perfetto(path, report, condition="1"):
    faults, slices, flows, [(counted,)] = perfetto.ask(
        path, FAULTS, SLICES, FLOWS, "SELECT count(*) FROM counter"
    )
    origin = report.value("SELECT min(0, min(start)) FROM processes")
    assert faults == []
    expected = report.rows(EVENTS.format(condition), origin)
    assert len(slices) == len(expected)
    for (*counted_part, length, starts), row in zip(slices, expected):
        # Perfetto reads JSON's microseconds as doubles, and may drop a nanosecond of each.
        slack = row[2] if path.suffix == ".json" else 0
        assert tuple(counted_part) == row[:4]
        assert 0 <= row[4] - length <= slack and 0 <= row[5] - starts <= slack
    assert flows == report.rows(LINKS.format(condition)) and flows
    return [name for name, *_ in slices], len(flows), counted


@pytest.mark.parametrize("name", ["out.pftrace", "out.json"])
def test_perfetto_reads_mpi_and_hostile_names(trace, story, name):
    trace("export", story.path, "-o", name)
    names, flows, _ = check_in_perfetto(trace.folder / name, story)
    assert set(HOSTILE_NAMES) < set(names) and flows == MESSAGES


@pytest.mark.parametrize("name", ["out.pftrace", "out.json"])
def test_perfetto_reads_gpu_work_and_counters(trace, halo, name):
    trace("export", halo.path, "-o", name)
    _, _, counted = check_in_perfetto(trace.folder / name, halo)
    assert counted >= halo.value("SELECT count(*) FROM gpu_memory_use") > 0


def test_perfetto_reads_an_excerpt(trace, story):
    options, condition = excerpt_of(story)
    trace("export", story.path, "--type", "perfetto", "-o", "part", *options)
    check_in_perfetto(trace.folder / "part", story, condition)


def test_json_is_strict(trace, story):
    events = json.loads(trace("export", story.path, "-t", "json", "-o", "-").stdout)["traceEvents"]
    names = Counter(event["name"] for event in events if event["ph"] in "XB")
    assert names == dict(story.rows("SELECT name, count(*) FROM events GROUP BY 1"))


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_has_every_event_and_no_formula(trace, story):
    trace("export", story.path, "-o", "all.csv")
    rows = [
        (row["event_id"], row["name"], row["end"]) for row in read_csv(trace.folder / "all.csv")
    ]
    assert sorted(rows) == story.rows(
        "SELECT event_id || '', iif(name GLOB '=*', '''', '') || name, coalesce(end || '', '') "
        "FROM events ORDER BY 1"
    )

    options, condition = excerpt_of(story)
    trace("export", story.path, "-o", "part.csv", *options)
    kept = sorted(int(row["event_id"]) for row in read_csv(trace.folder / "part.csv"))
    assert kept == story.column(f"SELECT event_id FROM events WHERE {condition} ORDER BY 1")


def print_otf2(trace, *options):
    done = run([need("otf2-print"), "--warnings-as-errors", *options], trace.folder)
    assert done.stderr == ""
    return done.stdout


def check_otf2_counts(printed, report, condition="1"):
    counts = Counter(re.findall(r"^([A-Z_]+) +\d+ +\d+", printed, re.MULTILINE))
    kept = f"(SELECT event_id FROM events WHERE {condition})"
    assert counts["ENTER"] == counts["LEAVE"] == report.value(f"SELECT count(*) FROM {kept}")
    for number, rows in [
        (counts["MPI_SEND"], "messages WHERE send_event"),
        (counts["MPI_RECV"] + counts["MPI_IRECV"], "messages WHERE recv_event"),
        (counts["MPI_COLLECTIVE_BEGIN"], "collectives WHERE event_id"),
        (counts["MPI_COLLECTIVE_END"], "collectives WHERE event_id"),
    ]:
        assert number == report.value(f"SELECT count(*) FROM {rows} IN {kept}") > 0
    return counts


def test_otf2_has_messages_collectives_and_hostile_names(trace, story):
    trace("export", story.path, "--type", "otf2", "-o", "archive")
    printed = print_otf2(trace, "archive/traces.otf2")
    counts = check_otf2_counts(printed, story)
    assert counts["MPI_IRECV_REQUEST"] == counts["MPI_IRECV"] == RANKS * ROUNDS
    for name in HOSTILE_NAMES:
        assert 'Region: "{}"'.format(name.replace("\r", "\n")) in printed

    # In the reversed communicator, rank 2 is the world's rank 0.
    first_location = re.search(
        r'^LOCATION +(\d+) .*"rank 0', print_otf2(trace, "-G", "archive/traces.otf2"), re.M
    )[1]
    assert re.search(
        rf'MPI_SEND .* Receiver: 2 \("main thread" <{first_location}>.* Tag: 9,', printed
    )


def test_otf2_has_gpu_streams_and_counters(trace, halo):
    trace("export", halo.path, "-o", "halo.otf2")
    assert check_otf2_counts(print_otf2(trace, "halo.otf2"), halo)["METRIC"] > 0
    assert "ACCELERATOR_STREAM" in print_otf2(trace, "-G", "halo.otf2")


def test_otf2_excerpt(trace, story):
    options, condition = excerpt_of(story)
    trace("export", story.path, "-o", "part.otf2", *options)
    check_otf2_counts(print_otf2(trace, "part.otf2"), story, condition)


def test_otf2_of_one_rank_s_file(trace, story):
    own = Report(story.path.with_suffix(".ranks") / "rank-0.sqlite")
    trace("export", own.path, "-o", "own.otf2")
    check_otf2_counts(print_otf2(trace, "own.otf2"), own)


def test_html_has_the_findings_and_needs_no_other_file(trace, story):
    page = trace("export", story.path, "-t", "html", "-o", "-").stdout
    [first, *_] = json.loads(trace("analyze", story.path, "--format", "json").stdout)["findings"]
    assert first["text"] in html.unescape(page) and f"{MESSAGES} point-to-point" in page
    assert not re.search(r"<(script|link|img)|href=|url\(", page)


def test_json_has_what_holistic_trace_analysis_asks_for(trace, halo):
    text = trace("export", halo.path, "-t", "json", "-o", "-", "--ranks", "1").stdout
    assert re.search(r'"rank":\s+(\d+)', text)[1] == "1"
    slices = [each["args"] for each in json.loads(text)["traceEvents"] if each["ph"] == "X"]
    work = [
        (each["event_id"], each["device"], each["stream"], each["correlation"])
        for each in slices
        if "stream" in each
    ]
    assert work and sorted(work) == halo.rows(
        "SELECT event_id, device, stream, launch_event FROM gpu_work WHERE rank = 1 ORDER BY 1"
    )
    launches = {each["event_id"] for each in slices if each.get("correlation") == each["event_id"]}
    assert launches == {launch for *_, launch in work}


def test_the_exports_of_a_report_without_events_open(trace):
    trace("-t", "none", "-s", "none", "-o", "empty", "true")
    for name in ("out.pftrace", "out.json", "out.csv", "out.otf2", "out.sqlite", "out.html"):
        trace("export", "empty", "-o", name)
    for kind in ("timeline", "heat", "matrix", "iterations"):
        assert Figure(
            trace("export", "empty", "-t", "svg", "--figure", kind, "-o", "-").stdout
        ).texts
    for name in ("out.pftrace", "out.json"):
        assert perfetto.ask(trace.folder / name, FAULTS, "SELECT * FROM slice") == [[], []]
    assert read_csv(trace.folder / "out.csv") == []
    assert "ENTER" not in print_otf2(trace, "out.otf2")
    assert Report(trace.folder / "out.sqlite").column("SELECT program FROM processes") == ["true"]
