"""The view `recorded`, on real runs: it has the moments when events were kept, and no other."""

import statistics

import pytest
from mpi.libraries import MPICH

# Turning capture on or off and noting that are two steps, and a busy host may come between them.
SLACK_NS = 20_000_000


@pytest.mark.parametrize(
    "options, stretches",
    [
        ("", 1),
        ("--delay 0.3", 1),
        ("--delay 0.3 --duration 0.3", 1),
        ("--duration 0.4", 1),
        ("-c nvtx -p window --capture-range-end repeat", 2),
        ("sh -c {trace} --delay 0.3 --duration 0.3 {program};true", 1),
    ],
)
def test_a_window_is_what_was_recorded(trace, workloads, options, stretches):
    program = workloads.build("model/ticking.c")
    words = options.format(trace=trace.path, program=program).split(
        " ", 2 if ";" in options else -1
    )
    printed = trace("-t", "nvtx", *filter(None, words), program).stdout

    report = trace.report()
    kept = dict(report.rows("SELECT payload, start FROM nvtx_marks"))
    offset = statistics.median(start - time for time, start in kept.items())
    spans = report.rows(
        "SELECT r.start, r.end FROM recorded r JOIN processes USING (process_id)"
        " WHERE program = 'ticking'"
    )
    assert len(spans) == stretches
    for time in map(int, printed.split()):
        # How deep the mark lies within a span; negative outside.
        at = kept.get(time, time + offset)
        depth = max(min(at - start, end - at) for start, end in spans)
        assert depth > -SLACK_NS if time in kept else depth < SLACK_NS
    assert (len(kept) < len(printed.split())) == bool(options)


def test_the_flight_recorder_has_all_of_what_it_calls_recorded(trace, workloads):
    printed = trace("-t", "nvtx", "--keep-last", "0.3s", workloads.build("model/ticking.c")).stdout

    kept = dict(trace.report().rows("SELECT payload, start FROM nvtx_marks"))
    offset = statistics.median(start - time for time, start in kept.items())
    [(start, end)] = trace.report().rows("SELECT start, end FROM recorded")
    lost = [time + offset for time in map(int, printed.split()) if time not in kept]
    assert max(lost) < start + 1_000_000 and end - start <= 300_000_000


def test_a_pause_is_not_recorded_time(trace, workloads):
    trace("-t", "mpi,nvtx", MPICH.build(workloads, "pauses.c"), *"a 0 b 0 1 c 1 d 0 e".split())

    report = trace.report()
    calls = report.rows("SELECT start, end FROM events WHERE name = 'MPI_Pcontrol'")
    first, second = report.rows("SELECT start, end FROM recorded ORDER BY start")
    assert calls[0][0] <= first[1] <= calls[0][1] <= second[0] <= calls[1][0]
    assert calls[-1][0] <= second[1] <= calls[-1][1]
