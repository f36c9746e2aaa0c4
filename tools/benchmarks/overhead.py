#!/usr/bin/env python3
"""What tracing costs on the CPU: bare, `trace`, EZTrace, uftrace and nsys. The tools take turns,
so that they meet the same machine. Each figure is a median, with the least and the greatest."""

import argparse
import contextlib
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tools/benchmarks/overhead"
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "-n", "1"]
LOGS_ONLY = "trace --no-merge"
OPEN_PEERS = ["EZTrace", "uftrace"]


@dataclass
class Run:
    event_ns: float
    wall_s: float
    cpu_s: float
    bytes: int


Runs = dict[tuple[str, str], list[Run]]


def header_flags() -> list[str]:
    cuda = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    headers = [cuda / "include", *ROOT.glob("build-deps/cuda/targets/*/include"), ROOT]
    return [*(f"-I{path}" for path in headers), "-ldl"]


def build(folder: Path) -> None:
    for compiler, source, name, *extra in (
        ("mpicc.openmpi", "calls", "mpi"),
        ("cc", "ranges", "nvtx"),
        ("cc", "ranges", "nvtx-pg", "-pg"),
        ("cc", "counter", "counter"),
    ):
        command = [compiler, "-o", str(folder / name), str(SOURCES / f"{source}.c")]
        subprocess.run([*command, "-O2", *header_flags(), *extra], check=True)
    (folder / "empty").symlink_to(shutil.which("true") or "true")


def tools_for(source: str, trace: str, nsys: str) -> dict[str, list[str]]:
    """Each tool's words before the program; those that are not installed are left out."""
    traced = "mpi,nvtx" if source == "empty" else source
    quiet_nsys = [nsys, "profile", "--sample=none", "--cpuctxsw=none", "-t", traced, "-o", "out"]
    tools = {
        "bare": ["env"],
        "trace": [trace, "-t", traced, "-o", "out"],
        LOGS_ONLY: [trace, "--no-merge", "-t", traced, "-o", "out"],
        "uftrace": ["uftrace", "record", "--no-event", "--force"],
        "nsys": [*quiet_nsys, "--export=sqlite"],
    }
    if source == "nvtx":
        tools["uftrace"].append("--no-libcall")
    if source == "mpi":
        tools["EZTrace"] = ["eztrace", "-t", "openmpi"]
    return {name: words for name, words in tools.items() if shutil.which(words[0])}


def check_report(path: Path, events: int) -> None:
    """A tracer that loses events has not done the work that is timed."""
    with contextlib.closing(sqlite3.connect(path)) as report:
        (kept,) = report.execute("SELECT count(end) FROM events").fetchone()
    if kept < events:
        raise SystemExit(f"the report has {kept} of {events} events")


def output_bytes(folder: Path) -> int:
    """Of the report that a user queries, or of whatever the tool writes instead."""
    files = [*folder.glob("out.sqlite")] or [path for path in folder.rglob("*") if path.is_file()]
    return sum(path.stat().st_size for path in files)


def measure(command: list[str], parent: Path, checked_events: int) -> Run:
    with tempfile.TemporaryDirectory(dir=parent) as name, tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=name, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - started
        process.returncode = status
        output.seek(0)
        text = output.read()
        if status:
            raise SystemExit(f"{command} failed:\n{text}")
        if checked_events:
            check_report(Path(name) / "out.sqlite", checked_events)
        found = re.search(r"ns per event: ([\d.]+)", text)
        return Run(
            float(found[1]) if found else 0,
            wall_s,
            usage.ru_utime + usage.ru_stime,
            output_bytes(Path(name)),
        )


def take_turns(folder: Path, options: argparse.Namespace) -> Runs:
    runs: Runs = defaultdict(list)
    loop = [str(options.events), options.clock]
    for _ in range(options.rounds):
        runs["counter", "bare"].append(measure([str(folder / "counter"), *loop], folder, 0))
        for source in ("mpi", "nvtx", "empty"):
            for tool, words in tools_for(source, options.trace, options.nsys).items():
                program = "nvtx-pg" if (source, tool) == ("nvtx", "uftrace") else source
                command = [*(MPIRUN if source == "mpi" else []), *words, str(folder / program)]
                checked = options.events if tool == "trace" and source != "empty" else 0
                runs[source, tool].append(measure([*command, *loop], folder, checked))
    return runs


