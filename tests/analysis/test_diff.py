"""`trace diff`, on a report and copies of it with known changes."""

import json
import signal

import pytest
from analysis.planted import edited

STRETCH = """UPDATE _events SET duration = duration * {}
             WHERE name_id IN (SELECT name_id FROM _names WHERE name = '{}')"""


@pytest.fixture
def report(scene):
    return scene("slow-rank").trace.report()


def changes(trace, before, after):
    rows = json.loads(trace("diff", before, after, "--format", "json").stdout)
    return {row["name"].lstrip(":"): row for row in rows}


def test_a_run_is_no_slower_than_itself(trace, report):
    trace("diff", report.path, report.path, "--fail-over", 0)
    assert {row["change_ns"] for row in changes(trace, report.path, report.path).values()} == {0}


def test_a_slower_range_fails_only_a_lower_limit(trace, report):
    slower = edited(report, trace, STRETCH.format(2, "refine"))
    rows = changes(trace, report.path, slower)
    assert list(rows)[:2] == ["(the whole run)", "refine"]
    before = report.value("SELECT sum(duration) FROM events WHERE name = 'refine'")
    assert (rows["refine"]["change_ns"], rows["refine"]["change_percent"]) == (before, 100)
    assert (
        "refine went from" in trace("diff", report.path, slower, "--fail-over", 90, status=1).stderr
    )
    trace("diff", report.path, slower, "--fail-over", 110)
    trace("diff", report.path, slower)
    trace("diff", slower, report.path, "--fail-over", 0)


def test_a_longer_run_fails_though_no_name_is_slower(trace, report):
    longer = edited(report, trace, "UPDATE _processes SET end = end + 60000000000")
    assert "the run went" in trace("diff", report.path, longer, "--fail-over", 50, status=1).stderr


@pytest.mark.parametrize("name, factor", [("MPI_Comm_size", 3), ("MPI_Init", 2)])
def test_noise_fails_nothing(trace, report, name, factor):
    noisy = edited(report, trace, STRETCH.format(factor, name))
    assert changes(trace, report.path, noisy)[name]["change_percent"] == 100 * (factor - 1)
    trace("diff", report.path, noisy, "--fail-over", 10)


def test_names_that_only_one_run_has(trace, report):
    renamed = edited(report, trace, "UPDATE _names SET name = 'adapt' WHERE name = 'refine'")
    rows = changes(trace, report.path, renamed)
    assert rows["refine"]["after_ns"] is rows["adapt"]["before_ns"] is None
    assert rows["adapt"]["change_ns"] == -rows["refine"]["change_ns"] > 0
    trace("diff", report.path, renamed, "--fail-over", 10)


def test_a_mistake_is_not_taken_for_a_verdict(trace, report):
    for words in ([], ["absent"], [report.path, "--fail-over", "-1"]):
        assert trace("diff", report.path, *words, status=2).stderr.count("\n") == 1


@pytest.mark.parametrize(
    "script, status, cause",
    [
        ("kill -ABRT $$", -signal.SIGABRT, "died of signal 6"),
        ("kill -TERM $$", -signal.SIGTERM, "died of signal 15"),
        ("sh -c 'kill -KILL $$'; true", 0, "died of signal 9"),
        ("exit 3", 3, "exited with status 3"),
        ("sh -c 'kill -TERM $$'; sh -c 'exit 1'; true", 0, None),
    ],
)
def test_a_run_that_was_cut_short_does_not_pass(trace, script, status, cause):
    trace("-t", "nvtx", "-o", "old", "true")
    trace("-t", "nvtx", "-o", "new", "sh", "-c", f"ulimit -c 0; {script}", status=status)
    said = trace("diff", "old", "new", "--fail-over", 10**6, status=1 if cause else 0).stderr
    if cause:
        assert cause in said and "cannot pass" in said
        assert "new.sqlite was cut short" in trace("diff", "old", "new").stderr
        assert "new.sqlite was cut" in trace("diff", "new", "old", "--fail-over", 10**6).stderr


@pytest.mark.parametrize(
    "code, words, status", [("events-dropped", "lacks events", 0), ("disk-full", "cut short", 1)]
)
def test_losses_are_warned_of(trace, report, code, words, status):
    assert trace("diff", report.path, report.path).stderr == ""
    loss = f"""INSERT INTO _diagnostics (severity, code, message, lost)
               VALUES ('warning', '{code}', 'the cause', 7)"""
    said = trace("diff", report.path, edited(report, trace, loss), "--fail-over", 5, status=status)
    assert f"{words}, so its times may be too low: the cause" in said.stderr
