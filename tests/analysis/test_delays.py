"""Planted delays. The truth is what the workload measured, since a loaded machine stretches it."""

import os
import shutil
import signal

import pytest
from analysis.planted import ROUNDS, analyze, edited, of_kind, sql, verdict
from harness import finish, need, start
from processes import signal_job
from sample.allowed import need_perf

pytestmark = pytest.mark.alone


def close_to(truth):
    return pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize("name", ["slow-rank", "slow-rank-nonblocking"])
def test_a_slow_rank(scene, name):
    run = scene(name)
    first = analyze(run.trace)["findings"][0]
    assert verdict(first) == ("collective-wait", [0, 1, 3], [2])
    assert first["cost_ns"] == close_to(run.waited_for(2, [0, 1, 3]))
    assert 'range "refine"' in first["text"]


def test_a_wait_passed_along_a_chain_is_charged_to_its_start(scene):
    run = scene("chain")
    first = analyze(run.trace)["findings"][0]
    assert verdict(first) == ("late-sender", [1, 2, 3], [0])
    assert first["cost_ns"] == close_to(run.waited_for(0, [1, 2, 3]))
    query = """SELECT DISTINCT rank, name, late_rank FROM waits
               WHERE kind = 'late-sender' AND wait_ns > 50e6 ORDER BY 1"""
    assert run.trace.report().rows(query) == [
        (1, "MPI_Recv", 0),
        (2, "MPI_Probe", 1),
        (3, "MPI_Wait", 2),
    ]


def test_a_late_receiver(scene):
    run = scene("late-receiver", 2)
    first = analyze(run.trace)["findings"][0]
    assert verdict(first) == ("late-receiver", [0], [1])
    assert first["cost_ns"] == close_to(run.waited_for(1, [0]))


def test_the_slow_program_of_a_coupled_job(planted, trace):
    for name in ("air", "ocean"):
        shutil.copy(planted.program, trace.folder / name)
    air, ocean = (["-n", 2, f"./{name}", "slow-program"] for name in ("air", "ocean"))
    planted.launch(planted.launcher, *air, ":", *ocean)
    answer = analyze(trace)
    first = answer["findings"][0]
    truth = sum(
        max(planted.stamps[2][n], planted.stamps[3][n]) - planted.stamps[rank][n]
        for rank in (0, 1)
        for n in range(ROUNDS)
    )
    assert first["kind"] == "collective-wait" and set(first["cause_ranks"]) <= {2, 3}
    assert {0, 1} <= set(first["ranks"]) and "(ocean)" in first["text"]
    waits = {(row["program"], row["cause_program"]): row["wait_ns"] for row in answer["coupling"]}
    assert waits["air", "ocean"] == close_to(truth)
    assert first["cost_ns"] >= 0.95 * truth
    parallel = {row["program"]: row["parallel"] for row in answer["efficiency"]}
    assert parallel["air"] < parallel[None] < parallel["ocean"]


def test_a_healthy_run_is_charged_no_more_than_the_machine_made_it_wait(scene):
    run = scene("healthy", 2)
    first, second = run.stamps.values()
    waited = sum(abs(one - other) for one, other in zip(first, second))
    findings = analyze(run.trace)["findings"]
    assert sum(finding["cost_ns"] for finding in findings) <= 1.05 * waited
    assert findings == [] or waited > 0.04 * ROUNDS * 300e6
    assert findings or run.trace("analyze", "report1").stdout.startswith("No findings")


def test_a_wait_within_the_clock_error_is_not_claimed(scene, trace):
    apart = """UPDATE _tasks SET clock_domain = 'other' WHERE rank = 2;
               INSERT INTO _clocks(clock_domain, host, error_ns) VALUES ('other', 'other', {})"""
    report = scene("slow-rank").trace.report()
    name = edited(report, trace, apart.format(1_000_000), "sharp")
    assert analyze(trace, name=name)["findings"][0]["cause_ranks"] == [2]
    name = edited(report, trace, apart.format(10_000_000_000), "blurred")
    answer = analyze(trace, name=name)
    assert [2] not in [finding["cause_ranks"] for finding in answer["findings"]]
    assert any("clock error" in limit for limit in answer["limits"])
    assert sql(trace, "SELECT * FROM waits WHERE late_rank = 2", name) == []


