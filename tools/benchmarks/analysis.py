#!/usr/bin/env python3
"""The time and memory of `trace analyze` on generated runs, beside one full GROUP BY scan of their
events. The commands take turns, and the run with the median CPU time counts."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

GENERATOR = Path(__file__).resolve().parents[2] / "build/tools/benchmarks/scale/generate-run"
SCANS = {
    "`events`": "SELECT name, count(*), sum(duration) FROM events GROUP BY name",
    "`_events`": "SELECT name_id, count(*), sum(duration) FROM _events GROUP BY name_id",
}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mib: float


def cost_of(*command: object) -> Cost:
    start = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(trace: str, report: Path, repeats: int) -> list[Cost]:
    """Of the analysis, and then of each scan."""
    commands = [["analyze", report], *(["sql", report, scan] for scan in SCANS.values())]
    turns = [[cost_of(trace, *command) for command in commands] for _ in range(repeats)]
    return [sorted(costs, key=attrgetter("cpu_s"))[repeats // 2] for costs in zip(*turns)]


def generate(trace: str, name: Path, ranks: int, events: int) -> Path:
    cost_of(GENERATOR, name, "--ranks", ranks, "--events", events)
    cost_of(trace, "merge", name)
    shutil.rmtree(name.with_suffix(".ranks"))
    return name.with_suffix(".sqlite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--events", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--reports", type=Path, nargs="+", help="use these, and generate none")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        reports = options.reports or [
            generate(options.trace, Path(folder) / str(events), options.ranks, events)
            for events in options.events
        ]
        heads = ["Run", "Wall (s)", "CPU (s)", "Peak (MiB)", "CPU / the first run's"]
        heads += [f"CPU / a scan of {table}" for table in SCANS]
        print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
        first_s = 0.0
        for report in reports:
            analysis, *scans = measure(options.trace, report, options.repeats)
            first_s = first_s or analysis.cpu_s
            bases = [first_s, *(scan.cpu_s for scan in scans)]
            figures = [*analysis, *(analysis.cpu_s / base for base in bases)]
            print(f"| {report.stem} |", " | ".join(f"{figure:.2f}" for figure in figures), "|")


if __name__ == "__main__":
    main()
