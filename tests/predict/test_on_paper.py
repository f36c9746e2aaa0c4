"""Predictions about runs on paper, whose truth is exact."""

import itertools

import pytest
from analysis.planted import analyze, edited
from predict.jobs import COUPLED, predict
from predict.paper import MS, PaperRun, receive, reduce, send, work
from stats.runs import event, make


def spmd(script, ranks=4, **network):
    return PaperRun([("model", script(rank)) for rank in range(ranks)], **network)


def stencil(
    solve=(8, 8, 8, 8), assemble=4, output=0, steps=200, moves=0, writers=1, sleeps=True, **network
):
    """`assemble` runs and `solve` sleeps, with no call between them."""

    def script(rank):
        for step in range(steps):
            yield work(assemble, "main;Grid<double>::assemble(int);exp")
            own = solve[(rank + step * moves) % 4]
            yield work(own, "main;__ocean_MOD_solve;usleep", "implicit", is_asleep=sleeps)
            yield send((rank + 1) % 4)
            yield receive((rank - 1) % 4)
            if rank < writers and step % 10 == 5:
                yield work(output, "main;write_restart", "output")
            yield reduce()

    return spmd(script, **network)


def pipeline(stages):
    def script(rank):
        for _ in range(50):
            yield from [receive(rank - 1)] * (rank > 0)
            yield work(stages[rank], in_range=f"stage{rank}")
            yield from [send(rank + 1)] * (rank < 3)

    return spmd(script)


def ping_pong(size=8, **network):
    def script(rank):
        for turn in range(100):
            yield from [work(1), send(1 - rank, size)] if turn % 2 == rank else [receive(1 - rank)]

    return spmd(script, 2, **network)


def coupled(split, has_serial_parts=True, in_turn=True):
    firsts = dict(zip(COUPLED, itertools.accumulate([0, *split])))

    def script(name, rank, size):
        serial, parallel = COUPLED[name]
        for _ in range(10):
            yield from [receive(firsts["air"])] * (in_turn and name == "ice")
            yield work(serial * has_serial_parts + parallel / size)
            if in_turn and rank == firsts["air"]:
                yield from (send(each) for each in range(firsts["ice"], sum(split)))
            yield reduce()

    sizes = zip(COUPLED, split)
    ranks = [(name, size) for name, size in sizes for _ in range(size)]
    return PaperRun([(name, script(name, rank, size)) for rank, (name, size) in enumerate(ranks)])


def two_groups(solvers, heavy=1, ranks=6, fft=48, serial=0, plan=0, steps=40):
    """Each rank of the second group first plans, and has a `serial` part in each step."""

    def script(rank):
        if plan:
            yield from [work(plan, "main;run;pme_only;plan")] * (rank >= solvers)
            yield from map(send, range(rank)) if rank == ranks - 1 else [receive(ranks - 1)]
        for _ in range(steps):
            if rank < solvers:
                share = {0: heavy, 1: 2 - heavy}.get(rank, 1)
                yield work(share * 120 / solvers, "main;run;do_md;forces")
            else:
                yield work(serial + fft / (ranks - solvers), "main;run;pme_only;fft")
            yield reduce()

    return spmd(script, ranks)


def groups_option(solvers, others):
    return "--split", f"model:do_md={solvers},model:pme_only={others}"


