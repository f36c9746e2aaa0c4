#!/usr/bin/env python3
"""How each reader's time grows when a generated run has ten times as much of one thing. The usual
limit is 12 times the CPU time. Exits with 1 if a reader is over it."""

import argparse
import contextlib
import math
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from mpi_patterns import ENVIRONMENT
from scale import GENERATOR, MOST_GROWTH, Cost

# A reader that has taken this many times its small run's CPU time is not waited for.
HOPELESS_GROWTH = 25
MEMORY_MIB = 96

EXPORTS = {"perfetto": "pftrace", "json": "json", "csv": "csv", "otf2": "otf2", "html": "html"}
READERS = {
    "status": ["status", "run"],
    "merge": ["merge", "run", "-f", "-o", "report"],
    "stats": ["stats", "report"],
    "analyze": ["analyze", "report"],
    "memory": ["analyze", "report", "--memory", f"{MEMORY_MIB}M"],
    "diff": ["diff", "report", "report"],
    **{name: ["export", "report", "-o", f"out/export.{end}"] for name, end in EXPORTS.items()},
    "index": ["view", "report", "--cache", "out"],
}
USUAL_READERS = tuple(name for name in READERS if name != "memory")
SHORT_JOB = {"ranks": 2, "events": 1000}


@dataclass(frozen=True)
class Row:
    """What the smaller and the larger run hold, in the generator's words."""

    small: dict[str, int]
    large: dict[str, int]
    readers: tuple[str, ...] = USUAL_READERS
    most_growth: float = MOST_GROWTH


def tenfold(
    counts: dict[str, int], fixed: dict[str, int], readers: tuple[str, ...] = USUAL_READERS
) -> Row:
    return Row(fixed | counts, fixed | {name: 10 * n for name, n in counts.items()}, readers)


# The sizes lie on both sides of the steps in the product and in Linux: thread ids recur after
# 32,768 threads, and the MPI collector lets its counters go above 131,072 channels.
ROWS = {
    "events": tenfold({"events": 200_000}, {"ranks": 16}),
    "ranks": tenfold({"ranks": 100, "events": 100_000}, {}),
    "threads": tenfold({"threads": 5_000}, SHORT_JOB),
    "processes": tenfold({"processes": 2_000}, SHORT_JOB),
    "names": tenfold({"ranges": 100_000, "names": 100_000}, SHORT_JOB, tuple(READERS)),
    # A cost for each name can be linear, and still dwarf that of the events.
    "one-name": Row(
        {**SHORT_JOB, "ranges": 1_000_000},
        {**SHORT_JOB, "ranges": 1_000_000, "names": 1_000_000},
        ("stats", "analyze"),
    ),
    "tags": tenfold({"tags": 30_000}, {}),
    "logs": tenfold({"ranks": 200, "events": 1_000_000}, {}, ("status",)),
    # Only the end of a log tells where a rank is.
    "log-length": Row(
        {"ranks": 1, "events": 2_000_000}, {"ranks": 1, "events": 20_000_000}, ("status",), 2
    ),
}


def record_tags(trace: str, folder: Path, count: int) -> None:
    """A real run, since it is the collector that decides what the log says of many tags."""
    source = Path(__file__).parent / "growth/tags.c"
    subprocess.run(["mpicc.openmpi", "-O2", "-o", folder / "tags", source], check=True)
    command = [trace, "-t", "mpi", "-s", "none", "--no-merge", "-o", "run", "./tags", str(count)]
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, stderr=subprocess.DEVNULL)


def generate(trace: str, folder: Path, options: dict[str, int]) -> None:
    folder.mkdir()
    if "tags" in options:
        record_tags(trace, folder, options["tags"])
    else:
        words = [f"--{name}={value}" for name, value in options.items()]
        subprocess.run([GENERATOR, folder / "run", "--logs", *words], check=True)


def check_report(trace: str, folder: Path, options: dict[str, int]) -> None:
    """A report that lacks what the row is about would make every reader look good."""
    counts = {
        "events": "count(*) FROM events",
        "ranks": "count(DISTINCT rank) FROM processes",
        "threads": "count(*) / 10 FROM events WHERE tid != pid",
        "processes": "count(*) FROM processes",
        "ranges": "count(*) FROM events WHERE name GLOB 'step *'",
        "names": "count(DISTINCT name) FROM events",
        "tags": "count(DISTINCT tag) FROM messages",
    }
    for name, least in options.items():
        command = [trace, "sql", "report", f"SELECT {counts[name]}", "--format", "csv"]
        found = int(subprocess.check_output(command, cwd=folder, text=True).split()[-1])
        if found < least:
            raise SystemExit(f"the report has {found} {name}, and should have {least}")


