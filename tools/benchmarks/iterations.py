#!/usr/bin/env python3
"""What finding iterations, and the findings about them, add to the CPU time of `trace analyze`. It
goes by samples of the command itself, on generated runs with their ranges and without."""

import argparse
import contextlib
import shutil
import sqlite3
import tempfile
from pathlib import Path

from analysis import cost_of, generate

SHARES = """
SELECT total(period_ns),
       total(period_ns * (stack GLOB '*;iterations_find*' OR stack GLOB '*;find_uneven_iter*'))
FROM samples
"""
UNANNOTATE = """
DELETE FROM _events WHERE name_id IN (SELECT name_id FROM names WHERE family = 'annotation')
"""


def print_row(trace: str, report: Path, title: str) -> None:
    own = report.with_name("own.sqlite")
    sampling = ["-t", "none", "-s", "cpu", "--sampling-frequency", 2000, "-f", "-o", own]
    # `trace` does not record itself, but it does a copy.
    copy = shutil.copy(shutil.which(trace) or trace, report.with_name("analyser"))
    cost_of(trace, *sampling, "--", copy, "analyze", report)
    with contextlib.closing(sqlite3.connect(own)) as db:
        all_ns, ns = db.execute(SHARES).fetchone()
    if not ns:
        raise SystemExit("no sample saw the search: perf may be forbidden, or `trace` stripped")
    print(f"| {title} | {all_ns / 1e9:.2f} | {ns / 1e9:.3f} | {100 * ns / (all_ns - ns):.0f}% |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--events", type=int, nargs="+", default=[1_000_000, 10_000_000])
    options = parser.parse_args()

    print("| Events | `analyze` (s) | Iterations (s) | Added |\n|---|---|---|---|")
    for events in options.events:
        with tempfile.TemporaryDirectory() as folder:
            report = generate(options.trace, Path(folder) / "run", options.ranks, events)
            print_row(options.trace, report, f"{events:,}")
            with contextlib.closing(sqlite3.connect(report)) as db, db:
                db.execute(UNANNOTATE)
            print_row(options.trace, report, "… without its ranges")


if __name__ == "__main__":
    main()
