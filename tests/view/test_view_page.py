"""The page in Chromium, used as a person would."""

import os

import pytest
from harness import wait_until
from sample.allowed import need_perf, need_sampler
from view.browser import ENTER, LABELS
from view.reports import HOSTILE_NAMES, MESSAGES, RANKS, ROUNDS, TINY_RANGES, times_of


def test_the_overview_opens_first_and_a_finding_jumps_to_its_place(page, view, story):
    page.open(view(story).url)
    finding = page.element("#findings li", "refine")
    assert "rank 1" in finding.text.lower()
    assert page.texts("#split td.ranks") == ["0", "1", "2"]
    assert f"{MESSAGES} point-to-point messages" in page.await_text("#matrix", "Who sends")
    assert page.texts("#diagnostics")

    finding.find_element("css selector", "a.jump").click()
    page.place_of("refine")
    start, end = page.span()
    slow_start, slow_end = times_of(story, "refine")
    assert start < slow_start < slow_end < end < start + 3 * (slow_end - slow_start)
    page.await_text("#details h2", "MPI_")

    page.driver.back()
    page.element("#findings a.evidence").click()
    page.await_text("#results table", "rank")


def test_wheel_drag_and_keys(page, view, story):
    page.open(view(story).url, tab="timeline")
    start, end = span = page.span()
    x = page.width() // 4
    page.mouse("mouseWheel", x, 100, deltaX=0, deltaY=-400)
    zoomed = span = page.span(other_than=span)
    length = zoomed[1] - zoomed[0]
    assert length < (end - start) / 2
    assert zoomed[0] + length / 4 == pytest.approx(start + (end - start) / 4, abs=length / 100)

    page.drag((2 * x, 100), (x, 100))
    dragged = span = page.span(other_than=span)
    assert dragged[0] - zoomed[0] == pytest.approx(length / 4, rel=0.02)

    for key, moves_start, moves_end in [("w", 1, -1), ("a", -1, -1), ("d", 1, 1), ("s", -1, 1)]:
        page.press(key)
        before, span = span, page.span(other_than=span)
        assert (span[0] - before[0]) * moves_start > 0 and (span[1] - before[1]) * moves_end > 0


def test_search_zooms_in_on_one_event_of_an_aggregate(page, view, story):
    page.open(view(story).url, tab="timeline")
    assert "needle" not in [text for text, _, _ in page.drawn()]
    page.element("#search").send_keys("TINY")
    page.await_text("#details h2", f"{TINY_RANGES:,} events with “TINY”")
    page.element("#search").clear()
    page.element("#search").send_keys("needle" + ENTER)
    page.place_of("needle")
    assert page.texts("#details h2") == ["needle"]


def test_a_click_shows_arguments_and_the_address_restores_it(page, view, story):
    slow_start, slow_end = times_of(story, "refine")
    page.open_around(view(story), slow_start + 10**8, slow_end)
    page.click(*page.place_of("MPI_Wait"))
    page.await_text("#details h2", "MPI_Wait")
    [details] = page.texts("#details")
    assert "from rank 1, tag 7, 512 B" in details and "story.c" in details

    page.element("#details a", "from rank 1").click()
    page.await_text("#details h2", "MPI_Send")
    page.element("#labels button", "rank 0").click()
    wait_until(lambda: page.address().get("toggled"))
    shown = page.drawn(), page.texts(LABELS), page.texts("#details")
    page.open(page.driver.current_url)
    page.await_text("#details h2", "MPI_Send")
    assert (page.drawn(), page.texts(LABELS), page.texts("#details")) == shown


def test_a_click_shows_a_backtrace(page, view, trace, subject):
    need_sampler(trace)
    trace("-t", "osrt", subject, "tick", 3)
    page.open_around(view(trace.report()), *times_of(trace.report(), "usleep"))
    page.click(*page.place_of("usleep"))
    page.await_text("#details h3", "backtrace")
    assert "main" in page.texts(".frames li > :first-child")