def test_a_stall_of_the_tracer_is_not_the_ranks_fault(scene, trace):
    stalled = """INSERT INTO _stall(process_id, tid, start, time)
                 SELECT process_id, tid, start, end FROM events WHERE name = 'refine'"""
    run = scene("slow-rank")
    answer = analyze(trace, name=edited(run.trace.report(), trace, stalled))
    assert [finding["ranks"] for finding in of_kind(answer, "tracer-stall")] == [[2]]
    blamed = [finding["cost_ns"] for finding in answer["findings"] if 2 in finding["cause_ranks"]]
    assert sum(blamed) < run.waited_for(2, [0, 1, 3]) / 2


def test_an_untraced_rank_is_named_and_no_traced_one_blamed_for_it(planted, trace):
    planted.run("slow-rank", 3, "--ranks", "0-1")
    answer = analyze(trace)
    first = answer["findings"][0]
    assert verdict(first) == ("untraced-peer", [0, 1], [2])
    assert first["cost_ns"] >= 0.95 * planted.waited_for(2, [0, 1])
    assert any("lacks rank 2" in limit for limit in answer["limits"])


def test_time_before_the_recording_is_not_taken_for_work(scene, trace):
    """As in a killed run of the first release, of whose --delay only the events can tell."""
    late = """DELETE FROM _events WHERE event_id IN (SELECT event_id FROM events
                  WHERE name = 'MPI_Init');
              DELETE FROM _names WHERE name = 'MPI_Init'; DROP TABLE _window;
              UPDATE _processes SET start = start - 100000000000"""
    report = scene("slow-rank").trace.report()
    answer = analyze(trace, name=edited(report, trace, late))
    assert verdict(answer["findings"][0]) == ("collective-wait", [0, 1, 3], [2])
    assert answer["efficiency"][0]["load_balance"] < 0.7
    assert answer["critical_path"]["total_ns"] < report.value("SELECT end FROM run")


def test_a_call_that_lost_its_end_does_not_last_for_ever(scene, trace):
    lost = """UPDATE _events SET duration = NULL WHERE event_id =
              (SELECT min(event_id) FROM events WHERE name = 'MPI_Comm_rank' AND rank = 2)"""
    run = scene("slow-rank")
    answer = analyze(trace, name=edited(run.trace.report(), trace, lost))
    whole = analyze(run.trace)
    assert answer["findings"][0]["text"] == whole["findings"][0]["text"]
    assert answer["efficiency"][0]["parallel"] == close_to(whole["efficiency"][0]["parallel"])


def test_ranks_bound_to_one_core(planted, trace):
    core = min(os.sched_getaffinity(0))
    planted.launch(planted.launcher, "-n", 2, "taskset", "-c", core, planted.program, "none")
    [finding] = of_kind(analyze(trace), "shared-core")
    assert finding["ranks"] == [0, 1] and f"core {core} " in finding["text"]


def test_a_stranger_on_a_ranks_core(planted, trace):
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        pytest.skip("this needs two cores")
    need_perf(trace)
    shutil.copy(need("sha256sum"), trace.folder / "stranger")
    stranger = start(["taskset", "-c", cores[1], "./stranger", "/dev/zero"], trace.folder)
    try:
        crowded = ["taskset", "-c", cores[1], planted.program, "spinning"]
        alone = ["taskset", "-c", cores[0], planted.program, "spinning"]
        planted.launch("-s", "system-wide", planted.launcher, *alone, ":", *crowded)
    finally:
        signal_job(stranger, signal.SIGKILL)
        finish(stranger, None)
    rivals = trace.report().rows(
        "SELECT rival_pid, lost_ns FROM core_rivals WHERE rank = 1 ORDER BY 2 DESC"
    )
    assert stranger.pid in dict(rivals)
    answer = analyze(trace)
    [finding] = [finding for finding in of_kind(answer, "shared-core") if 1 in finding["ranks"]]
    # The two work alike, so rank 1 was late by what it lost.
    assert finding["cost_ns"] >= 0.9 * planted.waited_for(1, [0]) > 0
    [delay, *_] = of_kind(answer, "collective-wait")
    assert delay["cause_ranks"] == [1] and f"(pid {rivals[0][0]})" in delay["text"]
