"""The fit, on simulated runs: hours, drift and shapes of job that no test cluster has."""

import itertools

import pytest
from clock.simulation import MS, US, S, Simulation


@pytest.fixture
def run(library):
    return Simulation(library)


def ring(hosts):
    return zip(hosts, hosts[1:] + hosts[:1])


def test_one_host_is_its_own_reference(run):
    run.host(S)
    outcome = run.merge()
    assert (outcome.methods, outcome.true_errors, outcome.fits) == (["reference"], {0: 0}, 1)
    assert not outcome.diagnostics


@pytest.mark.parametrize("length", [200 * MS, 10 * S, 3600 * S])
def test_probes_follow_drift_and_wander(run, length):
    reference = run.host(length, drift_ppm=0, swing_ppm=0)
    fast = run.host(length, drift_ppm=100)
    run.probe(fast, reference)
    outcome = run.merge()
    outcome.assert_honest()
    assert outcome.methods == ["probes", "reference"]
    assert outcome.true_errors[1] <= 2 * US
    assert outcome.clocks[1]["error_ns"] <= 5 * US
    assert outcome.clocks[1]["drift_ppm"] == pytest.approx(100, abs=5)
    assert outcome.clocks[1]["offset_ns"] == pytest.approx(
        fast.clock(0) - reference.clock(0), abs=US
    )


def test_an_uneven_link_widens_the_bound(run):
    reference, far = run.host(20 * S), run.host(20 * S)
    run.probe(far, reference, out=3 * MS, back=100 * US)
    outcome = run.merge()
    outcome.assert_honest()
    assert outcome.true_errors[1] > MS
    assert outcome.clocks[1]["error_ns"] < 3 * MS


def test_messages_tighten_an_uneven_link(run):
    reference, far = run.host(20 * S), run.host(20 * S)
    run.probe(far, reference, out=3 * MS, back=100 * US)
    run.send(reference, far, 2000)
    run.send(far, reference, 2000)
    outcome = run.merge()
    outcome.assert_honest()
    assert outcome.methods == ["probes+messages", "reference"]
    assert outcome.clocks[1]["error_ns"] < 10 * US
    assert (outcome.early_messages, outcome.fits) == (0, 2)


def test_good_probes_need_no_second_merge(run):
    hosts = [run.host(20 * S) for _ in range(4)]
    for host in hosts[1:]:
        run.probe(host, hosts[0])
    for sender, receiver in itertools.permutations(hosts, 2):
        run.send(sender, receiver)
    outcome = run.merge()
    assert (outcome.fits, outcome.early_messages, outcome.diagnostics) == (1, 0, {})


def test_messages_from_all_to_all_tighten_many_uneven_links(run):
    hosts = [run.host(S) for _ in range(40)]
    for host in hosts[1:]:
        run.probe(host, hosts[0], out=run.random.randrange(US, 300 * US), back=100 * US)
    for sender, receiver in itertools.permutations(hosts, 2):
        run.send(sender, receiver, 10)
    outcome = run.merge()
    outcome.assert_honest()
    assert max(outcome.true_errors.values()) < 20 * US
    assert (outcome.early_messages, outcome.diagnostics) == (0, {})


def test_a_reference_without_a_file_still_links_the_others(run):
    login = run.host(10 * S, has_file=False)
    for _ in range(3):
        run.probe(run.host(9 * S, start=S), login)
    outcome = run.merge()
    outcome.assert_honest()
    assert outcome.methods == ["probes", "probes", "reference"]
    assert max(outcome.true_errors.values()) <= 2 * US


def test_a_new_reference_keeps_the_survivors_together(run):
    first = run.host(5 * S)
    second, third = run.host(600 * S), run.host(600 * S)
    run.probe(second, first)
    run.probe(third, first)
    run.probe(third, second)
    outcome = run.merge()
    outcome.assert_honest()
    assert max(outcome.true_errors.values()) <= 2 * US


def test_the_bound_grows_when_probes_stop(run):
    reference, cut_off = run.host(600 * S), run.host(600 * S)
    run.probe(cut_off, reference, until=5 * S)
    outcome = run.merge()
    outcome.assert_honest()
    assert outcome.true_errors[1] > 20 * US


@pytest.mark.parametrize("count", [2, 3, 40])
def test_a_one_way_ring_of_messages_is_enough(run, count):
    hosts = [run.host(2 * S) for _ in range(count)]
    for sender, receiver in ring(hosts):
        run.send(sender, receiver)
    outcome = run.merge()
    outcome.assert_honest()
    assert outcome.methods == ["messages"] * (count - 1) + ["reference"]
    assert (outcome.early_messages, outcome.diagnostics) == (0, {})