def test_a_selected_span_has_statistics(page, view, story):
    start, end = times_of(story, "step")
    page.open_around(view(story), start - (end - start) // 8, end + (end - start) // 8)
    page.drag((20, -10), (page.width() - 20, -10))
    page.await_text("#details h2", "on all ranks")
    cells = page.texts("#details td")
    assert cells[cells.index("solve") + 2] == str(RANKS * ROUNDS)


def test_the_critical_path_runs_over_the_slow_rank(page, view, story):
    view(story).await_analysis()
    start, end = times_of(story, "refine")
    page.open_around(view(story), start + 10**8, end - 10**8)
    assert page.pixels_of(page.theme("alarm")) == 0
    page.element("#path").click()
    wait_until(lambda: page.pixels_of(page.theme("alarm")) >= page.width())
    top = page.row_middle("rank 1") + 12
    assert page.colour_at(page.width() / 2, top) == page.theme("alarm")


def test_unfinished_calls_and_lost_stretches_are_marked(page, view, story, trace, subject):
    page.open_around(view(story), *times_of(story, "inside"))
    page.place_of("unfinished (never ended)")

    trace("-t", "nvtx", "--max-size", "1M", subject, "plain", 200_000, "tick", 30)
    lost_from = trace.report().value("SELECT start FROM diagnostics WHERE lost > 0")
    page.open_around(view(trace.report()), lost_from - 10**7, lost_from + 10**8)
    page.place_of("events lost")


def test_a_query_leads_to_the_timeline(page, view, story):
    page.open(view(story).url)
    page.element("nav button", "SQL").click()
    for sql, answer in [
        ("DELETE FROM _events", "may only read"),
        ("SELECT event_id, rank FROM events WHERE name = 'refine'", "1 row"),
    ]:
        page.element("#query").clear()
        page.element("#query").send_keys(sql)
        page.element("#run").click()
        page.await_text("#results", answer)
    assert page.texts("#results td")[1] == "1"
    page.element("#results a").click()
    page.await_text("#details h2", "refine")


def test_flame_graphs(page, view, story, trace, subject):
    page.open(view(story).url, tab="flame", flame="events")
    step, refine = (page.element("#flames button", name).rect for name in ("step", "refine"))
    total = "SELECT sum(duration) FROM events WHERE name = ?"
    share = story.value(total, "refine") / story.value(total, "step")
    assert refine["width"] / step["width"] == pytest.approx(share, abs=0.01)
    assert refine["y"] == step["y"] + step["height"]

    need_perf(trace)
    trace("-t", "none", "--sample", "cpu", subject, "plain", 10**8)
    page.open(view(trace.report()).url, tab="flame")
    page.await_text("#flames button", "main")


def test_gpu_streams_counters_and_both_themes(page, view, halo):
    kernel, start, end = halo.rows("SELECT name, start, end FROM kernels ORDER BY start DESC")[0]
    page.open_around(view(halo), start, end)
    x, y = page.place_of(kernel.partition("(")[0])
    assert any(label.startswith("GPU 0, stream") for label in page.texts(LABELS))
    page.click(x, y)
    page.element("#details a", "the call that launched it").click()
    page.await_text("#details h2", "cudaLaunchKernel")

    page.element("#labels button", "counters").click()
    wait_until(lambda: any(text.startswith("up to ") for text, _, _ in page.drawn()))

    assert page.pixels_of("#14181d") == 0
    page.element("#theme").click()
    assert page.pixels_of("#14181d") > 10_000
    page.element("#theme").click()


def test_many_ranks_are_one_heat_map(page, view, generated):
    """TRACE_VIEW_RANKS=4096 takes minutes."""
    ranks = int(os.environ.get("TRACE_VIEW_RANKS", 72))
    report = generated(ranks, 100 * ranks)
    page.open(view(report).url)
    page.await_text(".facts", f"{ranks:,} ranks")
    assert len(page.texts("#split td.ranks")) <= 64

    start, end = report.rows("SELECT start, end FROM events WHERE name = 'compute' AND rank = 1")[2]
    page.open_around(view(report), start, end)
    assert len(page.texts(LABELS)) == 1
    y = page.row_middle(f"{ranks:,} ranks")
    assert page.colour_at(page.width() * 0.3, y) == page.theme("compute")
    assert page.colour_at(page.width() * 0.95, y) == page.theme("mpi")

    page.click(page.width() * 0.3, y)
    page.place_of("compute")
    assert "main thread" in page.texts(LABELS)


def test_hostile_names_stay_text(page, view, story):
    def shows(selector, names=HOSTILE_NAMES):
        wait_until(lambda: set(names) <= set(page.texts(selector)))
        assert page.run("return window.harmed || document.images.length") == 0

    viewer = view(story)
    page.open(viewer.url, tab="sql", sql="SELECT DISTINCT name FROM events")
    shows("#results td")
    page.open(viewer.url, tab="timeline")
    page.element("#search").send_keys("odd")
    shows("#details td")
    for name in HOSTILE_NAMES:
        page.element("#next").click()
        shows("#details h2", [name])
    for name in HOSTILE_NAMES:
        page.driver.get("{}#tab=timeline&from={}&to={}".format(viewer.url, *times_of(story, name)))
        page.mouse("mouseMoved", *page.place_of(name.translate({9: " ", 10: " ", 13: " "})))
        shows("#tooltip b", [name])


def test_hostile_names_stay_text_in_the_flame_graph_and_both_overviews(page, view, trace, subject):
    markup = HOSTILE_NAMES[0]
    program = trace.folder / "<img src=x>"
    program.write_bytes(subject.read_bytes())
    program.chmod(0o755)
    trace("-o", "<img>", program, "push", markup, "tick", 1)
    trace("export", "<img>", "-o", "overview.html")
    page.open(view(trace.report("<img>")).url, tab="flame", flame="events")
    page.await_text("#flames button", markup)
    for url in (view(trace.report("<img>")).url, (trace.folder / "overview.html").as_uri()):
        page.open(url)
        page.await_text("#names td", markup)
        page.await_text("#split td", program.name)
        page.await_text("h1", "<img>.sqlite")
        assert page.run("return window.harmed || document.images.length") == 0
    assert page.run("return performance.getEntriesByType('resource').length") == 0


def test_a_counter_says_so_before_its_first_reading(page, view, halo):
    first = halo.value("SELECT min(time) FROM _cuda_metrics")
    page.open_around(view(halo), first - 2 * 10**7, first - 10**7)
    page.element("#labels button", "counters").click()
    page.place_of("no reading in view")


def test_a_flag_is_yes_or_no(page, view, halo):
    call = halo.value("SELECT min(event_id) FROM events WHERE name = 'MPI_Sendrecv'")
    page.open(view(halo).url, tab="timeline", event=call)
    assert page.await_text("#details dl div", "has request") == "has requestno"


def test_a_summary_explains_its_timeline_and_offers_no_heat_map(page, view, trace, subject):
    trace("-t", "nvtx", "--summary", subject, "plain", 10)
    page.open(view(trace.report()).url, tab="timeline")
    assert "only the totals of --summary" in "".join(page.texts("#trouble"))
    page.element("nav button", "Overview").click()
    page.await_text("#split", "Where each rank's time went")
    assert page.texts("#split a.save") == []
