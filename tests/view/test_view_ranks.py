"""Ranks are compared: pinned, hidden, sorted, grouped, and coloured by what they wait for."""

import pytest
from harness import wait_until
from view.browser import ENTER, HOLD, LABELS
from view.invented import IN_MPI, MS, RECORDED
from view.reports import CROWD, SLOW_NS, SLOW_RANK, times_of


def rank_labels(page):
    page.settle()
    return [label for label in page.texts(LABELS) if label.startswith("rank")]


def test_each_rank_s_figures(view, invented):
    ranks = view(invented).ask("ranks")["ranks"]
    assert [each["recorded_ns"] / MS for each in ranks] == RECORDED
    assert [each["mpi_ns"] / MS for each in ranks] == IN_MPI
    assert [each["computing_ns"] / MS for each in ranks] == [360, 250]


@pytest.mark.parametrize("measure, column", [("waiting", "rank"), ("blame", "cause_rank")])
def test_waiting_and_blame_add_up_to_the_analysis_s(view, generated, measure, column):
    viewer = view(generated(72, 7200))
    viewer.await_analysis()
    sql = f"SELECT {column}, sum(cost_ns) FROM wait_causes GROUP BY 1"
    told = dict(viewer.ask("sql", sql)["results"][0]["rows"])
    expected = pytest.approx([told.get(rank, 0) for rank in range(72)], abs=2)
    assert len(told) > 1
    assert [each[f"{measure}_ns"] for each in viewer.ask("ranks")["ranks"]] == expected
    for width in (1, 333):
        assert (
            list(map(sum, viewer.ask("waits", measure=measure, width=width)["ranks"])) == expected
        )


def test_any_ranks_side_by_side(page, view, crowd):
    page.open(view(crowd).url, tab="timeline")
    page.element("#search").send_keys("rank 300" + ENTER)
    page.await_labels("rank 300", "main thread")
    page.element("#outliers button", "Pin").click()
    page.await_labels("rank 300", "main thread", "rank 1", "main thread")
    wait_until(lambda: page.address()["pinned"] == "300,1")
    page.open(page.driver.current_url)
    page.await_labels("rank 300", "main thread", "rank 1", "main thread")
    page.act_on("rank 300", "Unpin")
    page.await_labels("rank 1", "main thread", "model")
    page.driver.back()
    page.await_labels("rank 300")


@pytest.mark.parametrize(
    "selector, words, pinned, hidden",
    [
        ("#outliers button", "Pin", "300,1", "5"),
        ("#hidden button", "Show", "300", None),
        ("#labels button", "Unpin", None, "5"),
    ],
)
def test_a_button_outlasts_a_late_answer(page, view, crowd, selector, words, pinned, hidden):
    page.open(view(crowd).url, tab="timeline", pinned="300", hidden="5")
    page.await_text("#outliers", "rank 1")
    page.run(HOLD, "ranks?")
    page.choose("#order", "alike")
    wait_until(lambda: page.run("return window.isHeld"))
    page.run("arguments[0].focus()", page.element(selector, words))
    page.run("release()")
    page.await_text(LABELS, "ranks 0,2-4")
    assert words in page.run("return document.activeElement.closest('button')?.textContent || ''")
    page.press(ENTER)
    wait_until(lambda: list(map(page.address().get, ["pinned", "hidden"])) == [pinned, hidden])


def test_a_label_that_looks_the_same_acts_on_its_new_ranks(page, view, crowd):
    page.open(view(crowd).url, tab="timeline", hidden="5")
    page.await_text("#outliers", "rank 1")
    page.driver.get(f"{view(crowd).url}#tab=timeline&hidden=6")
    page.act_on("model", "Hide")
    wait_until(lambda: page.address()["hidden"] != "6")
    assert page.texts("#hidden") == [f"Show {CROWD} hidden ranks"]


def test_the_slow_rank_is_named_and_its_line_opens_it(page, view, crowd):
    start, end = times_of(crowd, "compute")
    page.open_around(view(crowd), start, end, colour="distance")
    assert "rank 1computes" in page.await_text("#outliers", "longer than the median rank")
    assert page.texts("#labels .mark.outlier") == ["rank 1"]

    def redness(y):
        script = "return [...tracks.getContext('2d').getImageData(100, arguments[0], 800, 1).data]"
        pixels = page.run(script, y)
        return sum(pixels[::4]) - sum(pixels[2::4])

    top = round(page.element(".mark.outlier").rect["y"] - page.element("#tracks").rect["y"])
    page.click(page.width() / 2, max(range(top - 1, top + 4), key=redness))
    assert page.await_text('#labels .rank [aria-expanded="true"]', "rank") == "rank 1"


def test_ranks_alike_are_one_group_after_the_outlier(page, view, crowd):
    page.open(view(crowd).url, tab="timeline")
    page.choose("#order", "alike")
    page.await_labels("model", "rank 1", f"ranks 0,2-{CROWD - 1}")


def test_sorting_and_hiding(page, view, story):
    view(story).await_analysis()
    page.open_around(view(story), *times_of(story, "refine"))
    for order, place in [("computing", 0), ("waiting", -1), ("blame", 0), ("in MPI", -1)]:
        page.choose("#order", order)
        wait_until(lambda: rank_labels(page)[place] == f"rank {SLOW_RANK}")
    page.choose("#order", "by number")
    wait_until(lambda: rank_labels(page) == ["rank 0", "rank 1", "rank 2"])
    page.act_on("rank 0", "Hide")
    wait_until(lambda: rank_labels(page) == ["rank 1", "rank 2"])
    page.element("#hidden button", "1 hidden rank").click()
    wait_until(lambda: rank_labels(page) == ["rank 0", "rank 1", "rank 2"])


def test_colours_tell_who_waits_and_who_is_to_blame(page, view, story):
    view(story).await_analysis()
    start, end = times_of(story, "refine")
    page.open_around(view(story), end - SLOW_NS // 4, end - SLOW_NS // 8)
    for words, expected in [
        ("waiting", ["waiting", "calm", "waiting"]),
        ("blame", ["calm", "blame", "calm"]),
        ("median", ["calm", "distance", "calm"]),
    ]:
        page.choose("#colour", words)
        shown = [page.colour_at(page.width() / 2, page.row_middle(f"rank {n}")) for n in range(3)]
        assert shown == [page.theme(name) for name in expected]
