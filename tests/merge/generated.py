"""What tools/benchmarks/scale/generate.c writes, and ways to compare reports."""

import contextlib
import csv
import hashlib
import io
import sqlite3
from dataclasses import dataclass

STEP_NS = 500_000
EVENTS_A_STEP = 13
MESSAGES_A_STEP = 4


@dataclass
class Size:
    ranks: int
    steps: int

    @property
    def events(self):
        return self.ranks * self.steps * EVENTS_A_STEP

    @property
    def events_a_rank(self):
        """With MPI_Init and MPI_Finalize."""
        return self.steps * EVENTS_A_STEP + 2


# Six hosts, and enough bytes for several shares and buckets.
LARGE = Size(48, 400)
SMALL = Size(3, 20)


def change(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(sql)


def contents(report):
    """A digest of each table's rows, in their order."""
    tables = report.column("SELECT name FROM sqlite_master WHERE type = 'table'")
    return {
        table: hashlib.sha256(repr(report.rows(f"SELECT * FROM {table}")).encode()).hexdigest()
        for table in tables
    }


def ask(trace, report, query):
    """The rows of `trace sql`, as texts."""
    return list(csv.reader(io.StringIO(trace("sql", report, query, "--format", "csv").stdout)))[1:]


def ranks_in(trace, report):
    return [int(rank) for [rank] in ask(trace, report, "SELECT DISTINCT rank FROM events")]


def leftovers(folder):
    return [path.name for path in folder.rglob(".trace-partial-*")]