def await_index(address: str) -> None:
    """The viewer gives its address first, and this route waits for the index."""
    with contextlib.suppress(OSError):  # its status tells
        urllib.request.urlopen(f"{address}api/v1/report").close()


def measure(trace: str, reader: str, folder: Path, most_cpu_s: float = 600) -> Cost | None:
    """None if the reader ran out of CPU time."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    seconds = math.ceil(most_cpu_s)
    with tempfile.TemporaryFile("w+") as messages:
        started = time.monotonic()
        process = subprocess.Popen(
            [trace, *READERS[reader]],
            cwd=folder,
            stdout=subprocess.PIPE if reader == "index" else subprocess.DEVNULL,
            stderr=messages,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
        )
        if process.stdout and (address := process.stdout.readline().decode().strip()):
            await_index(address)
            process.terminate()
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        cpu_s = usage.ru_utime + usage.ru_stime
        if process.returncode == -signal.SIGKILL and cpu_s > 0.9 * seconds:
            return None
        if process.returncode != (-signal.SIGTERM if reader == "index" else 0):
            messages.seek(0)
            raise SystemExit(f"{reader} ended with {process.returncode}:\n{messages.read()}")
    return Cost(wall_s, cpu_s, usage.ru_maxrss / 1024)


def least(costs: list[Cost]) -> Cost:
    return min(costs, key=lambda cost: cost.cpu_s)


def compare(
    options: argparse.Namespace, row: Row, reader: str, folders: list[Path]
) -> tuple[Cost, Cost | None]:
    """The least costs at both sizes. Noise only adds time, so a miss is measured again."""
    small, large = [], []
    for _ in range(options.tries):
        cost = measure(options.trace, reader, folders[0])
        if not cost:
            raise SystemExit(f"{reader} does not finish the smaller run")
        small.append(cost)
        # The other readers need merge's report.
        patience_s = 600 if reader == "merge" else HOPELESS_GROWTH * cost.cpu_s
        if not (cost := measure(options.trace, reader, folders[1], patience_s)):
            return least(small), None
        large.append(cost)
        if least(large).cpu_s <= row.most_growth * least(small).cpu_s:
            break
    return least(small), least(large)


def print_result(title: str, reader: str, small: Cost, large: Cost | None) -> bool:
    """Returns whether the reader kept its limits."""
    cells = [f"{small.cpu_s:.2f}", "stopped", f"over {HOPELESS_GROWTH}", "", ""]
    is_met = False
    if large:
        growth = large.cpu_s / small.cpu_s
        cells[1:] = [f"{large.cpu_s:.2f}", f"{growth:.1f}", f"{large.wall_s / small.wall_s:.1f}"]
        cells.append(f"{large.peak_mib:.0f}")
        is_met = growth <= ROWS[title].most_growth
        is_met &= reader != "memory" or large.peak_mib <= MEMORY_MIB
    name = f"analyze --memory {MEMORY_MIB}M" if reader == "memory" else reader
    verdict = f"{ROWS[title].most_growth}: {'met' if is_met else 'missed'}"
    print("|", " | ".join([title, name, *cells, verdict]), "|", flush=True)
    return is_met


def run_row(name: str, scratch: Path, options: argparse.Namespace) -> int:
    """Returns how many readers missed."""
    row = ROWS[name]
    readers = [reader for reader in row.readers if reader in options.readers]
    if not readers:
        return 0
    runs = {scratch / "small": row.small, scratch / "large": row.large}
    for folder, contents in runs.items():
        generate(options.trace, folder, contents)
        if readers != ["status"]:
            measure(options.trace, "merge", folder)
            check_report(options.trace, folder, contents)
    missed = 0
    for reader in readers:
        costs = compare(options, row, reader, list(runs))
        missed += not print_result(name, reader, *costs)
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--readers", nargs="+", choices=READERS, default=READERS)
    parser.add_argument("--tries", type=int, default=2, help="for a reader that is over the limit")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the runs there")
    options = parser.parse_args()
    if not (trace := shutil.which(options.trace)):
        parser.error(f"there is no command {options.trace}")
    options.trace = os.path.abspath(trace)

    print("| Row | Reader | CPU time (s) | Of the larger run | Growth | In wall time ", end="")
    print(f"| Peak (MiB) | Limit |\n{'|---' * 8}|")
    missed = 0
    for name in options.rows:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = options.keep / name if options.keep else Path(temporary)
            shutil.rmtree(scratch / "small", ignore_errors=True)
            shutil.rmtree(scratch / "large", ignore_errors=True)
            scratch.mkdir(parents=True, exist_ok=True)
            missed += run_row(name, scratch, options)
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
