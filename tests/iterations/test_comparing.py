"""`diff` by iteration and `scaling`, on runs on paper."""

import pytest
from analysis.planted import edited
from iterations.loops import counts, halo, spmd
from predict.paper import MS, reduce, work
from stats.runs import ask, csv_rows


def model(ranks=2, steps=50, solve_ms=80):
    """`solve` is shared out, and `mix` is not. Rank 0 alone gathers."""

    def script(rank):
        yield work(300, "main;read_mesh")
        for _ in range(steps):
            yield work(solve_ms / ranks, "main;solve", "solving")
            yield from halo(rank, ranks=ranks)
            yield work(10, "main;mix")
            yield work(4 * (rank == 0), "main;gather")
            yield reduce()

    return spmd(script, ranks)


def test_diff_compares_runs_of_different_lengths_by_iteration(trace, written):
    before = written(model(), "before")
    assert "50 and 120 iterations" in (
        trace("diff", before, written(model(steps=120)), "--fail-over", "2").stderr
    )
    after = written(model(steps=30, solve_ms=100), "after")
    rows = {row["name"]: row for row in ask(trace, "diff", before, after)}
    for name, times_ms in {"(one iteration)": (54, 64), "solving": (40, 50)}.items():
        found = rows[name]["before_ns"] / MS, rows[name]["after_ns"] / MS
        assert found == pytest.approx(times_ms, rel=0.01)
    assert "read_mesh" not in rows
    assert rows["MPI_Allreduce"]["after_count"] == 2
    assert "went from 40.0 ms to 50.0 ms" in (
        trace("diff", before, after, "--fail-over", "10", status=1).stderr
    )


def test_diff_compares_runs_of_one_length_as_wholes(trace, written):
    rows = ask(trace, "diff", written(model(), "before"), written(model(solve_ms=100)))
    assert rows[0]["name"] == "(the whole run)"
    assert rows[0]["change_ns"] == pytest.approx(50 * 10 * MS, rel=0.01)


def test_steps_that_the_loop_lacks_at_its_edges_do_not_make_a_run_shorter(trace, written):
    def run(unmarked):
        def script(rank):
            for step in range(50):
                yield work(10, "main;solve", "step" if step >= unmarked else "warm-up")
                yield reduce()

        return spmd(script)

    runs = written(run(0), "before"), written(run(5))
    assert counts(trace, runs[1], "--iteration", "step") == {"model": {45}}
    rows = ask(trace, "diff", *runs, "--iteration", "step")
    assert (rows[0]["name"], rows[0]["change_ns"]) == ("(the whole run)", 0)


def scaling(trace, *reports):
    rows = ask(trace, "scaling", *reports)
    return ([row for row in rows if row["report"] == name] for name in ("runs", "limits"))


def test_scaling_gives_speed_up_and_what_limits_it(trace, written):
    reports = [written(model(ranks), f"ranks{ranks}") for ranks in (8, 2, 4)]
    runs, limits = scaling(trace, *reports)
    assert [row["run"] for row in runs] == ["ranks2", "ranks4", "ranks8"]
    for row in runs:
        ranks = row["ranks"]
        time_ms = 300 + 50 * (80 / ranks + 14)
        useful_ms = time_ms - 50 * 4 * (ranks - 1) / ranks
        expected = {
            "time_ns": time_ms * MS,
            "speed_up": 3000 / time_ms,
            "efficiency": 3000 * 2 / time_ms / ranks,
            "load_balance": useful_ms / time_ms,
            "communication": 1,
            "computation": 2900 * 2 / useful_ms / ranks,
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=0.01)
    lost_ms = {row["name"]: row["lost_ns"] / MS for row in limits}
    expected = {"mix": 375, "read_mesh": 225, "MPI_Allreduce": 150}
    assert lost_ms == pytest.approx(expected, rel=0.1)
    assert csv_rows(trace("scaling", *reports, "-f", "csv").stdout)[0][:2] == ["ranks", "time_ns"]


def test_scaling_goes_by_iteration_if_the_runs_differ_in_length(trace, written):
    runs, limits = scaling(trace, written(model(2, 20), "short"), written(model(8, 90)))
    assert [row["time_ns"] / MS for row in runs] == pytest.approx([54, 24], rel=0.01)
    assert [row["name"] for row in limits] == ["mix", "MPI_Allreduce"]


def test_scaling_refuses_what_it_cannot_compare(trace, written, blank):
    report = written(model())
    assert "two reports or more" in trace("scaling", report, status=2).stderr
    assert "all these runs have 2 ranks" in trace("scaling", report, report, status=2).stderr
    assert "has no MPI calls" in trace("scaling", report, blank, status=2).stderr


def test_scaling_warns_of_other_programs(trace, written):
    small, large = written(model(2), "small"), written(model(4), "large")
    assert "warning" not in trace("scaling", small, large).stderr
    other = edited(trace.report(large), trace, "UPDATE _processes SET program = 'other'")
    assert f"small ran model, but {other} ran other" in trace("scaling", small, other).stderr


def test_a_run_with_fewer_calls_is_not_taken_for_a_shorter_one(trace, written):
    alone = spmd(lambda _: [work(900), reduce()] * 5, ranks=1)
    runs, _ = scaling(trace, written(alone, "alone"), written(model()))
    assert [row["time_ns"] / MS for row in runs] == pytest.approx([4500, 3000], rel=0.01)
