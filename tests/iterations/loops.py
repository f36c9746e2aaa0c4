"""What the tests of iterations share."""

from predict.paper import PaperRun, receive, send
from stats.runs import ask


def spmd(script, ranks=3):
    return PaperRun([("model", script(rank)) for rank in range(ranks)])


def halo(rank, size=64, ranks=3, first=0):
    yield send(first + (rank + 1) % ranks, size)
    yield receive(first + (rank - 1) % ranks)


def counts(trace, report, *options):
    """By program, the numbers of iterations that its ranks have."""
    query = "SELECT program, count(*) AS count FROM iterations GROUP BY step, rank"
    found = {}
    for row in ask(trace, "sql", report, query, *options):
        found.setdefault(row["program"], set()).add(row["count"])
    return found


def findings(trace, report, *options):
    """Those about iterations."""
    found = ask(trace, "analyze", report, *options)["findings"]
    return [each for each in found if each["kind"] in ("slow-iterations", "drift")]