@pytest.mark.parametrize("sender_ahead", [0, 1])
def test_one_way_messages_give_order_but_no_bound(run, sender_ahead):
    hosts = [run.host(S, wall_error=0), run.host(S, wall_error=0)]
    hosts[sender_ahead].wall_error = 5 * S
    run.send(hosts[sender_ahead], hosts[1 - sender_ahead])
    outcome = run.merge()
    assert outcome.methods == ["messages", "reference"]
    assert [row["error_ns"] for row in outcome.clocks.values()].count(None) == 1
    assert (outcome.early_messages, list(outcome.diagnostics)) == (0, ["clock-unmeasured"])


def test_wall_clocks_come_last_and_promise_nothing(run):
    steady = {"drift_ppm": 0, "swing_ppm": 0}
    run.host(2 * S, wall_error=0, **steady)
    run.host(S, wall_error=7 * MS, **steady)
    outcome = run.merge()
    assert (outcome.clocks[1]["method"], outcome.clocks[1]["error_ns"]) == ("wall-clock", None)
    assert outcome.true_errors[1] == 7 * MS
    assert "host1" in outcome.diagnostics["clock-unmeasured"]


@pytest.mark.parametrize("count", [3, 20])
def test_barriers_alone_align_clocks(run, count):
    hosts = [run.host(S) for _ in range(count)]
    for time in range(MS, S - 20 * MS, 10 * MS):
        starts = [time - run.delay(3 * US) for _ in hosts]
        run.collective("MPI_Barrier", None, starts, [time + run.delay(3 * US) for _ in hosts])
    outcome = run.merge()
    outcome.assert_honest()
    assert max(outcome.true_errors.values()) < 10 * US


def test_rooted_collectives_order_only_the_way_their_data_flows(run):
    for _ in range(3):
        run.host(S)
    for time in range(MS, S - 20 * MS, 10 * MS):
        # Whoever only sends is done long before the others begin.
        late = time + 100 * US
        for name, starts in ("MPI_Bcast", [late, time, late]), ("MPI_Reduce", [time, late, time]):
            run.collective(name, 1, starts, [start + US for start in starts])
    outcome = run.merge()
    outcome.assert_honest()
    assert not outcome.diagnostics


def test_an_impossible_message_is_counted_and_moves_nothing(run):
    reference, other = run.host(10 * S), run.host(10 * S)
    run.probe(other, reference)
    run.send(reference, other)
    before = run.merge()
    run.messages.append((reference, 5 * S, other, 5 * S - MS))
    after = run.merge()
    assert (after.true_errors, after.early_messages) == (before.true_errors, 1)
    assert after.diagnostics["early-messages"].startswith("1 of the messages")


@pytest.mark.parametrize("jump", [-20 * MS, 20 * MS, 3 * S])
def test_a_clock_that_jumps_is_reported_and_spoils_no_other(run, jump):
    reference, sound, jumping = run.host(60 * S), run.host(60 * S), run.host(60 * S)
    jumping.jump = (30 * S, jump)
    run.probe(sound, reference)
    run.probe(jumping, reference)
    outcome = run.merge()
    outcome.assert_honest()
    assert outcome.clocks[1]["error_ns"] < 5 * US
    assert "host2 jumped" in outcome.diagnostics["clock-contradiction"]


def test_absurd_measurements_end_in_a_warning(run):
    hosts = [run.host(S) for _ in range(3)]
    for host, peer in ring(hosts):
        run.probe(host, peer)
        for _ in range(20):
            absurd = [run.random.randrange(-(2**63), 2**63) for _ in range(4)]
            host.probes.append((host.probes[0][0], *absurd))
    assert "clock-contradiction" in run.merge().diagnostics


@pytest.mark.parametrize("seed", range(40))
def test_any_run_is_within_its_bounds_and_in_order(library, seed):
    run = Simulation(library, seed)
    draw = run.random
    length = draw.choice([300 * MS, 5 * S, 300 * S])
    for _ in range(draw.randint(2, 7)):
        run.host(start=draw.randrange(length // 3), end=length - draw.randrange(length // 3))
    for index, host in enumerate(run.hosts[1:], 1):
        peer = draw.choice(run.hosts[:index])
        if draw.random() < 0.6:
            run.probe(host, peer, *(round(10 ** draw.uniform(3, 6)) for _ in range(2)))
        else:
            run.send(host, peer, draw.choice([1, 5, 300]))
            run.send(peer, host, draw.choice([1, 5, 300]))
    for _ in range(draw.randrange(8)):
        run.send(*draw.sample(run.hosts, 2), draw.choice([1, 5, 300]))
    outcome = run.merge()
    outcome.assert_honest()
    assert (outcome.early_messages, outcome.diagnostics) == (0, {})
