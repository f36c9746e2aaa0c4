#!/usr/bin/env python3
"""The tracer's CPU time with default options, as a share of that of LAMMPS's ranks.

Ranks spin while they wait, and their times vary by more than the tracer costs, so nothing here is a
difference between two runs of the ranks. Exits with 1 if the share is over the target.
"""

import argparse
import contextlib
import ctypes
import os
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from application import check_report, installed
from paired import mean_interval

TARGET_PERCENT = 1.5
PR_SET_CHILD_SUBREAPER = 36
HERE = Path(__file__).resolve().parent
ROOT_MAY_RUN = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
SET_UP = """import sys; from pathlib import Path; from applications.cases import Lammps
print(*Lammps(Path(sys.argv[1]), steps=int(sys.argv[2])).command, sep="\\n")"""


class Run(NamedTuple):
    ranks_s: float
    collectors_s: float  # a part of that
    others_s: float  # of every other process that the command started


def compiled(source: Path, folder: Path, *flags: str) -> Path:
    program = folder / source.stem
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", *flags, "-o", program, source], check=True)
    return program


def set_up(folder: Path, steps: int) -> list[str]:
    """Writes the input of the tests' case, and gives its command with the witness in each rank."""
    command = ["/usr/bin/python3", "-c", SET_UP, str(folder), str(steps)]
    words = subprocess.check_output(command, cwd=HERE.parents[1] / "tests", text=True).splitlines()
    witness = compiled(HERE / "cpu_share/witness.c", folder, "-shared", "-fPIC")
    return [
        *words[:3],
        "sh",
        "-c",
        f'LD_PRELOAD="$LD_PRELOAD {witness}" exec "$@"',
        "sh",
        *words[3:],
    ]


def children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str], folder: Path) -> Run:
    before_s = children_s()
    environment = {**os.environ, **ROOT_MAY_RUN}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    ranks_s = collectors_s = 0.0
    for path in folder.glob("witness-*"):
        cpu_s, looks, hits = map(float, path.read_text().split())
        ranks_s += cpu_s
        collectors_s += cpu_s * hits / looks
        path.unlink()
    return Run(ranks_s, collectors_s, children_s() - before_s - ranks_s)


def count_samples(path: Path) -> int:
    check_report(path, ranks=2)
    with contextlib.closing(sqlite3.connect(path)) as report:
        if not report.execute("SELECT 1 FROM call_paths").fetchone():
            raise SystemExit("the report has no call paths")
        return int(report.execute("SELECT count(*) FROM samples").fetchone()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", type=installed, default="trace", help="the command to measure")
    parser.add_argument("--steps", type=int, default=6000, help="of about 3 ms each")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    # So that the time of a process that outlives its parent is counted too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    rounds = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timer_s = (
            float(subprocess.check_output(compiled(HERE / "application/timer.c", folder))) / 1e6
        )
        launcher_s = min(measure(set_up(folder, 0), folder).others_s for _ in range(3))
        command = [options.trace, "-f", "--no-merge", "-o", "out", *set_up(folder, options.steps)]
        for _ in range(options.rounds):
            run = measure(command, folder)
            merge = measure([options.trace, "merge", "out"], folder)
            parts = {
                "Collectors, in the ranks": run.collectors_s,
                "The kernel's timer, in the ranks": timer_s * count_samples(folder / "out.sqlite"),
                "The tracer's processes, during the job": run.others_s - launcher_s,
                "Making the report": merge.others_s,
            }
            parts["All"] = sum(parts.values())
            rounds.append((parts, run.ranks_s))
    ranks_s = statistics.median(whole_s for _, whole_s in rounds)
    print(f"The ranks took {ranks_s:.1f} s of CPU time. Means of {options.rounds} rounds:\n")
    print("| | CPU time (ms) | Of the ranks' (%, with the 95% interval) |\n|---|---|---|")
    for part in rounds[0][0]:
        ms = statistics.mean(1e3 * parts[part] for parts, _ in rounds)
        percent = mean_interval([100 * parts[part] / whole_s for parts, whole_s in rounds])
        print(f"| {part} | {ms:.0f} | {percent.text('.2f')} |")
    print(f"\nThe target of {TARGET_PERCENT}% is {percent.verdict(TARGET_PERCENT)}.")
    sys.exit(percent.mean > TARGET_PERCENT)


if __name__ == "__main__":
    main()
