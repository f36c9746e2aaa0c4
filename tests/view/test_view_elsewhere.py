"""The main paths through the page in Firefox, and through a slow link."""

from harness import wait_until
from view.browser import ENTER
from view.firefox import firefox_page
from view.reports import RANKS, ROUNDS, SLOW_ROUND
from view.slow_link import slow_link


def investigate(page, url):
    page.open(url)
    page.element("#findings li", "refine").find_element("css selector", "a.jump").click()
    page.await_text("#details a", "until its MPI_")
    page.await_labels("rank 1")
    x, y = page.place_of("refine")
    page.click(x, y)
    page.await_text("#details h2", "refine")

    span = page.span()
    page.press("w")
    zoomed = page.span(other_than=span)
    page.driver.back()
    assert page.span(other_than=zoomed) == span

    page.drag((page.width() * 0.4, y), (page.width() * 0.6, y), shift=True)
    page.await_text("#details h2", "on rank 1")
    page.element("#details td button", "refine").click()
    assert page.await_text(".events tr", "rank 1")

    page.element("#search").send_keys("solve" + 3 * ENTER)
    page.await_text("#found", f"of {RANKS * ROUNDS}")
    page.await_text("#details h2", "solve")

    page.element("nav button", "Iterations").click()
    page.await_text("#comparison b", f"Iteration {SLOW_ROUND}")
    page.element("nav button", "Flame graph").click()
    wait_until(lambda: page.run("return flames.children.length"))
    page.element("nav button", "SQL").click()
    page.element("#run").click()
    page.await_text("#results", "20 rows")
    assert page.texts("#trouble") == []


def test_firefox(view, story, tmp_path):
    view(story).await_analysis()
    with firefox_page(tmp_path) as page:
        investigate(page, view(story).url)
        assert page.script_errors() == []


def test_a_link_with_100_ms_of_delay(page, view, story):
    view(story).await_analysis()
    with slow_link(view(story), 0.1) as link:
        investigate(page, link.url)


def test_the_page_says_while_it_waits_and_drops_late_answers(page, view, story):
    with slow_link(view(story), 0) as link:
        page.open(link.url, tab="timeline")
        place = page.place_of("refine")
        link.is_open.clear()
        page.click(*place)
        page.await_text("#waiting", "Waiting for the server")
        page.press("\ue00c")
        link.is_open.set()
        wait_until(lambda: not page.texts("#waiting"))
        page.settle()
        assert page.texts("#details") == []
