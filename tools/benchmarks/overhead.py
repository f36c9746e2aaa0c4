#!/usr/bin/env python3
"""What tracing costs on the CPU: bare, `trace` with its default options, EZTrace, uftrace and nsys.

The cost of an event is measured with a rank bound to every core, so it includes what a tool's own
processes take from the ranks. In each round the tools take turns in random order. Each figure is
the mean of the rounds, a ratio their geometric mean, with Student's 95% interval.
"""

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
from pathlib import Path
from typing import NamedTuple

from paired import Interval, mean_interval, ratio_interval, shuffled

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tools/benchmarks/overhead"
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread"]
IN_OWN_FOLDER = ["sh", "-c", 'mkdir "$$" && cd "$$" && exec "$@"', "sh"]
LOGS_ONLY = "trace --no-merge"
OPEN_PEERS = ["EZTrace", "uftrace"]
TOOLS = ["trace", LOGS_ONLY, *OPEN_PEERS, "nsys"]
# The cases, each of which is a program.
ON_EVERY_CORE = ["calls", "rank_ranges"]
ALONE = ["ranges", "empty"]


class Run(NamedTuple):
    event_ns: float  # the mean of the ranks'
    wall_ms: float
    cpu_ns: float  # of all processes; this and the next are for one event
    bytes: float


Runs = dict[tuple[str, str], list[Run]]


def header_flags() -> list[str]:
    cuda = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    headers = [cuda / "include", *ROOT.glob("build-deps/cuda/targets/*/include"), ROOT]
    return [*(f"-I{path}" for path in headers), "-ldl"]


def build(folder: Path) -> None:
    for compiler, source, name, *extra in (
        ("mpicc.openmpi", "calls", "calls"),
        ("mpicc.openmpi", "rank_ranges", "rank_ranges"),
        ("mpicc.openmpi", "rank_ranges", "rank_ranges-pg", "-pg"),
        ("cc", "ranges", "ranges"),
        ("cc", "ranges", "ranges-pg", "-pg"),
        ("cc", "counter", "counter"),
    ):
        command = [compiler, "-o", str(folder / name), str(SOURCES / f"{source}.c")]
        subprocess.run([*command, "-O2", *header_flags(), *extra], check=True)
    (folder / "empty").symlink_to(shutil.which("true") or "true")


def tools_for(case: str, options: argparse.Namespace) -> dict[str, list[str]]:
    """Each tool's words before the program; those that are not installed are left out."""
    sources = {"calls": "mpi", "empty": "mpi,nvtx"}.get(case, "nvtx")
    nsys = [options.nsys, "profile", "--sample=none", "--cpuctxsw=none", "-t", sources, "-o", "out"]
    tools = {
        "bare": ["env"],
        "trace": [options.trace, "-o", "out"],
        LOGS_ONLY: [options.trace, "--no-merge", "-o", "out"],
        "uftrace": ["uftrace", "record", "--no-event", "--force"],
        "nsys": [*nsys, "--export=sqlite"],
    }
    if sources == "nvtx":
        tools["uftrace"].append("--no-libcall")
    if case == "calls":
        tools["EZTrace"] = ["eztrace", "-t", "openmpi"]
    wanted = (name for name in tools if name not in options.without)
    return {name: tools[name] for name in wanted if shutil.which(tools[name][0])}


def check_report(path: Path, events: int) -> None:
    """A tracer that loses events has not done the work that is timed."""
    with contextlib.closing(sqlite3.connect(path)) as report:
        (kept,) = report.execute("SELECT count(end) FROM events").fetchone()
    if kept < events:
        raise SystemExit(f"the report has {kept} of {events} events")


def output_bytes(folder: Path) -> int:
    """Of the reports that a user queries, or of whatever the tool writes instead."""
    files = [*folder.rglob("out.sqlite")] or [path for path in folder.rglob("*") if path.is_file()]
    return sum(path.stat().st_size for path in files)


def measure(command: list[str], parent: Path, events: int, is_checked: bool = False) -> Run:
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
        if is_checked:
            check_report(Path(name) / "out.sqlite", events)
        return Run(
            statistics.mean(map(float, re.findall(r"ns per event: ([\d.]+)", text) or [0])),
            wall_s * 1000,
            (usage.ru_utime + usage.ru_stime) * 1e9 / events,
            output_bytes(Path(name)) / events,
        )


