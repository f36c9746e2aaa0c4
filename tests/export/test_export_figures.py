"""The figures for a paper, and the page with all that the analysis says."""

import html
import json
import re

import pytest
from analysis.planted import edited
from harness import ROOT
from view.figures import Figure
from view.invented import IN_MPI, LIFE
from view.reports import HOSTILE_NAMES, RANKS, ROUNDS


def figure(trace, report, kind, *options):
    words = ["--type", "svg", "--figure", kind, "-o", "-", *options]
    return Figure(trace("export", report.path, *words).stdout)


def test_the_timeline_has_each_event_where_it_was(trace, invented):
    drawn = figure(trace, invented, "timeline", "--ranks", "0", "--time", "500ms/1s")
    _, receive, reduce, other = [
        (float(each.get("x")), float(each.get("width")))
        for each in drawn.shapes("rect", "communication")
    ]
    a_ms = (reduce[0] - receive[0]) / 200
    assert (other[0] - receive[0]) / a_ms == pytest.approx(250, abs=0.1)
    assert [receive[1], reduce[1]] == pytest.approx([50 * a_ms, 100 * a_ms], abs=1)
    assert {"rank 0: ocean", "solve", "MPI_Allreduce", "advect", "GPU work"} <= set(drawn.texts)
    assert not [text for text in drawn.texts if text.startswith("rank 1")]


def test_hostile_names_stay_text_and_a_message_is_a_line(trace, story):
    for name in HOSTILE_NAMES:
        [(start, end), *_] = story.rows("SELECT start, end FROM events WHERE name = ?", name)
        drawn = figure(trace, story, "timeline", "--time", f"{start}ns/{end}ns")
        assert any(text.startswith(name[:8]) for text in drawn.texts), name
    [(start, end)] = story.rows("SELECT send_start, recv_end FROM messages WHERE tag = 9")
    margin = (end - start) // 10 + 1
    drawn = figure(trace, story, "timeline", "--time", f"{start - margin}ns/{end + margin}ns")
    assert drawn.shapes("circle", "ink")


def test_the_legend_names_the_sources_that_share_a_colour(trace):
    trace("merge", *(ROOT / "tests/nccl/logs/c-crossed").glob("*.log"), "-o", "crossed")
    texts = figure(trace, trace.report("crossed"), "timeline").texts
    assert "nccl" in texts and "other" not in texts


def test_the_heat_map_has_the_time_in_mpi_and_a_gap(trace, invented):
    drawn = figure(trace, invented, "heat")
    assert sum(drawn.mpi_shares(300)[1]) / 300 == pytest.approx(IN_MPI[1] / LIFE, abs=0.002)
    recorded = {column for row, column in drawn.heat("compute") if row == 0}
    assert not recorded & set(range(30, 150)) and recorded & set(range(10, 20))


def test_many_ranks_are_a_heat_map_that_names_the_slow_one(trace, generated):
    drawn = figure(trace, generated(72, 7200), "timeline")
    assert [text for text in drawn.texts if text.startswith("rank ")] == ["rank 1"]
    assert drawn.texts[-1].startswith("Rank 1 computes") and drawn.heat("communication")


def test_the_matrix_has_every_pair(trace, story):
    pairs = story.rows("SELECT src_rank, dst_rank, count(*) FROM messages GROUP BY 1, 2")
    cells = [re.findall(r"\d+", title) for title in figure(trace, story, "matrix").titles()]
    assert sorted((int(each[0]), int(each[1]), int(each[-1])) for each in cells) == pairs
    assert sum(count for *_, count in pairs) > RANKS * ROUNDS


def test_iterations_are_bars(trace, generated, invented):
    report = generated(4, 20_000)
    steps = report.value("SELECT count(*) FROM events WHERE name = 'step' AND rank = 0")
    drawn = figure(trace, report, "iterations")
    assert "usual: 500 us" in drawn.texts and "mean of 2 iterations" in drawn.texts
    assert int(re.findall(r"(\d+):", drawn.titles()[-1])[0]) == steps - 1
    assert "No iterations" in figure(trace, invented, "iterations").texts[0]


def words_of(page):
    """Each row of a table, and each paragraph, as a line."""
    lines = re.sub(r"<(tr|p|li|h2|pre|div)\b", r"\n\g<0>", page.replace("\n", " "))
    return re.sub(r" +", " ", html.unescape(re.sub(r"<[^>]*>", " ", lines)))


def test_the_page_has_all_that_analyze_and_predict_say(trace, generated):
    """Rank 1 is slow, and becomes a program of its own."""
    script = "UPDATE _processes SET program = 'ice', command = './ice' WHERE rank = 1"
    edited(generated(4, 20_000), trace, script, "run")
    page = words_of(trace("export", "run", "-t", "html", "-o", "-").stdout)
    said = trace("analyze", "run").stdout
    answer = json.loads(trace("analyze", "run", "--format", "json").stdout)

    for line in re.findall(r"^ *((?:Gain:|Main loop|Critical path,).*)", said, re.M):
        assert line in page
    assert "Gain:" in page and "Main loop" in page and "./ice" in page
    for row in answer["efficiency"]:
        shares = [row[key] for key in ("parallel", "load_balance", "communication")]
        assert " ".join(f"{100 * share:.0f}%" for share in shares) in page
    for time, program, cause in re.findall(r"^ +([\d.]+ \w+)  (\w+) for (\w+)$", said, re.M):
        assert f"{program} {cause} {time}" in page
    assert "model ice" in page and all(limit in page for limit in answer["limits"])
    for time, share, source, name in re.findall(
        r"^ +([\d.]+ \w+) +(\d+%)  (\w+) +(.*)", said, re.M
    ):
        assert f"{name} {source} {time} {share}" in page
    evidence = trace("sql", "run", answer["findings"][0]["query"], "--format", "json").stdout
    assert " ".join(map(str, json.loads(evidence)[0].values())) in page
    for option in ("--balance", "--best-split"):
        predicted = re.search(r"Predicted +(\S+ \w+)", trace("predict", "run", option).stdout)[1]
        assert f"would take {predicted}" in page
    assert re.search(r"Recorded on \d{4}-\d\d-\d\d at [\d:]+ UTC by trace \S+, on \w+", page)
