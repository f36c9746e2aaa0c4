#!/usr/bin/env python3
"""For each pattern of MPI calls: the time that tracing adds to a call, the bytes that a call takes,
and what it costs to turn the log into a report with its messages matched."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PATTERNS = ["blocking", "waitall", "wildcard", "allreduce", "iprobe", "comm_rank"]
ENVIRONMENT = {**os.environ, "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}


def timed(*command: object) -> tuple[float, float]:
    """Nanoseconds for a call, and for two clock reads."""
    output = subprocess.check_output([str(word) for word in command], env=ENVIRONMENT)
    call, clock = output.split()
    return float(call), float(clock)


def merge_cost(trace: str, name: Path) -> tuple[float, float]:
    """CPU seconds and peak MiB."""
    _, status, usage = os.wait4(os.posix_spawn(trace, [trace, "merge", name], os.environ), 0)
    if status:
        raise SystemExit("trace merge failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(trace: str, program: Path, pattern: str, calls: int) -> str:
    name = program.with_name(pattern)
    logs, report = name.with_suffix(".ranks"), name.with_suffix(".sqlite")
    bare, clock = timed(program, pattern, calls)
    traced, _ = timed(trace, "-t", "mpi", "--no-merge", "-o", name, program, pattern, calls)
    log_bytes = sum(path.stat().st_size for path in logs.iterdir() if path.is_file())
    seconds, mebibytes = merge_cost(trace, name)
    report_bytes = report.stat().st_size
    report.unlink()
    shutil.rmtree(logs)
    figures = [bare, traced - bare, (traced - bare) / clock, log_bytes / calls]
    figures += [report_bytes / calls, seconds * 1e9 / calls, mebibytes]
    return f"{pattern:10}" + "".join(f"{figure:12.1f}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", help="the installed trace command")
    parser.add_argument("patterns", nargs="*", default=PATTERNS)
    parser.add_argument("--calls", type=int, default=1_200_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "calls"
        source = Path(__file__).with_name("mpi") / "calls.c"
        subprocess.run(["mpicc.openmpi", "-O2", "-o", program, source], check=True)
        heads = ["bare ns", "added ns", "/ 2 rdtsc", "log B", "report B", "merge ns", "merge MiB"]
        print(f"{'per call':10}" + "".join(f"{head:>12}" for head in heads))
        for pattern in arguments.patterns:
            print(measure(arguments.trace, program, pattern, arguments.calls), flush=True)


if __name__ == "__main__":
    main()
