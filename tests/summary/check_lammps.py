"""Ten minutes of LAMMPS under --summary. tools/check-summary runs this."""

from summary.lammps import compare, melt

CELLS = 16


def size(trace, name):
    report = trace.report(name)
    largest = max(path.stat().st_size for path in (trace.folder / f"{name}.ranks").glob("*.sqlite"))
    seconds = report.value("SELECT end / 1e9 FROM run")
    print(f"{name}: {seconds:.0f} s, {report.path.stat().st_size} bytes, {largest} for a rank")
    return largest, report.path.stat().st_size


def test_ten_minutes(trace):
    steps = 10 * melt(trace, "one", CELLS, 10**9, "--summary", limit=60)
    one = size(trace, "one")
    melt(trace, "ten", CELLS, steps, "--summary")
    ten = size(trace, "ten")
    assert ten[0] < 2**20 and ten[0] <= 2 * one[0] and ten[1] <= 2 * one[1]
    melt(trace, "full", CELLS, steps)
    size(trace, "full")
    same = compare(trace.report("ten"), trace.report("full"))
    calls, sent = (sum(row[-1] for row in same[name]) for name in ("calls", "sent"))
    print(f"{steps} steps, {calls} calls and {sent} bytes in messages, alike in both")
