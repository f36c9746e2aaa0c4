#!/usr/bin/env python3
"""For each pattern of MPI calls: the time that tracing adds to a call, the bytes that a call takes,
and what it costs to turn the log into a report with its messages matched."""

from __future__ import annotations

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

PATTERNS = ["blocking", "waitall", "wildcard", "allreduce", "iprobe", "comm_rank"]
ENVIRONMENT = {**os.environ, "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}


def timed(*command: object) -> tuple[float, float]:
    """Nanoseconds for a call, and for two clock reads."""
    words = [str(word) for word in command]
    output = subprocess.check_output(words, env=ENVIRONMENT, stderr=subprocess.DEVNULL)
    call, clock = output.split()
    return float(call), float(clock)


def merge_seconds(trace: str, name: Path) -> float:
    """CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([trace, "merge", name], check=True, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(trace: str, program: Path, pattern: str, calls: int, rounds: int) -> str:
    name = program.with_name(pattern)
    logs, report = name.with_suffix(".ranks"), name.with_suffix(".sqlite")
    loop = (program, pattern, calls)
    tracing = (trace, "-t", "mpi", "--no-merge", "-f", "-o", name)
    turns = [(*timed(*loop), timed(*tracing, *loop)[0]) for _ in range(rounds)]
    bare, clock, traced = (min(turn[column] for turn in turns) for column in range(3))
    log_bytes = sum(path.stat().st_size for path in logs.iterdir() if path.is_file())
    seconds = merge_seconds(trace, name)
    report_bytes = report.stat().st_size
    report.unlink()
    shutil.rmtree(logs)
    figures = [bare, traced - bare, (traced - bare) / clock, log_bytes / calls]
    figures += [report_bytes / calls, seconds * 1e9 / calls]
    return f"{pattern:10}" + "".join(f"{figure:12.1f}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("patterns", nargs="*", default=PATTERNS)
    parser.add_argument("--calls", type=int, default=1_200_000)
    parser.add_argument("--rounds", type=int, default=5, help="the quickest counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "calls"
        source = Path(__file__).with_name("mpi") / "calls.c"
        subprocess.run(["mpicc.openmpi", "-O2", "-o", program, source], check=True)
        heads = ["bare ns", "added ns", "/ 2 rdtsc", "log B", "report B", "merge ns"]
        print(f"{'per call':10}" + "".join(f"{head:>12}" for head in heads))
        for pattern in arguments.patterns:
            row = measure(arguments.trace, program, pattern, arguments.calls, arguments.rounds)
            print(row, flush=True)


if __name__ == "__main__":
    main()
