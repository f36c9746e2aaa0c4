#!/usr/bin/env python3
"""The time that `-t osrt` adds to calls of the C library, beside nsys with the same thresholds.
The tools take turns. Each figure is a median in nanoseconds, with the least and the greatest."""

import argparse
import contextlib
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

MUTEX_TARGET_NS = 10


class Kind(NamedTuple):
    title: str
    calls: int
    counted: str = ""  # the name under which the report must have every call
    threshold_ns: int = 1000


KINDS = {
    "mutex": Kind("Lock and unlock of a free mutex", 5_000_000),
    "lone-mutex": Kind("The same, in a process of one thread", 5_000_000),
    "fwrite": Kind("`fwrite` of 8 bytes", 1_000_000, "fwrite"),
    "short-read": Kind("`read` of 1 byte, under the threshold", 500_000, "read"),
    "recorded-read": Kind("The same as an event, with a threshold of 0", 200_000, "read", 0),
}


def check_report(path: Path, kind: Kind) -> None:
    """A tracer that loses calls has not done the work that is timed."""
    query = "SELECT total(calls) FROM osrt_totals WHERE name = ?"
    with contextlib.closing(sqlite3.connect(path)) as report:
        (kept,) = report.execute(query, [kind.counted]).fetchone()
    if kept != kind.calls:
        raise SystemExit(f"the report has {kept:.0f} of {kind.calls} calls of {kind.counted}")


def call_ns(tool: str, words: list[str], program: Path, name: str, label: str) -> float:
    kind = KINDS[name]
    threshold = [f"--osrt-threshold={kind.threshold_ns}"] if words else []
    command = [*words, *threshold, str(program), str(kind.calls), name]
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        found = re.search(rf"{label}: ([\d.]+)", done.stdout)
        if done.returncode or not found:
            raise SystemExit(f"{command} failed:\n{done.stdout}{done.stderr}")
        if tool == "trace" and kind.counted:
            check_report(Path(folder) / "out.sqlite", kind)
        return float(found[1])


def take_turns(
    tools: dict[str, list[str]], program: Path, name: str, options: argparse.Namespace
) -> dict[str, list[float]]:
    """The bare times, and what each tool adds to their median."""
    times: dict[str, list[float]] = {tool: [] for tool in tools}
    label = "CPU ns per call" if options.cpu_time else "ns per event"
    for _ in range(options.rounds):
        for tool, words in tools.items():
            times[tool].append(call_ns(tool, words, program, name, label))
    bare_ns = statistics.median(times["bare"])
    return {
        tool: [value - (0 if tool == "bare" else bare_ns) for value in values]
        for tool, values in times.items()
    }


def cell(values: list[float]) -> str:
    return f"{statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def verdict(name: str, times: dict[str, list[float]]) -> str:
    limits = {"nsys": statistics.median(times["nsys"])} if "nsys" in times else {}
    if "mutex" in name:
        limits[f"{MUTEX_TARGET_NS} ns"] = MUTEX_TARGET_NS
    added_ns = statistics.median(times["trace"])
    return ", ".join(f"{'under' if added_ns <= ns else 'OVER'} {of}" for of, ns in limits.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--kind", choices=KINDS, action="append", help="default: all")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()

    osrt = ["-t", "osrt", "--sample=none", "--cpuctxsw=none", "-o", "out"]
    tools = {"bare": [], "trace": [options.trace, *osrt]}
    if shutil.which(options.nsys):
        tools["nsys"] = [options.nsys, "profile", *osrt]
    heads = ["bare", *(f"{tool} adds" for tool in tools if tool != "bare"), "trace is"]
    print("| ns |", " | ".join(heads), "|\n|---" + "|---" * len(heads) + "|")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "calls"
        source = Path(__file__).with_suffix("") / "calls.c"
        subprocess.run(["cc", "-O2", "-pthread", "-o", program, source], check=True)
        for name in options.kind or KINDS:
            times = take_turns(tools, program, name, options)
            cells = [KINDS[name].title, *map(cell, times.values()), verdict(name, times)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
