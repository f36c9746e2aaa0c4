"""What the user chooses on the timeline: a span, a name, an event; and the way back."""

from collections import Counter

from harness import ROOT, need, wait_until
from sample.allowed import need_sampler
from view.browser import ENTER, LABELS
from view.reports import RANKS, ROUNDS, SLOW_RANK, SLOW_ROUND, TINY_RANGES, times_of

PAGE_DOWN = "\ue00f"


def name_id(viewer, name):
    return next(
        each["name_id"] for each in viewer.ask("statistics")["names"] if each["name"] == name
    )


def test_a_histogram_counts_each_event_and_its_list_reaches_each(view, generated):
    report = generated(72, 7200)
    viewer = view(report)
    events = report.rows(
        "SELECT duration, event_id FROM events WHERE name = 'MPI_Allreduce' AND rank < 40"
        " ORDER BY duration DESC, event_id"
    )
    question = {"name_id": name_id(viewer, "MPI_Allreduce"), "rank_ids": "0-39"}
    answer = viewer.ask("durations", **question)
    edges = answer["edges"]
    bins = Counter(sum(edge <= ns for edge in edges) - 1 for ns, _ in events)
    assert answer["counts"] == [bins[each] for each in range(len(edges) - 1)]
    assert sum(answer["counts"]) == len(events) and answer["has_more"]
    listed = answer["events"]
    while answer["has_more"]:
        after = {"most_ns": listed[-1]["duration"], "event_id": listed[-1]["event_id"]}
        answer = viewer.ask("durations", **question, **after)
        listed += answer["events"]
    assert [(each["duration"], each["event_id"]) for each in listed] == events


def test_matches_are_numbered_in_order_of_time(view, invented):
    events = invented.rows("SELECT start, event_id FROM events WHERE name LIKE '%ni%'")
    place = {}
    for number, (start, event_id) in enumerate(sorted(events), 1):
        found = view(invented).ask("search", text="ni", count=1, **place)
        assert found == {"event_id": event_id, "number": number}
        place = {"start": start, "event_id": event_id}
    assert len({start for start, _ in events}) < len(events)


