"""The picture that comes before the index, and what the overview makes plain."""

import pytest
from analysis.planted import edited
from harness import wait_until
from view.client import Viewer
from view.figures import Figure

COLUMNS = 200
# So many that the viewer starts before its index is ready.
MANY_RANGES = """
WITH RECURSIVE turns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM turns WHERE n < 200000)
INSERT INTO _events (thread_id, name_id, start, duration, count)
SELECT 5, (SELECT name_id FROM _names WHERE name = 'tiny'), 10000000 + n, 0, 1 FROM turns;"""
ANOTHER_THREAD_IN_MPI = """
INSERT INTO _events (thread_id, name_id, start, duration, count)
SELECT 3, name_id, 5000000, 5000000, 1 FROM _names WHERE name = 'MPI_Recv'"""
MPI_BY_CELL = """
WITH RECURSIVE cells (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM cells WHERE n < 199),
calls AS MATERIALIZED (
    SELECT rank, start * 200.0 / ?1 AS a, end * 200.0 / ?1 AS b FROM events WHERE source = 'mpi')
SELECT rank, CAST(a AS INTEGER), sum(b - a) FROM calls WHERE CAST(a AS INTEGER) = CAST(b AS INTEGER)
GROUP BY 1, 2
UNION ALL SELECT rank, n, min(b, n + 1) - max(a, n) FROM calls CROSS JOIN cells
WHERE CAST(a AS INTEGER) != CAST(b AS INTEGER) AND b > n AND a < n + 1"""
# The page is told that the index is still being made, until release() is called.
STILL_INDEXING = """
const original = window.fetch;
window.release = () => { window.fetch = original; };
window.fetch = async (url, ...rest) => {
  const response = await original(url, ...rest);
  if (!url.includes("opening")) return response;
  return Response.json({ ...await response.json(), is_indexed: false });
};"""


def glance_of(viewer):
    kind = wait_until(lambda: viewer.ask("opening")["glance"])
    return kind, Figure(viewer.route("glance")[1])


@pytest.mark.parametrize("options", [[], ["--shards"]])
def test_the_first_picture_is_the_true_heat_map(trace, generated, options):
    trace("merge", generated(2, 250_000).path.with_suffix(".ranks"), "-o", "run", *options)
    report = generated(2, 250_000)
    viewer = Viewer(trace.path, trace.report("run").path, "--cache", trace.folder / "cache")
    try:
        kind, drawn = glance_of(viewer)
        assert viewer.ask("report")["events"] == report.value("SELECT count(*) FROM events")
        assert viewer.ask("opening")["is_indexed"]
    finally:
        viewer.stop()
    truth = [[0] * COLUMNS for _ in range(2)]
    for rank, cell, share in report.rows(
        MPI_BY_CELL, report.value("SELECT max(end) FROM processes")
    ):
        truth[rank][cell] += share
    assert kind == "exact"
    for drawn_row, true_row in zip(drawn.mpi_shares(COLUMNS), truth, strict=True):
        assert drawn_row == pytest.approx(true_row, abs=1 / 50)  # there are 32 shades


def test_an_estimate_is_called_one_until_the_index_comes(page, view, trace, invented):
    viewer = view(trace.report(edited(invented, trace, MANY_RANGES + ANOTHER_THREAD_IN_MPI)))
    assert glance_of(viewer)[0] == "upper-bound"
    command = page.driver.execute_cdp_cmd
    script = command("Page.addScriptToEvaluateOnNewDocument", {"source": STILL_INDEXING})
    try:
        page.open(viewer.url, tab="overview")
    finally:
        command("Page.removeScriptToEvaluateOnNewDocument", script)
    page.await_text("#glance", "This picture is an estimate")
    assert "in MPI" in page.texts("#glance svg text")
    page.run("release()")
    page.await_text("#split", "ocean")
    assert page.texts("#glance") == []


def test_the_slow_rank_is_named_beside_the_means(page, view, generated):
    page.open(view(generated(72, 7200)).url)
    assert page.await_text("#outlying", "Rank 1 of model computes").count("Rank") == 1
    assert page.texts("#split td.outlier") == ["1"] and "0–1" in page.texts("#split td.ranks")
    assert "is their mean" in page.texts("#split")[0]


def test_a_fault_looks_grave_and_a_delay_does_not(page, view, trace, story):
    script = (
        "UPDATE _processes SET signal = 11, end_reason = 'kill', exit_status = NULL WHERE rank = 1"
    )
    crashed = trace.report(edited(story, trace, script))
    for report, is_grave in [(crashed, True), (story, False)]:
        page.open(view(report).url)
        tag = page.element("#findings .tag")
        script = "return getComputedStyle(arguments[0]).backgroundColor"
        assert (page.run(script, tag) == "rgb(179, 38, 30)") == is_grave


def test_the_overview_s_links_give_the_figures_of_the_export(page, view, trace, generated):
    report = generated(4, 20_000)
    viewer = view(report)
    page.open(viewer.url)
    for name in ("iterations", "heat", "matrix"):
        address = page.element("a.save", name).get_dom_attribute("href")
        exported = trace("export", report.path, "-t", "svg", "--figure", name, "-o", "-").stdout
        assert viewer.fetch(viewer.root + address)[1].decode() == exported


def test_the_timeline_saves_what_is_in_view(page, view, trace, story):
    [(start, end), *_] = story.rows("SELECT start, end FROM events WHERE name = 'refine'")
    page.open(view(story).url, tab="timeline", hidden="0", **{"from": start, "to": end})
    folder = {"behavior": "allow", "downloadPath": str(trace.folder)}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", folder)
    page.element("#figure").click()
    saved = trace.folder / "timeline.svg"
    wait_until(lambda: saved.exists() and saved.read_text().endswith("</svg>\n"))
    options = ["--ranks", "1-2", "--time", f"{start}ns/{end}ns"]
    exported = trace("export", story.path, "-t", "svg", "-o", "-", *options).stdout
    assert "refine" in Figure(saved.read_text()).texts
    assert Figure(saved.read_text()).texts == Figure(exported).texts
