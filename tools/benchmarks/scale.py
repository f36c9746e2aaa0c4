#!/usr/bin/env python3
"""Time and peak memory of merge, stats and analyze on a large generated run, and on runs with a
tenth of its events and of its ranks, with at most 1,024 open files. The full size needs 15 GB."""

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GENERATOR = ROOT / "build/tools/benchmarks/scale/generate-run"
MOST_OPEN_FILES = 1024
MOST_GROWTH = 12
MOST_MERGE_MIB = 512


@dataclass(frozen=True)
class Size:
    ranks: int
    events: int

    def __str__(self) -> str:
        return f"{self.ranks:,} ranks, {self.events:,} events"


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float


def measure(command: list[str]) -> Cost:
    with tempfile.TemporaryFile("w+") as messages:
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - started
        if process.returncode:
            messages.seek(0)
            raise SystemExit(f"{command} failed:\n{messages.read()}")
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def generate(run: Path, size: Size) -> None:
    parts = len(os.sched_getaffinity(0))
    command = [GENERATOR, run, f"--ranks={size.ranks}", f"--events={size.events}"]
    writers = [
        subprocess.Popen([*map(str, command), f"--parts={parts}", f"--part={part + 1}"])
        for part in range(parts)
    ]
    if any([writer.wait() for writer in writers]):
        raise SystemExit(f"cannot generate {run}")


def check_report(trace: str, run: Path, size: Size) -> None:
    """A merge that loses events has not done the work that is timed."""
    query = "SELECT (SELECT count(*) FROM _events), (SELECT count(*) FROM diagnostics)"
    answer = subprocess.check_output([trace, "sql", run, query, "--format", "csv"], text=True)
    events, diagnostics = map(int, answer.splitlines()[1].split(","))
    if events < size.events or diagnostics:
        raise SystemExit(f"{run} has {events} events and {diagnostics} diagnostics")


def measure_size(run: Path, size: Size, options: argparse.Namespace) -> dict[str, Cost]:
    costs = {}
    generate(run, size)
    for name in ["merge", *options.commands]:
        extra = ["--shards"] if options.shards and name == "merge" else []
        cost = costs[name] = measure([options.trace, name, str(run), *extra])
        print(
            f"| {size} | {name} | {cost.wall_s:.1f} | {cost.cpu_s:.1f} | {cost.peak_mib:.0f} |",
            flush=True,
        )
        if name == "merge":
            check_report(options.trace, run, size)
            shutil.rmtree(f"{run}.ranks")
    return costs


def print_target(title: str, value: float, target: float) -> None:
    print(f"| {title} | {value:.3g} | {target} | {'met' if value <= target else 'missed'} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--ranks", type=int, default=4096)
    parser.add_argument("--events", type=int, default=100_000_000)
    parser.add_argument("--commands", nargs="*", default=["stats", "analyze"], help="after merge")
    parser.add_argument("--shards", action="store_true", help="merge into shards")
    parser.add_argument("--keep", type=Path, metavar="NAME", help="leave the large report there")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_OPEN_FILES, MOST_OPEN_FILES))

    full = Size(options.ranks, options.events)
    tenths = {
        "ranks and events": Size(full.ranks // 10, full.events // 10),
        "events": Size(full.ranks, full.events // 10),
    }
    costs = {}
    print("| Run | Command | Time (s) | CPU time (s) | Peak (MiB) |\n|---|---|---|---|---|")
    for size in [*tenths.values(), full]:
        with tempfile.TemporaryDirectory() as folder:
            run = options.keep if options.keep and size == full else Path(folder) / "run"
            costs[size] = measure_size(run, size, options)

    print("\n| | Measured | Target | |\n|---|---|---|---|")
    for name, cost in costs[full].items():
        for what, size in tenths.items():
            growth = cost.wall_s / costs[size][name].wall_s
            print_target(f"{name}: time for ten times the {what}", growth, MOST_GROWTH)
    print_target("merge: peak memory (MiB)", costs[full]["merge"].peak_mib, MOST_MERGE_MIB)


if __name__ == "__main__":
    main()
