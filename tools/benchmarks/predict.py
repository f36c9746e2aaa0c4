#!/usr/bin/env python3
"""The time of each kind of `trace predict` beside that of `trace analyze`, on a generated run. The
commands take turns, and the median CPU time counts."""

import argparse
import contextlib
import sqlite3
import statistics
import tempfile
from pathlib import Path

from analysis import cost_of, generate

PREDICTIONS = ["--speed-up compute=2", "--balance", "--latency 5us", "--best-split"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    commands = ["analyze", *(f"predict {words}" for words in PREDICTIONS)]
    with tempfile.TemporaryDirectory() as folder:
        report = generate(options.trace, Path(folder) / "run", options.ranks, options.events)
        with contextlib.closing(sqlite3.connect(report)) as db, db:
            # A split needs two programs.
            db.execute(
                "UPDATE _processes SET program = 'other' WHERE rank < ?", [options.ranks // 4]
            )
        turns = [
            [cost_of(options.trace, *command.split(), report) for command in commands]
            for _ in range(options.repeats)
        ]
    seconds = [statistics.median(cost.cpu_s for cost in costs) for costs in zip(*turns)]
    print("| Command | CPU (s) | Peak (MiB) | CPU / that of `analyze` |\n" + "|---" * 4 + "|")
    for command, cpu_s, cost in zip(commands, seconds, turns[0]):
        print(f"| `{command}` | {cpu_s:.2f} | {cost.peak_mib:.0f} | {cpu_s / seconds[0]:.2f} |")


if __name__ == "__main__":
    main()
