#!/usr/bin/env python3
"""Many wildcard receives are outstanding at once, and waited for out of order. The CPU time inside
the program, traced over untraced, must not grow with their number. Fails above --most."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "tests" / "workloads" / "mpi" / "outstanding.c"
CASES = [("reverse", "same"), ("shuffled", "same"), ("reverse", "tags"), ("halves", "tags")]
ENVIRONMENT = {**os.environ, "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}


def seconds(*command: object) -> float:
    words = [str(word) for word in command]
    return float(subprocess.check_output(words, env=ENVIRONMENT, stderr=subprocess.DEVNULL))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--receives", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=5, help="the quickest counts")
    parser.add_argument("--most", type=float, default=3)
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "outstanding"
        subprocess.run(["mpicc.openmpi", "-O2", "-o", program, SOURCE], check=True)
        tracing = (arguments.trace, "-t", "mpi", "--no-merge", "-f", "-o", Path(folder) / "run")
        print(f"{'order':10}{'tags':10}{'bare ms':>10}{'traced ms':>10}{'ratio':>10}")
        for order, tags in CASES:
            job = (program, arguments.receives, order, tags)
            turns = [(seconds(*job), seconds(*tracing, *job)) for _ in range(arguments.rounds)]
            bare, traced = (min(column) * 1000 for column in zip(*turns))
            ratios.append(traced / bare)
            print(f"{order:10}{tags:10}{bare:10.1f}{traced:10.1f}{ratios[-1]:10.2f}", flush=True)
    if max(ratios) > arguments.most:
        raise SystemExit(f"a ratio is above {arguments.most:g}")


if __name__ == "__main__":
    main()