class Figures:
    def __init__(self, runs: Runs, events: int) -> None:
        self.runs = dict(runs)
        self.events = events

    def values(self, source: str, tool: str, what: str) -> list[float]:
        bare = self.runs[source, "bare"]
        bare_ns = statistics.median(run.event_ns for run in bare)
        bare_cpu_s = statistics.median(run.cpu_s for run in bare)
        empty = self.runs.get(("empty", tool))
        return [
            {
                "added": run.event_ns - (0 if tool == "bare" else bare_ns),
                "cpu": (run.cpu_s - bare_cpu_s) * 1e9 / self.events,
                "wall": run.wall_s * 1000,
                "bytes": (run.bytes - (empty[0].bytes if empty else 0)) / self.events,
            }[what]
            for run in self.runs.get((source, tool), [])
        ]

    def median(self, source: str, tool: str, what: str) -> float:
        return statistics.median(self.values(source, tool, what) or [float("nan")])

    def cell(self, source: str, tool: str, what: str) -> str:
        values = self.values(source, tool, what)
        # nsys works in a daemon, which is no child of ours.
        unseen = tool == "nsys" and what == "cpu"
        if not values or unseen or (tool == "bare" and what in ("cpu", "bytes")):
            return ""
        middle = statistics.median(values)
        if what == "bytes":
            return f"{middle:.1f}"
        return f"{middle:.0f} ({min(values):.0f}-{max(values):.0f})"


def print_figures(figures: Figures) -> None:
    tools = ["bare", "trace", LOGS_ONLY, *OPEN_PEERS, "nsys"]
    print("| |", " | ".join(tools), "|\n|---" + "|---" * len(tools) + "|")
    for title, source, what in (
        ("MPI call: bare, and added (ns)", "mpi", "added"),
        ("NVTX range: bare, and added (ns)", "nvtx", "added"),
        ("CPU time added in all processes, per call (ns)", "mpi", "cpu"),
        ("CPU time added in all processes, per range (ns)", "nvtx", "cpu"),
        (f"Launch to finished output, {figures.events:,} calls (ms)", "mpi", "wall"),
        (f"Launch to finished output, {figures.events:,} ranges (ms)", "nvtx", "wall"),
        ("Empty program (ms)", "empty", "wall"),
        ("Bytes per call", "mpi", "bytes"),
        ("Bytes per range", "nvtx", "bytes"),
    ):
        print(f"| {title} |", " | ".join(figures.cell(source, tool, what) for tool in tools), "|")


def print_targets(figures: Figures) -> None:
    def ratio(source: str, what: str, peer: str) -> float:
        return figures.median(source, "trace", what) / figures.median(source, peer, what)

    counter_ns = figures.median("counter", "bare", "added")
    rows = []
    for name, source, size in (("MPI call", "mpi", 60), ("NVTX range", "nvtx", 28)):
        peers = [peer for peer in OPEN_PEERS if (source, peer) in figures.runs]
        best = max((ratio(source, "added", peer) for peer in peers), default=float("nan"))
        floor = figures.median(source, "trace", "added") / counter_ns
        rows += [
            (f"{name}: time added / best open peer's", best, 1 / 4),
            (f"{name}: time added / nsys's", ratio(source, "added", "nsys"), 1 / 25),
            (f"{name}: time added / two counter reads ({counter_ns:.0f} ns)", floor, 2),
            (f"{name}: launch to report / nsys's", ratio(source, "wall", "nsys"), 1 / 15),
            (f"{name}: bytes in the report", figures.median(source, "trace", "bytes"), size),
            (f"{name}: bytes in the log", figures.median(source, LOGS_ONLY, "bytes"), 5),
        ]
    rows.append(("Empty program / nsys's", ratio("empty", "wall", "nsys"), 1 / 20))
    print("\n| | Measured | Target | |\n|---|---|---|---|")
    for title, value, target in rows:
        verdict = "met" if value <= target else "missed" if value > target else "no peer"
        print(f"| {title} | {value:.3g} | {target:.3g} | {verdict} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument(
        "--clock",
        choices=["wall", "cpu"],
        default="wall",
        help="for an event's time; the thread's CPU time suits a busy machine, but omits stalls",
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        build(Path(name))
        figures = Figures(take_turns(Path(name), options), options.events)
    print_figures(figures)
    print_targets(figures)


if __name__ == "__main__":
    main()