def test_statistics_are_of_the_chosen_ranks_and_lead_to_events(page, view, story):
    start, end = times_of(story, "step")
    page.open_around(view(story), start - (end - start) // 8, end + (end - start) // 8)
    _, y = page.place_of("refine")
    page.drag((20, y), (page.width() - 20, y), shift=True)
    page.await_text("#details h2", f"on rank {SLOW_RANK}")
    cells = page.texts(".totals td")
    assert cells[0] == "step" and cells[cells.index("solve") + 2] == str(ROUNDS)

    page.element(".totals th button", "name").click()
    assert page.texts(".totals td button") == sorted(page.texts(".totals td button"))
    page.element(".totals input[type=search]").send_keys("ste")
    assert page.texts(".totals td button") == ["step"]
    page.element(".totals td button", "step").click()
    wait_until(lambda: len(page.texts(".events tr")) == ROUNDS)
    page.element(".bars button:last-child").click()
    wait_until(lambda: len(page.texts(".events tr")) == 1)
    page.element(".events a").click()
    steps = story.rows(
        "SELECT event_id FROM events WHERE name = 'step' AND rank = 1 ORDER BY start"
    )
    page.await_text("#details dl", f"event id{steps[SLOW_ROUND][0]}")

    page.driver.back()
    page.await_text(".histogram h3", "step")
    field = page.element(".totals label input")
    field.send_keys(",2" + ENTER)
    page.await_text("#details h2", "on ranks 1-2")


def test_matches_stay_lit_in_aggregates_and_heat_maps(page, view, story, crowd):
    page.open(view(story).url, tab="timeline", search="needle")
    x = page.width() * times_of(story, "needle")[0] / page.span()[1]
    strip = {page.colour_at(x + step, page.row_middle("rank 0")) for step in range(-2, 3)}
    assert page.theme("match") in strip
    assert page.pixels_of(page.theme("match")) < 100

    page.open(view(crowd).url, tab="timeline", search="MPI_Init")
    assert page.colour_at(page.width() / 2, 200) == page.theme("match")
    assert page.colour_at(page.width() * 0.95, 200) != page.theme("match")


def test_the_address_of_a_match_restores_the_whole_view(page, view, generated):
    report = generated(72, 7200)
    page.open(view(report).url, tab="timeline")
    page.element("#search").send_keys("MPI_Allreduce" + 3 * ENTER)
    calls = report.value("SELECT count(*) FROM events WHERE name = 'MPI_Allreduce'")
    page.await_text("#found", f"3 of {calls}")

    def shown():
        return page.drawn(), page.texts(LABELS), page.run("return scroller.scrollTop")

    drawn, _, top = before = shown()
    rank = report.value("SELECT rank FROM events WHERE event_id = ?", page.address()["event"])
    # The address follows the view after a short delay.
    wait_until(lambda: f"r{rank}" in page.address()["toggled"].split("."))
    wait_until(lambda: float(page.address().get("top", 0)) == top)
    assert top > 0 and "MPI_Allreduce" in [text for text, _, _ in drawn]
    page.open(page.driver.current_url)
    page.await_text("#details h2", "MPI_Allreduce")
    assert shown() == before


def test_back_and_forward_undo_and_redo_a_link(page, view, story):
    start, end = times_of(story, "refine")
    page.open_around(view(story), start + 10**8, end)
    span = page.span()
    page.click(*page.place_of("MPI_Wait"))
    page.element("#details a", "from rank 1").click()
    followed = page.span(other_than=span)
    page.driver.back()
    page.await_text("#details h2", "MPI_Wait")
    assert page.span() == span
    page.driver.forward()
    page.await_text("#details h2", "MPI_Send")
    assert page.span() == followed


def test_an_event_low_on_the_screen_stays_in_view(page, view, generated):
    report = generated(72, 7200)
    start, end = report.rows("SELECT start, end FROM events WHERE name = 'compute' AND rank = 1")[2]
    page.open_around(view(report), start, end, pinned="0-15")
    height = page.run("return tracks.clientHeight")
    y, x = max((y, x) for text, x, y in page.drawn() if text == "compute" and y < height - 10)
    box = page.element("#tracks").rect
    for clicks in (1, 2):
        for kind in ("mousePressed", "mouseReleased"):
            page.mouse(kind, x + 20, y, button="left", clickCount=clicks)
        page.await_text("#details h2", "compute")
    assert page.element("#details").rect["y"] < box["y"] + y
    event_id = int(page.address()["event"])
    [(start, end, rank)] = report.rows(
        "SELECT start, end, rank FROM events WHERE event_id = ?", event_id
    )
    wait_until(lambda: page.span()[0] < start < end < page.span()[1])
    page.settle()
    assert 0 < page.row_middle(f"rank {rank}") < page.run("return tracks.clientHeight") - 40

    before = page.element("#details").rect["height"]
    grip = page.element("#grip").rect["y"] + 3 - box["y"]
    page.drag((100, grip), (100, grip - 100))
    assert abs(page.element("#details").rect["height"] - before - 100) <= 2


def test_the_keyboard_keeps_its_place_and_scrolls(page, view, generated):
    page.open(view(generated(72, 7200)).url, tab="timeline", pinned="0-15")
    page.element("#labels button", "rank 2").send_keys(ENTER)
    page.await_text('#labels [aria-expanded="false"]', "rank 2")
    assert page.run("return document.activeElement.textContent") == "rank 2"
    page.click(page.width() / 2, page.row_middle("rank 3"))
    page.press(PAGE_DOWN)
    wait_until(lambda: page.run("return scroller.scrollTop") > 200)


def test_the_page_says_what_is_true_now(page, view, story):
    start, end = times_of(story, "refine")
    page.open_around(view(story), start, end)
    page.mouse("mouseMoved", *page.place_of("refine"))
    page.await_text("#tooltip b", "refine")
    page.press("aaa")
    wait_until(lambda: "refine" not in page.texts("#tooltip b"))

    page.open(view(story).url, tab="timeline", event=10 * TINY_RANGES)
    page.await_text("#details", f"there is no event {10 * TINY_RANGES}")


def test_a_finding_shows_the_waiting_rank_and_its_cause(page, view, story):
    view(story).await_analysis()
    page.open(view(story).url)
    page.element("#findings li", "refine").find_element("css selector", "a.jump").click()
    page.await_text("#details a", "until its MPI_")
    page.await_labels(f"rank {SLOW_RANK}", "main thread")
    waiter = story.value("SELECT rank FROM events WHERE event_id = ?", page.address()["event"])
    first, second = page.texts("#labels .rank")[:2]
    assert "pinned" in first and "pinned" in second and second.startswith(f"rank {waiter}")


def test_a_hung_call_says_whom_it_waits_for(page, view, trace, workloads):
    program = workloads.build("mpi/stuck.c", compiler="mpicc.openmpi")
    trace(need("mpirun.openmpi"), "-n", 5, program, status=None)
    receive = trace.report().value("SELECT event_id FROM events WHERE name = 'MPI_Recv'")
    page.open(view(trace.report()).url, tab="timeline", event=receive)
    assert "needs any" not in page.await_text("#details", "waits for")
    wait_until(lambda: page.pixels_of(page.theme("alarm")) > 0)
    page.element("#details a", "rank 1, which is in MPI_Waitall").click()
    page.await_text("#details h2", "MPI_Waitall")
    page.await_text("#details a", "rank 3, which is in MPI_Bcast")


def test_a_kernel_has_a_short_name_and_its_whole_one_on_demand(page, view, halo):
    event_id, name = halo.rows("SELECT event_id, name FROM kernels")[0]
    page.open(view(halo).url, tab="timeline", event=event_id)
    assert page.await_text("#details h2", "") == name.partition("(")[0] != name
    assert page.texts("#details pre") == []
    page.element("#details summary").click()
    assert page.texts("#details pre") == [name]


def test_an_openacc_kernel_and_its_construct_lead_to_each_other(page, view, made):
    logs = (ROOT / "tests/cuda/logs/ocean").glob("*.log")
    ocean = made("ocean", lambda trace: trace("merge", *logs, "-o", "ocean"))
    kernel = ocean.value("SELECT min(event_id) FROM kernels")
    page.open(view(ocean).url, tab="timeline", event=kernel)
    page.element("#details a", "part of parallel at ocean.c:").click()
    page.await_text("#details h2", "parallel")
    page.element("#details a", "its GPU work mix").click()
    page.await_text("#details dl", f"event id{kernel}")


def test_samples_name_what_a_thread_did_and_a_call_has_its_path(page, view, story, trace):
    need_sampler(trace)
    page.open_around(view(story), *times_of(story, "refine"), pinned=SLOW_RANK)
    page.await_labels(f"rank {SLOW_RANK}", "main thread", "samples")
    page.click(page.width() / 2, page.row_middle("samples"))
    page.await_text("#details h2", "A sample in work")
    frames = page.texts(".frames li > :first-child")
    assert frames[frames.index("work") :][:3] == ["work", "step", "main"]

    page.click(*page.place_of("MPI_Wait"))
    page.await_text("#details h3", "call path")
    assert page.texts(".frames li")[0].startswith("step story.c:")


def test_a_slow_iteration_opens_beside_a_usual_one(page, view, story):
    view(story).await_analysis()
    page.open(view(story).url, tab="iterations")
    page.await_text("#loop-hint", f"{ROUNDS} iterations")
    page.await_text("#comparison h2", f"grew most on rank {SLOW_RANK}")
    slow, usual = page.texts("#comparison b")
    assert slow == f"Iteration {SLOW_ROUND}" and usual.startswith("Usual iteration")
    script = "return [...document.querySelectorAll('.sides canvas:last-child')].map((c) => c.texts)"
    assert ["refine" in [text for text, _, _ in side] for side in page.run(script)] == [True, False]
    cells = page.texts("#comparison td")
    assert cells[cells.index("refine") + 3 :][:3] == ["1", "0 ns", "0"]
    assert len(page.texts("#comparison .rank")) == RANKS

    page.element("#slowest button", "3").click()
    page.await_text("#comparison b", "Iteration 3")
    page.element("#comparison a", "Open on the timeline").click()
    page.place_of("solve")
