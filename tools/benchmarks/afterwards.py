#!/usr/bin/env python3
"""The CPU time that `trace` takes after an MPI program, in all its processes: to make each rank's
file, to merge the files and to match the messages. It is what a run takes beyond the same run under
--no-merge. A run without calls gives the fixed part, which is left out of the time for a call.
The floor is what `dd` takes, in the same round, to write as many bytes as those files have."""

from __future__ import annotations

import argparse
import contextlib
import resource
import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from paired import mean_interval, shuffled

MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
CALLS_A_MESSAGE = {"blocking": 2, "waitall": 3}
BATCH_CALLS = 1200  # as in mpi/calls.c
MOST_NS = 250
WRITE = ["dd", "if=/dev/zero", "of=zeros", "bs=256K", "iflag=count_bytes"]


class Cpu(NamedTuple):
    all_s: float
    user_s: float

    def less(self, other: Cpu) -> Cpu:
        return Cpu(self.all_s - other.all_s, self.user_s - other.user_s)


def children_cpu() -> Cpu:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cpu(usage.ru_utime + usage.ru_stime, usage.ru_utime)


def check_report(path: Path, messages: int) -> None:
    """A report that lacks messages has not taken the work that is timed."""
    query = "SELECT count(*) FROM _mpi_messages WHERE send_event AND recv_event"
    with contextlib.closing(sqlite3.connect(path)) as report:
        (matched,) = report.execute(query).fetchone()
    if matched != messages:
        raise SystemExit(f"the report has {matched} of {messages} messages")


def cpu_of(command: list[str], folder: str) -> Cpu:
    before = children_cpu()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return children_cpu().less(before)


def afterwards(trace: str, program: Path, ranks: int, pattern: str, calls: int) -> tuple[Cpu, Cpu]:
    """The time, and its floor."""
    launch = [*MPIRUN, "-n", str(ranks), str(program), pattern, str(calls // ranks)]
    cpu = {}
    for merges in shuffled([False, True]):
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            command = [trace, "-t", "mpi", "-o", "out", *([] if merges else ["--no-merge"])]
            cpu[merges] = cpu_of([*command, *launch], folder)
            if merges:
                check_report(Path(folder) / "out.sqlite", calls // CALLS_A_MESSAGE[pattern])
                size = sum(path.stat().st_size for path in Path(folder).rglob("*.sqlite"))
                floor = cpu_of([*WRITE, f"count={size}"], folder)
    return cpu[True].less(cpu[False]), floor


def print_row(title: str, rounds: list[Cpu], scale: float, most: float | None = None) -> None:
    whole = mean_interval([cpu.all_s * scale for cpu in rounds])
    user = mean_interval([cpu.user_s * scale for cpu in rounds])
    verdict = f"{most}: {whole.verdict(most)}" if most else ""
    print(f"| {title} | {whole.text('.0f')} | {user.text('.0f')} | {verdict} |", flush=True)


def measure(program: Path, ranks: int, options: argparse.Namespace) -> None:
    calls = options.batches * BATCH_CALLS * ranks
    fixed = []
    of_calls = defaultdict(list)
    floors = defaultdict(list)
    for _ in range(options.rounds):
        fixed.append(afterwards(options.trace, program, ranks, "blocking", 0)[0])
        for pattern in shuffled(options.patterns):
            whole, floor = afterwards(options.trace, program, ranks, pattern, calls)
            of_calls[pattern].append(whole.less(fixed[-1]))
            floors[pattern].append(floor)
    print_row(f"{ranks} | The fixed part (ms)", fixed, 1e3)
    for pattern in options.patterns:
        print_row(f"{ranks} | A call, {pattern} (ns)", of_calls[pattern], 1e9 / calls, MOST_NS)
        print_row(f"{ranks} | &emsp;its floor", floors[pattern], 1e9 / calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--patterns", nargs="+", choices=CALLS_A_MESSAGE, default=[*CALLS_A_MESSAGE]
    )
    parser.add_argument("--batches", type=int, default=2000, help="of 1,200 calls, in each rank")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "calls"
        source = Path(__file__).with_name("mpi") / "calls.c"
        subprocess.run(["mpicc.openmpi", "-O2", "-o", program, source], check=True)
        print("| Ranks | | CPU time (95% interval) | Outside the kernel | Target |")
        print("|---|---|---|---|---|")
        for ranks in options.ranks:
            measure(program, ranks, options)


if __name__ == "__main__":
    main()
