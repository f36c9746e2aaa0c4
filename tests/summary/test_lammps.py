"""The quick part of tools/check-summary."""

from summary.lammps import compare, melt


def test_totals_are_those_of_the_full_trace(trace):
    melt(trace, "summed", 6, 60, "--summary")
    melt(trace, "full", 6, 60)
    compare(trace.report("summed"), trace.report("full"))
