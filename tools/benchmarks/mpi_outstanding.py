#!/usr/bin/env python3
"""Many wildcard receives are outstanding at once, and waited for out of order. The CPU time inside
the program, traced over untraced, must not grow with their number. Fails above --most."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from paired import ratio_interval, shuffled

SOURCE = Path(__file__).resolve().parents[2] / "tests" / "workloads" / "mpi" / "outstanding.c"
CASES = [("reverse", "same"), ("shuffled", "same"), ("reverse", "tags"), ("halves", "tags")]
RECEIVES = 200_000
MOST_RATIO = 3
ENVIRONMENT = {**os.environ, "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}


def seconds(*command: object) -> float:
    words = [str(word) for word in command]
    return float(subprocess.check_output(words, env=ENVIRONMENT, stderr=subprocess.DEVNULL))


def worst_ratio(folder: Path, trace: str, receives: int, rounds: int) -> float:
    """Prints a table of the cases, and gives the greatest of their geometric means."""
    program = folder / "outstanding"
    subprocess.run(["mpicc.openmpi", "-O2", "-o", program, SOURCE], check=True)
    tracing = (trace, "--no-merge", "-f", "-o", str(folder / "receives"))
    ratios: list[float] = []
    print("| Order | Tags | Bare (ms) | Traced | Ratio (95% interval) |\n" + "|---" * 5 + "|")
    for order, tags in CASES:
        turns: dict[tuple[str, ...], list[float]] = {(): [], tracing: []}
        for _ in range(rounds):
            for words in shuffled(turns):
                turns[words].append(seconds(*words, program, receives, order, tags))
        bare, traced = (statistics.median(column) * 1000 for column in turns.values())
        ratio = ratio_interval(ours / theirs for theirs, ours in zip(*turns.values()))
        ratios.append(ratio.mean)
        print(f"| {order} | {tags} | {bare:.0f} | {traced:.0f} | {ratio.text()} |", flush=True)
    return max(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--receives", type=int, default=RECEIVES)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--most", type=float, default=MOST_RATIO)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ratio = worst_ratio(Path(folder), options.trace, options.receives, options.rounds)
    if ratio > options.most:
        raise SystemExit(f"a ratio is above {options.most:g}")


if __name__ == "__main__":
    main()