UNEVEN = (4, 20, 4, 4)
EXACT, SAMPLED = 0.002, 0.04
CHANGES = {
    "nothing": ("", lambda: (stencil(), stencil()), 0),
    "range": ("--speed-up implicit=2", lambda: (stencil(), stencil([4] * 4)), EXACT),
    "slower": ("--speed-up implicit=0.5", lambda: (stencil(), stencil([16] * 4)), EXACT),
    "one-rank": ("--speed-up output=inf", lambda: (stencil(output=90), stencil()), EXACT),
    "next-stage": (
        "--speed-up stage1=10",
        lambda: (pipeline([5, 20, 12, 5]), pipeline([5, 2, 12, 5])),
        EXACT,
    ),
    "hidden": (
        "--speed-up stage2=4",
        lambda: (pipeline([5, 20, 12, 5]), pipeline([5, 20, 3, 5])),
        EXACT,
    ),
    "running": ("--speed-up assemble=4", lambda: (stencil(), stencil(assemble=1)), SAMPLED),
    "asleep": ("--speed-up ocean::solve=2", lambda: (stencil(), stencil([4] * 4)), SAMPLED),
    "leaf": ("--speed-up usleep=2", lambda: (stencil(UNEVEN), stencil([2, 10, 2, 2])), SAMPLED),
    "rare": ("--speed-up write_restart=3", lambda: (stencil(output=90), stencil(output=30)), EXACT),
    "nested": (
        "--speed-up implicit=2 --speed-up solve=2",
        lambda: (stencil(), stencil([2] * 4)),
        SAMPLED,
    ),
    "call": (
        "--speed-up MPI_Recv=2",
        lambda: (ping_pong(latency_ns=MS), ping_pong(latency_ns=MS // 2)),
        EXACT,
    ),
    "balance": ("--balance", lambda: (stencil(UNEVEN), stencil()), EXACT),
    "moving": ("--balance", lambda: (stencil(UNEVEN, moves=1), stencil()), EXACT),
    "turns-stay": ("--balance", lambda: (ping_pong(), ping_pong()), EXACT),
    "stages": ("--balance", lambda: (pipeline([5, 20, 10, 5]), pipeline([10] * 4)), EXACT),
    "groups-stay": ("--balance", lambda: (two_groups(2, heavy=1.5), two_groups(2)), EXACT),
    "both": (
        "--balance --speed-up output=inf",
        lambda: (stencil(UNEVEN, output=90), stencil()),
        EXACT,
    ),
    "latency": ("--latency 2ms", lambda: (stencil(), stencil(latency_ns=2 * MS)), EXACT),
    "less-latency": (
        "--latency 10us",
        lambda: (ping_pong(latency_ns=MS), ping_pong()),
        EXACT,
    ),
    "bandwidth": (
        "--bandwidth 8Gbit/s",
        lambda: (ping_pong(10**6), ping_pong(10**6, bytes_per_ns=1)),
        0.01,
    ),
    "split": (
        "--split ocean=6,air=5",
        lambda: (coupled((2, 2, 2), False), coupled((6, 5, 2), False)),
        EXACT,
    ),
    "split-groups": (
        "--split model:do_md=4,model:pme_only=2",
        lambda: (two_groups(2), two_groups(4)),
        EXACT,
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_prediction_is_the_changed_run(trace, written, name):
    options, runs, tolerance = CHANGES[name]
    before, after = runs()
    answer = predict(trace, written(before), *options.split())
    assert answer["measured_ns"] == before.length_ns
    assert answer["replayed_ns"] == pytest.approx(before.length_ns, rel=EXACT)
    assert answer["predicted_ns"] == pytest.approx(after.length_ns, rel=tolerance)
    assert answer["low_ns"] <= after.length_ns <= answer["high_ns"]
    assert answer["assumptions"] and ("split" in answer) == ("--split" in options)


def best_by_trial(total, **options):
    splits = [each for each in itertools.product(range(1, total), repeat=3) if sum(each) == total]
    return min(coupled(split, **options).length_ns for split in splits)


@pytest.mark.parametrize("in_turn", [True, False])
def test_the_best_split_of_linear_programs(trace, written, in_turn):
    options = {"has_serial_parts": False, "in_turn": in_turn}
    answer = predict(trace, written(coupled((2, 2, 12), **options)), "--best-split")
    split = [answer["split"][name] for name in COUPLED]
    assert sum(split) == 16 and any("linearly" in line for line in answer["assumptions"])
    assert coupled(split, **options).length_ns == pytest.approx(best_by_trial(16, **options), 0.005)


def test_another_run_shows_the_serial_parts(trace, written):
    names = written(coupled((2, 2, 12))), written(coupled((8, 5, 3)), "other")
    answer = predict(trace, names[0], "--best-split", "--with", names[1])
    truth = coupled([answer["split"][name] for name in COUPLED]).length_ns
    assert truth == pytest.approx(best_by_trial(16), rel=0.005)
    assert answer["predicted_ns"] == pytest.approx(truth, rel=0.01)
    assert "ocean takes about 120 ms + 1.20 s / ranks" in " ".join(answer["assumptions"])


def test_below_the_measured_sizes_all_time_is_taken_to_grow(trace, written):
    """A fit to noisy runs may have no slope, and would promise that one rank does as well."""
    names = written(coupled((4, 2, 2))), written(coupled((6, 2, 2)), "other")
    answer = predict(trace, names[0], "--split", "ocean=1", "--with", names[1])
    three_more_serial_parts_ns = 3 * 120e6
    cautious_ns = coupled((1, 2, 2)).length_ns + three_more_serial_parts_ns
    assert answer["predicted_ns"] == pytest.approx(cautious_ns, rel=0.02)


def test_start_up_does_not_scale_with_the_ranks(trace, written):
    answer = predict(trace, written(two_groups(2, plan=500)), *groups_option(5, 1))
    assert answer["predicted_ns"] == pytest.approx(two_groups(5, plan=500).length_ns, rel=0.01)


def test_the_range_widens_with_the_distance_from_the_run(trace, written):
    """It allows for a serial part of about a tenth."""
    name = written(two_groups(8, ranks=16, fft=240, serial=3))
    widths = []
    for others in (7, 4, 1):
        answer = predict(trace, name, *groups_option(8, others))
        truth = two_groups(8, ranks=8 + others, fft=240, serial=3).length_ns
        assert answer["low_ns"] <= truth <= answer["high_ns"]
        widths.append(answer["high_ns"] / answer["predicted_ns"] - 1)
    assert widths[0] < 0.05 < widths[1] < 0.1 < widths[2]


def test_an_imbalance_may_not_outlast_a_new_split(trace, written):
    answer = predict(trace, written(two_groups(2, heavy=1.4)), *groups_option(3, 3))
    assert answer["low_ns"] <= two_groups(3).length_ns < 0.8 * answer["predicted_ns"]


def test_a_split_that_was_run_is_predicted_as_it_was_measured(trace, written):
    other = two_groups(4, plan=900)
    names = written(two_groups(2, plan=300)), written(other, "other")
    answer = predict(trace, names[0], *groups_option(4, 2), "--with", names[1])
    assert answer["predicted_ns"] == pytest.approx(other.length_ns, rel=EXACT)


def test_a_run_of_another_length_is_refused(trace, written):
    names = written(two_groups(2)), written(two_groups(4, steps=80), "other")
    done = trace("predict", names[0], "--best-split", "--with", names[1], status=2)
    assert "it has 80 steps, and paper has 40" in done.stderr


def test_no_group_gets_a_large_prime_number_of_ranks(trace, written):
    """13 and 3 would be best."""
    name = written(two_groups(8, ranks=16, fft=27))
    assert predict(trace, name, "--best-split")["split"] == {"model:do_md": 12, "model:pme_only": 4}
    assert "Give it 12 of the 16 ranks" in analyze(trace, name=name)["findings"][0]["advice"]


def test_the_split_is_printed_for_multi_prog(trace, written):
    said = trace("predict", written(coupled((2, 2, 2))), "--split", "ocean=4,ice=1").stdout
    assert "  0-3 ./ocean in.nml\n  4-5 ./air in.nml\n  6 ./ice in.nml\n" in said


def test_a_good_split_is_kept(trace, written):
    assert "Keep the split" in trace("predict", written(two_groups(4)), "--best-split").stdout


def diagnostic(code):
    return f"INSERT INTO _diagnostics (severity, code, message) VALUES ('error', '{code}', 'gone')"


CROWDED = (
    "INSERT INTO _binding SELECT process_id, 0, '0-1', 2 FROM _processes;"
    "DELETE FROM _sample WHERE rowid % 2; DELETE FROM _blocked_sample WHERE rowid > 1"
)
UNMATCHED = "UPDATE _mpi_messages SET send_event = NULL;" + diagnostic("one-sided-messages")


@pytest.mark.parametrize(
    "options, edit, cause",
    [
        ("--balance", diagnostic("events-dropped"), "not whole: gone"),
        ("--balance", "UPDATE _processes SET world_size = 5", "only 4 of 5 ranks"),
        ("--balance", "UPDATE _processes SET end_reason = 'kill' WHERE rank = 1", "was killed"),
        ("--balance", "INSERT INTO _pause VALUES (1, 1e8, 1), (1, 2e8, 0)", "paused"),
        ("--balance", "DELETE FROM _events", "no MPI call"),
        ("--balance", UNMATCHED, "no other side"),
        ("--balance", CROWDED, "4 ranks shared 2 cores"),
        ("--speed-up sovle=2", "", "no range, kernel, call or sampled function `sovle`"),
        ("--speed-up olve=2", "", "no range, kernel"),
        ("--speed-up write_restart=2", "", "samples, and a prediction needs 10"),
        ("--speed-up solve=2", "UPDATE _blocked_sample SET tid = 1", "on threads other than"),
        ("--speed-up solve=2", "DELETE FROM _sample; DELETE FROM _blocked_sample", "no samples"),
        ("--speed-up solve=0", "", "a factor above 0"),
        ("--speed-up solve=nan", "", "a factor above 0"),
        ("--speed-up solve", "", "NAME=FACTOR"),
        ("--bandwidth 10Gb", "", "no rate"),
        ("--bandwidth 100", "", "no rate"),
        ("--latency 2", "", "with its unit"),
        ("--best-split", "", "nothing to split"),
        ("--split ocean=2", "", "no component `ocean`; it has model"),
        ("--split model=0", "", "1 rank or more"),
        ("--split model=2 --best-split", "", "not both"),
        ("--with paper", "", "only with --split"),
        ("--split x=2 --with paper", "UPDATE _processes SET program = 'x'", "the same job"),
    ],
)
def test_what_the_record_cannot_support_is_refused(trace, written, options, edit, cause):
    report = trace.report(written(stencil(UNEVEN, output=5, steps=60)))
    done = trace("predict", edited(report, trace, edit), *options.split(), status=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_a_busy_host_widens_the_range(trace, written):
    run = stencil()
    lost = f"INSERT INTO _core_wait (process_id, waited_ns) VALUES (1, {run.length_ns // 3})"
    answer = predict(trace, edited(trace.report(written(run)), trace, lost))
    assert answer["high_ns"] > 1.2 * run.length_ns
    assert "for its core" in " ".join(answer["assumptions"])


def test_the_wait_for_a_core_is_not_taken_for_sleep(trace, written):
    """`assemble` has its core for only a quarter of the time."""
    report = trace.report(written(stencil(assemble=8)))
    script = (
        "UPDATE _sample SET period_ns = period_ns / 4; INSERT INTO _core_wait "
        f"(process_id, waited_ns) SELECT process_id, {1200 * MS} FROM _processes"
    )
    answer = predict(trace, edited(report, trace, script), "--speed-up", "solve=2")
    assert answer["predicted_ns"] == pytest.approx(stencil([4] * 4, 8).length_ns, rel=SAMPLED)


@pytest.mark.parametrize("first_calls, other_calls, main", [(20, 60, "first"), (3, 60, "other")])
def test_the_thread_that_is_replayed(trace, first_calls, other_calls, main):
    """PyTorch's backward pass makes more calls than the initial thread, which runs the loop. But an
    initial thread that does next to nothing has left the work to another."""
    events = [event("nvtx", "first", at * 10 * MS, at * 10 * MS + MS) for at in range(first_calls)]
    events += [event("nvtx", "other", at * 3 * MS, at * 3 * MS + MS) for at in range(other_calls)]
    script = (
        "INSERT INTO _threads (process_id, tid) SELECT process_id, 78 FROM _processes;"
        "UPDATE _events SET thread_id = (SELECT max(thread_id) FROM _threads) "
        "WHERE name_id = (SELECT name_id FROM _names WHERE name = 'other')"
    )
    name = edited(make(trace, ("train", events), end=200 * MS), trace, script)
    calls = {"first": first_calls, "other": other_calls}
    answer = predict(trace, name, "--speed-up", f"{main}=inf")
    assert answer["predicted_ns"] == (200 - calls.pop(main)) * MS
    assert "main one" in trace("predict", name, "--speed-up", f"{min(calls)}=2", status=2).stderr


def relay(is_at_once=False):
    """Each of two ranks works while the other waits, unless they work at once."""

    def script(rank):
        for _ in range(30):
            steps = [work(10), send(1 - rank), receive(1 - rank)]
            yield from steps if is_at_once or rank == 0 else [steps[2], *steps[:2]]

    return spmd(script, 2)


def slow_in_the_shade(extra):
    """Rank 1 keeps rank 2 waiting, but the run waits for rank 3 alone."""

    def script(rank):
        for _ in range(30):
            yield from [work(5 + extra, "main;refine"), send(2)] * (rank == 1)
            yield from [work(5), receive(1)] * (rank == 2)
            yield from [work(30)] * (rank in (0, 3))

    return spmd(script)


@pytest.mark.parametrize(
    "causes, runs",
    [
        ([1], lambda: (stencil(UNEVEN), stencil([4] * 4))),
        ([1], lambda: (stencil(UNEVEN, sleeps=False), stencil())),
        ([1], lambda: (stencil((7, 20, 1, 4), sleeps=False), stencil())),
        ([0], lambda: (stencil(output=90), stencil(output=90 / 4, writers=4))),
        ([0, 1], lambda: (relay(), relay(is_at_once=True))),
        ([1], lambda: (slow_in_the_shade(20), slow_in_the_shade(0))),
    ],
    ids=["sleeping-rank", "slow-rank", "all-uneven", "output", "turns", "off-the-path"],
)
def test_the_gain_of_a_finding_is_that_of_the_run_without_it(trace, written, causes, runs):
    before, after = runs()
    name = written(before)
    findings = analyze(trace, name=name)["findings"]
    first = next(
        each for each in findings if each["cause_ranks"] == causes and "wait" in each["text"]
    )
    truth = before.length_ns - after.length_ns
    assert first["gain_ns"] == pytest.approx(truth, abs=0.02 * before.length_ns)
    assert "the run would be" in trace("analyze", name).stdout


def test_a_gain_is_within_the_chosen_time(trace, written):
    [finding] = analyze(trace, "--time", "1s/3.4s", name=written(stencil(UNEVEN)))["findings"]
    assert finding["gain_ns"] == pytest.approx(100 * 16 * MS, rel=0.02)


def test_a_record_with_losses_has_no_gains(trace, written):
    report = trace.report(written(stencil(UNEVEN)))
    answer = analyze(trace, name=edited(report, trace, diagnostic("events-dropped")))
    assert [each["gain_ns"] for each in answer["findings"]] == [None]
    assert any("no gains are given" in limit for limit in answer["limits"])


@pytest.mark.parametrize(
    "run, words",
    [
        (lambda: coupled((1, 4, 1), False, False), "ocean 3 ranks instead of 1 and air 2 ranks"),
        (lambda: two_groups(2), "Give it 4 of the 6 ranks instead of 2, which saves 1.20 s"),
        (lambda: two_groups(4), "Taking ranks from the others would not help"),
    ],
    ids=["programs", "groups", "keep"],
)
def test_a_finding_advises_the_best_split(trace, written, run, words):
    assert words in analyze(trace, name=written(run()))["findings"][0]["advice"]
