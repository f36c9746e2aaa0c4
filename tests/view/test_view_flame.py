"""The flame graph of samples that are written by hand, each of 10 ms."""

import contextlib
import shutil
import sqlite3

import pytest
from harness import wait_until
from view.browser import HOLD
from view.invented import MS, insert

# process_id, tid, stack, the samples' times. A number after a function is its line.
SAMPLES = [
    (1, 100, "main;solve 1", [10, 20, 30, 40]),
    (1, 100, "main;solve 2", [600, 610]),
    (1, 100, "main;halo;PMPI_Recv", [620, 630]),
    (1, 101, "worker;solve", [40, 50]),
    (2, 201, "main;solve 1", [10, 20]),
    (2, 201, "main;save", [600, 610, 620, 630]),
]
ASLEEP = (2, 201, "main;save;fsync", 100)


def insert_stack(db, ids, stack):
    if stack and stack not in ids:
        callers, _, leaf = stack.rpartition(";")
        function, _, line = leaf.partition(" ")
        frame_id = insert(db, "_frame", function=function, line=line or None)
        ids[stack] = hash((len(ids), len(stack)))  # a real id is a hash too
        caller_id = insert_stack(db, ids, callers)
        insert(db, "_stack", stack_id=ids[stack], caller_id=caller_id, frame_id=frame_id)
    return ids.get(stack)


@pytest.fixture(scope="session")
def sampled(made, invented):
    def make(trace):
        path = shutil.copyfile(invented.path, trace.report("sampled").path)
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.executescript("DELETE FROM _sample; DELETE FROM _blocked_sample")
            ids = {}
            for table, rows, period in [
                ("_sample", SAMPLES, 10),
                ("_blocked_sample", [(*ASLEEP[:3], [800])], ASLEEP[3]),
            ]:
                for process_id, tid, stack, times in rows:
                    row = {"process_id": process_id, "tid": tid, "period_ns": period * MS}
                    for time in times:
                        stack_id = insert_stack(db, ids, stack)
                        insert(db, table, time=time * MS, stack_id=stack_id, **row)

    return made("sampled", make)


def paths(answer, key="total_ns"):
    nodes = {node["id"]: node for node in answer["nodes"]}

    def path(node):
        return (path(nodes[node["parent_id"]]) + ";" if node["parent_id"] else "") + node["name"]

    return {path(node): node[key] // MS for node in nodes.values() if node[key]}


@pytest.mark.parametrize(
    "choice, expected",
    [
        ({"rank_ids": 1}, {"main": 60, "main;solve": 20, "main;save": 40}),
        ({"process_id": 1, "tid": 101}, {"worker": 20, "worker;solve": 20}),
        ({"rank_ids": 0, "from_": 590 * MS, "to": 615 * MS}, {"main": 20, "main;solve": 20}),
        (
            {"of": "wall", "rank_ids": 1, "from_": 700 * MS},
            {"main": 100, "main;save": 100, "main;save;fsync": 100},
        ),
    ],
)
def test_a_choice_of_rank_thread_and_span(view, sampled, choice, expected):
    assert paths(view(sampled).ask("flame", **{"of": "samples", **choice})) == expected


def test_own_times_search_and_narrow_boxes(view, sampled):
    viewer = view(sampled)
    answer = viewer.ask("flame", of="samples", text="SOLVE", width=5)
    own = [(each["name"], each["own_ns"] // MS) for each in answer["own"]]
    assert own == [("solve", 100), ("save", 40), ("PMPI_Recv", 20)]
    assert (answer["total_ns"], answer["matched_ns"]) == (160 * MS, 100 * MS)
    assert paths(answer) == {"main": 140, "main;solve": 80, "main;save": 40}
    assert answer["left_out"] == 4

    [halo] = [x for x in viewer.ask("flame", of="samples")["nodes"] if x["name"] == "halo"]
    zoomed = viewer.ask("flame", of="samples", zoom=halo["id"], width=5)
    assert paths(zoomed) == {"main": 140, "main;halo": 20, "main;halo;PMPI_Recv": 20}
    assert [(x["name"], x["family"]) for x in zoomed["own"]] == [("PMPI_Recv", "communication")]


def choose(page, name, words):
    page.driver.find_element(
        "xpath", f"//select[@id='flame-{name}']/option[contains(., '{words}')]"
    ).click()


def await_boxes(page, *names):
    wait_until(lambda: sorted(page.texts("#flames button")) == sorted(names))


def test_the_address_keeps_the_choice_and_the_zoom(page, view, sampled):
    page.open(view(sampled).url, tab="flame")
    page.await_text("#flames button", "save")
    choose(page, "rank", "rank 0")
    page.await_text("#flame-hint", "on rank 0")
    choose(page, "thread", "main thread")
    await_boxes(page, "all", "main", "solve", "halo", "PMPI_Recv")
    page.element("#flames button", "halo").click()
    await_boxes(page, "all", "main", "halo", "PMPI_Recv")
    page.element("#flame-list button", "PMPI_Recv").click()
    page.await_text("#flame-hint", 'Names with "PMPI_Recv" have 100')
    wait_until(lambda: "flame_text" in page.address())
    page.open(view(sampled).url, **page.address())
    await_boxes(page, "all", "main", "halo", "PMPI_Recv")
    assert page.texts("#flames .match") == ["PMPI_Recv"]
    assert "thread 100 of rank 0" in page.texts("#flame-hint")[0]


def test_a_late_answer_is_not_drawn(page, view, sampled):
    page.open(view(sampled).url, tab="flame")
    page.await_text("#flames button", "save")
    page.run(HOLD, "of=events")
    choose(page, "of", "Nested")
    wait_until(lambda: page.run("return window.isHeld"))
    assert page.texts("#flames button") == []
    choose(page, "of", "CPU samples")
    page.await_text("#flames button", "save")
    page.driver.execute_async_script("release(); setTimeout(arguments[0], 100)")
    assert "save" in page.texts("#flames button") and "threads" not in page.texts("#flames button")


def test_the_difference_between_two_ranks(page, view, sampled):
    page.open(view(sampled).url, tab="flame", flame_rank="0.0", flame_versus="0.1")
    page.await_text("#flame-hint", "Red has more on rank 0, and blue more on rank 1")
    assert page.texts("#flame-list tr")[1:3] == ["solve80 ms20 ms", "save0 ns40 ms"]
    save, halo = (page.element("#flames button", name) for name in ("save", "halo"))
    assert save.rect["width"] == pytest.approx(2 * halo.rect["width"], abs=2)
    assert "--accent" in save.get_attribute("style") and "--alarm" in halo.get_attribute("style")
