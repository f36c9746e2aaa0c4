"""The product's probers and fit, on many simulated hosts.

TRACE_HOSTS and TRACE_LENGTH_MS make the job larger; pytest's -rP shows the figures.
"""

import collections
import os
import statistics

import pytest
from clock.simulation import MS, US, Simulation, replacements
from harness import ROOT, run

# More than two levels of the tree can hold.
HOSTS = int(os.environ.get("TRACE_HOSTS", 1100))
LENGTH_MS = int(os.environ.get("TRACE_LENGTH_MS", 1000))

Cost = collections.namedtuple("Cost", "sent_packets dropped_packets file_operations overtime_ns")


@pytest.fixture(scope="session")
def crowd(without_asan, workloads, product_flags):
    world = ROOT / "tests/workloads/clock/world.c"
    flags = replacements(world, world.with_name("crowd.c"))
    return workloads.build("clock/crowd.c", world, *flags, *product_flags)


def read_hosts(output, simulation):
    probes, costs = collections.defaultdict(list), []
    for kind, *words in map(str.split, output.splitlines()):
        numbers = list(map(int, words))
        if kind == "probe":
            probes[numbers[0]].append(numbers[1:])
            continue
        start, end, offset, drift_ppm, *cost = numbers
        host = simulation.host(end, start, offset=offset, drift_ppm=drift_ppm, swing_ppm=0)
        host.probes = probes[host.number]
        costs.append(Cost(*cost))
    return costs


def show(name, values):
    print(f"{name}: median {statistics.median(values):.0f}, most {max(values)}")


@pytest.mark.parametrize(
    "spread_ms, kill_ms",
    [(0, 0), (LENGTH_MS // 4, 0), (0, LENGTH_MS // 3)],
    ids=["all at once", "spread out", "reference dies"],
)
def test_every_host_is_measured_at_a_small_cost(crowd, library, tmp_path, spread_ms, kill_ms):
    simulation = Simulation(library)
    output = run([crowd, "meeting", HOSTS, LENGTH_MS, spread_ms, kill_ms], tmp_path, timeout=3600)
    costs = read_hosts(output.stdout, simulation)
    outcome = simulation.merge()
    followers = collections.Counter(
        peer for host in simulation.hosts for peer in {probe[0] for probe in host.probes}
    )
    for name, values in zip(Cost._fields, zip(*costs)):
        show(name, values)
    show("followers", followers.values())
    show("measurements", [len(host.probes) for host in simulation.hosts])
    show("true_error_ns", outcome.true_errors.values())
    show("error_ns", [row["error_ns"] or 0 for row in outcome.clocks.values()])

    assert outcome.methods == ["probes"] * (HOSTS - 1) + ["reference"]
    assert not outcome.diagnostics
    outcome.assert_honest()
    assert statistics.median(outcome.true_errors.values()) < 2 * US
    # Over the whole run; a host has 32 at a time.
    assert max(followers.values()) <= (4 * 32 if spread_ms else 33)
    assert max(cost.dropped_packets for cost in costs) == 0
    assert statistics.mean(cost.file_operations for cost in costs) < 10
    assert max(cost.overtime_ns for cost in costs) < 50 * MS
    assert len(list((tmp_path / "meeting").iterdir())) == bool(kill_ms)
