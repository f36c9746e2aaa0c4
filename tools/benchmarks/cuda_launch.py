#!/usr/bin/env python3
"""The time of a kernel launch: bare, under `trace`, under nsys, and under a CUPTI client that
discards its records. The tools take turns, so that they meet the same machine."""

import argparse
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from discarding import DISCARDING, build_discarding

SOURCE = Path(__file__).resolve().parent / "cuda" / "launches.cu"

# What else a client could ask CUPTI for: a name, then the settings of discard.c.
CHOICES = {
    "CUPTI, callbacks": ["DISCARD=transfers,callbacks"],
    "  and allocations": ["DISCARD=transfers,callbacks,allocations"],
    "  16 kB buffers": ["DISCARD=transfers,callbacks", "DISCARD_BUFFER_KB=16"],
    "  256 kB buffers": ["DISCARD=transfers,callbacks", "DISCARD_BUFFER_KB=256"],
}


class Timing(NamedTuple):
    median_ns: int
    mean_ns: int
    launches: int


def measure(wrapper: list[str], folder: Path) -> Timing:
    done = subprocess.run([*wrapper, "./launches"], cwd=folder, capture_output=True, text=True)
    found = re.search(r"median: (\d+), mean: (\d+), launches: (\d+)", done.stdout)
    if done.returncode or not found:
        raise SystemExit(f"{wrapper} failed:\n{done.stdout}{done.stderr}")
    return Timing(*map(int, found.groups()))


def check_report(path: Path, launches: int) -> None:
    """A tracer that loses kernels has not done the work that is timed."""
    report = sqlite3.connect(path)
    (kept,) = report.execute("SELECT count(*) FROM kernels WHERE start >= launch_start").fetchone()
    report.close()
    if kept != launches:
        raise SystemExit(f"{path} has {kept} of {launches} kernels")


def print_table(timings: dict[str, list[Timing]]) -> None:
    medians = {tool: [each.median_ns for each in rounds] for tool, rounds in timings.items()}
    bare, floor = (statistics.median(medians[tool]) for tool in ("bare", DISCARDING))
    print(f"{'':22}{'ns a launch':>12}{'range':>14}{'added':>8}{'to discarding':>15}{'mean':>8}")
    for tool, rounds in medians.items():
        median = statistics.median(rounds)
        spread = f"{min(rounds)}-{max(rounds)}"
        mean = statistics.median(each.mean_ns for each in timings[tool])
        print(
            f"{tool:22}{median:12.0f}{spread:>14}{median - bare:8.0f}{median / floor:15.3f}"
            f"{mean:8.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--choices", action="store_true", help="add other ways to use CUPTI")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        discard = build_discarding(folder)
        subprocess.run(
            ["nvcc", "-O2", "-arch=native", "-o", "launches", SOURCE], cwd=folder, check=True
        )
        trace = [str(Path(shutil.which(options.trace) or options.trace).resolve())]
        trace += ["-t", "cuda", "-f", "true", "-o", "timed"]
        tools: dict[str, list[str]] = {
            "bare": [],
            DISCARDING: [*discard, "DISCARD=transfers,calls"],
            "trace": trace,
            "CUPTI, kernels only": discard,
            "trace, kernels only": [*trace, "--cuda-kernels-only=true"],
        }
        if shutil.which(options.nsys):
            tools["nsys"] = [options.nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none"]
        if options.choices:
            tools |= {choice: [*discard, *settings] for choice, settings in CHOICES.items()}
        timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
        for _ in range(options.rounds):
            for tool, wrapper in tools.items():
                timings[tool].append(measure(wrapper, folder))
                if tool.startswith("trace"):
                    check_report(folder / "timed.sqlite", timings[tool][-1].launches)
    print_table(timings)


if __name__ == "__main__":
    main()
