"""Slow steps and drift, in runs on paper. Work with the stack None is a loss of the core: it takes
time, and no sample sees it."""

import random

import pytest
from analysis.planted import edited
from iterations.loops import findings, halo, spmd
from predict.paper import MS, PaperRun, receive, reduce, send, work
from stats.runs import ask, event, make

STEPS = 100


def model(extra, steps=STEPS):
    """`extra` gives what a rank does in a step beyond its 10 ms."""

    def script(rank):
        for step in range(steps):
            yield work(10, "main;solve;relax")
            yield from extra(rank, step)
            yield from halo(rank)
            yield reduce()

    run = spmd(script)
    run.works = [[each for each in works if each[2]] for works in run.works]
    return run


def restart(rank, step):
    return [work(26, "main;write_restart;pack")] * (rank == 0 and step % 10 == 9)


def noise(seed):
    chance = random.Random(seed)
    return lambda rank, step: [work(chance.expovariate(1 / 15), None)] * (chance.random() < 0.1)


def test_every_tenth_step_is_named_with_its_function(trace, written):
    [found] = findings(trace, written(model(restart)))
    assert found["kind"] == "slow-iterations"
    assert found["text"].startswith("Every 10th step takes 3.6 times as long")
    assert "in write_restart" in found["text"]
    assert (found["cause"], found["cause_ranks"], found["ranks"]) == ("io", [0], [0, 1, 2])
    assert found["cost_ns"] == pytest.approx(3 * 10 * 26 * MS, rel=0.01)
    assert found["gain_ns"] == pytest.approx(10 * 26 * MS, rel=0.01)
    assert len(ask(trace, "sql", "paper", found["query"])) == STEPS


def test_slow_steps_in_the_network_have_a_gain(trace, written):
    def gather(rank, step):
        return [[receive(1)], [send(0, 300_000_000)], []][rank] * (step % 10 == 9)

    before, after = model(gather), model(lambda *_: [])
    [found] = findings(trace, written(before))
    assert found["cause"] == "network"
    assert found["gain_ns"] == pytest.approx(before.length_ns - after.length_ns, rel=0.02)


def test_slow_steps_on_the_gpu_have_a_gain(trace):
    events, now = [], MS
    for step in range(STEPS):
        for kernel, ms in [("solve", 10)] + [("diagnose", 25)] * (step % 10 == 9):
            start, now = now, now + ms * MS
            events.append(event("cuda", "cudaLaunchKernel", start, start + 5000, "launch"))
            events.append(event("gpu", kernel, start + 6000, now - 2000))
            events.append(event("cuda", "cudaDeviceSynchronize", start + 7000, now, "sync"))
    report = make(trace, ("model", events), end=now + MS)
    name = edited(report, trace, "UPDATE _cuda_kernel SET launch = event_id - 1")
    [found] = findings(trace, name)
    assert found["cause"] == "gpu" and "in the kernel diagnose" in found["text"]
    assert found["gain_ns"] == pytest.approx(10 * 25 * MS, rel=0.02)


def test_the_period_is_found_amid_noise(trace, written):
    noisy = noise(1)
    [found] = findings(trace, written(model(lambda *at: restart(*at) + noisy(*at))))
    assert found["text"].startswith("Every 10th step") and "write_restart" in found["text"]


def test_irregular_steps_are_named_if_they_do_more(trace, written):
    def extra(rank, step):
        return [work(90, "main;refine")] * (rank == 2 and step in (7, 23, 41, 88))

    [found] = findings(trace, written(model(extra)))
    assert found["text"].startswith("4 of 100 steps") and "10.0 times as long" in found["text"]
    assert (found["cause_function"], found["cause_ranks"]) == ("refine", [2])


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_no_finding(trace, written, seed):
    assert findings(trace, written(model(noise(seed)))) == []


def test_a_steady_run_has_no_finding(trace, written):
    assert findings(trace, written(model(lambda *_: [])), "--threshold", "0") == []


def test_a_machine_that_gets_busy_is_no_drift(trace, written):
    assert findings(trace, written(model(lambda _, step: [work(9, None)] * (step > 60)))) == []


@pytest.mark.parametrize("steps", [35, 40, 45])
def test_steps_that_alternate_are_no_drift(trace, written, steps):
    run = model(lambda _, step: [work(30, "main;radiation")] * (step % 2), steps)
    [found] = findings(trace, written(run))
    assert found["text"].startswith("Every 2nd step takes 4.0 times as long")


def test_waiting_for_another_program_makes_no_slow_step(trace, written):
    def fast():
        for step in range(1, STEPS + 1):
            yield from [work(5), send(0), receive(0)]
            yield from [receive(1)] * (step % 5 == 0)

    def slow():
        yield from [work(60), send(0)] * (STEPS // 5)

    assert findings(trace, written(PaperRun([("air", fast()), ("ocean", slow())]))) == []


def growth(rank, step):
    return [work(step / 5, "main;search_history")] * (rank == 1)


def test_drift_is_named_with_its_function(trace, written):
    [found] = findings(trace, written(model(growth)))
    assert (found["kind"], found["cause_function"]) == ("drift", "search_history")
    assert found["cause_ranks"] == [1]
    assert "from 11.0 ms in its first fifth to 27.0 ms in its last" in found["text"]
    assert found["cost_ns"] == pytest.approx(3 * 20 * (4 + 8 + 12 + 16) * MS, rel=0.02)
    assert found["gain_ns"] == pytest.approx(20 * (4 + 8 + 12 + 16) * MS, rel=0.02)


def test_only_the_chosen_time_counts(trace, written):
    report = written(model(lambda rank, step: restart(rank, step) * (step < 50)))
    assert findings(trace, report, "--time", "/630ms") != []
    assert findings(trace, report, "--time", "650ms/") == []


def test_stats_gives_the_spread_and_the_drift(trace, written):
    [row] = ask(trace, "stats", written(model(restart)), "-r", "iterations")
    expected = {"min": 10, "median": 10, "p95": 36, "max": 36, "mean": 12.6, "deviation": 7.8}
    assert (row["iterations"], row["ranks"], row["drift_percent"]) == (STEPS, 3, 0)
    for name, ms in expected.items():
        assert row[f"{name}_ns"] == pytest.approx(ms * MS, rel=0.02), name
    [row] = ask(trace, "stats", written(model(growth)), "-r", "iterations")
    assert row["drift_percent"] == pytest.approx(100 * 16 / 11, abs=2)
