"""The view `bindings` has the bindings that held."""

import os

import pytest

CORES = sorted(os.sched_getaffinity(0))[:2]

# The recorder looks at each tenth of a second of the wall clock. This visits the other core at
# every second look, ends after the last visit, and prints how many of them a busy host drew out.
VISITS = """
import os, sys, time
home, other = map(int, sys.argv[1:])
long_visits = 0
for _ in range(4):
    time.sleep(-(time.time() + 0.005) % 0.2)
    start = time.time()
    os.sched_setaffinity(0, {other})
    time.sleep(0.025)
    os.sched_setaffinity(0, {home})
    long_visits += time.time() - start >= 0.05
print(long_visits)
"""

pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


def bindings(trace, script):
    printed = trace("taskset", "-c", CORES[0], "/usr/bin/python3", "-c", script, *CORES).stdout
    rows = """SELECT cpus FROM bindings JOIN processes USING (process_id)
        WHERE program = 'python3' ORDER BY time"""
    return [int(cpus) for cpus in trace.report().column(rows)], printed


def test_a_passing_binding_is_left_out(trace):
    found, long_visits = bindings(trace, VISITS)

    assert found[0] == CORES[0]
    assert found.count(CORES[1]) <= int(long_visits)


def test_a_binding_that_holds_is_kept(trace):
    script = "import os, sys, time; os.sched_setaffinity(0, {int(sys.argv[2])}); time.sleep(1)"

    assert bindings(trace, script)[0] == CORES


def test_a_short_program_has_its_binding(trace):
    trace("taskset", "-c", ",".join(map(str, CORES)), "true")

    rows = "SELECT cpus, cpu_count FROM bindings JOIN processes USING (process_id)"
    joint = "-" if CORES[1] == CORES[0] + 1 else ","
    assert trace.report().rows(rows + " WHERE program = 'true'") == [
        (f"{CORES[0]}{joint}{CORES[1]}", 2)
    ]