def run_case(case: str, tool: str, folder: Path, options: argparse.Namespace) -> Run:
    words = tools_for(case, options)[tool]
    program = f"{case}-pg" if tool == "uftrace" and case.endswith("ranges") else case
    ranks = 1
    if case in ON_EVERY_CORE:
        ranks = options.ranks
        apart = [] if words[0] == options.trace or tool == "EZTrace" else IN_OWN_FOLDER
        words = [*MPIRUN, "-n", str(ranks), *apart, *words]
    command = [*words, str(folder / program), str(options.events), options.clock]
    return measure(command, folder, ranks * options.events, tool == "trace" and case != "empty")


def take_turns(folder: Path, options: argparse.Namespace) -> Runs:
    runs: Runs = defaultdict(list)
    counter = [str(folder / "counter"), str(options.events), options.clock]
    for _ in range(options.rounds):
        runs["counter", "bare"].append(measure(counter, folder, options.events))
        for case in options.cases:
            for tool in shuffled(tools_for(case, options)):
                runs[case, tool].append(run_case(case, tool, folder, options))
    return runs


def figures(runs: Runs, case: str, tool: str, what: str) -> list[float]:
    """One for each round. Those for an event are less the bare run's."""
    values = [float(getattr(run, what)) for run in runs[case, tool]]
    if tool == "bare" or what == "wall_ms":
        return values
    return [value - bare for value, bare in zip(values, figures(runs, case, "bare", what))]


def print_figures(runs: Runs, events: int) -> None:
    def cell(case: str, tool: str, what: str) -> str:
        # nsys works in a daemon, which is no child of ours.
        is_unseen = (tool, what) in (("nsys", "cpu_ns"), ("bare", "cpu_ns"), ("bare", "bytes"))
        if is_unseen or not runs[case, tool]:
            return ""
        interval = mean_interval(figures(runs, case, tool, what))
        return f"{interval.mean:.1f}" if what == "bytes" else interval.text(".0f")

    tools = ["bare", *TOOLS]
    print("| |", " | ".join(tools), "|\n|---" + "|---" * len(tools) + "|")
    for title, case, what in (
        ("MPI call: bare, and added (ns)", "calls", "event_ns"),
        ("NVTX range: bare, and added (ns)", "rank_ranges", "event_ns"),
        ("CPU time added in all processes, per call (ns)", "calls", "cpu_ns"),
        ("CPU time added in all processes, per range (ns)", "rank_ranges", "cpu_ns"),
        (f"Launch to finished output, {events:,} calls a rank (ms)", "calls", "wall_ms"),
        (f"Launch to finished output, {events:,} ranges in one process (ms)", "ranges", "wall_ms"),
        ("Empty program (ms)", "empty", "wall_ms"),
        ("Bytes per call", "calls", "bytes"),
        ("Bytes per range", "rank_ranges", "bytes"),
    ):
        print(f"| {title} |", " | ".join(cell(case, tool, what) for tool in tools), "|")
    floor = mean_interval(figures(runs, "counter", "bare", "event_ns"))
    print(f"\nTwo reads of the cycle counter take {floor.text('.0f')} ns.")
    print("uftrace has no NVTX: it records a function's entry and exit in place of a range.")


def print_targets(runs: Runs) -> None:
    def ratio(case: str, what: str, peer: str) -> Interval:
        pairs = zip(figures(runs, case, "trace", what), figures(runs, case, peer, what))
        return ratio_interval(ours / theirs for ours, theirs in pairs)

    def print_row(title: str, value: Interval, most: float) -> None:
        print(f"| {title} | {value.text()} | {most:.3g} | {value.verdict(most)} |")

    print("\n| | Measured | Target | |\n|---|---|---|---|")
    peers = [ratio("calls", "event_ns", peer) for peer in OPEN_PEERS if runs["calls", peer]]
    if peers:
        best = max(peers, key=lambda interval: interval.mean)
        print_row("Added to an MPI call, over the best open peer's", best, 1 / 3)
    for title, case, most in (
        ("Empty program, over nsys's", "empty", 1 / 20),
        ("Launch to a report of ranges, over nsys's", "ranges", 1 / 15),
    ):
        if runs[case, "nsys"]:
            print_row(title, ratio(case, "wall_ms", "nsys"), most)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--events", type=int, default=1_000_000, help="of each process")
    parser.add_argument("--ranks", type=int, default=len(os.sched_getaffinity(0)))
    cases = ON_EVERY_CORE + ALONE
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--without", nargs="+", choices=TOOLS[1:], default=[], metavar="TOOL")
    parser.add_argument(
        "--clock",
        choices=["wall", "cpu"],
        default="wall",
        help="for an event's time; the thread's CPU time suits a busy machine, but omits stalls "
        "and the tools' own processes",
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        build(Path(name))
        runs = take_turns(Path(name), options)
    print_figures(runs, options.events)
    print_targets(runs)


if __name__ == "__main__":
    main()
