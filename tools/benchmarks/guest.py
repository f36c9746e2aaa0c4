#!/usr/bin/env python3
"""What a program feels of the tracer in three hard cases: thousands of quiet threads, a file system
on which each write takes a second, and very many outstanding receives. Fails if a target is missed
or an event is lost."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import mpi_outstanding
from overhead import header_flags

SOURCES = Path(__file__).with_name("guest")
MOST_ADDED_MIB = 200
MOST_SLOW_DOWN = 0.1
RANGES_A_THREAD = 10


def build(folder: Path) -> None:
    for name, *flags in (["quiet_threads"], ["paced"], ["slow_disk", "-shared", "-fPIC"]):
        command = ["cc", "-O2", "-D_GNU_SOURCE", "-pthread", "-o", name, f"{SOURCES / name}.c"]
        subprocess.run([*command, *flags, *header_flags()], cwd=folder, check=True)


def held_kib(pid: int) -> int:
    """What a process and its descendants hold, with their page tables but without /dev/shm."""
    process = Path(f"/proc/{pid}")
    text = (process / "smaps_rollup").read_text() + (process / "status").read_text()
    own = sum(map(int, re.findall(r"^(?:Pss_Anon|Pss_File|VmPTE):\s+(\d+)", text, re.MULTILINE)))
    children = [
        word for each in process.glob("task/*/children") for word in each.read_text().split()
    ]
    return own + sum(held_kib(int(child)) for child in children)


def held_mib(command: list[str]) -> float:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout
        session = job.stdout.readline().strip()
        time.sleep(1)  # for the recorder to open every ring
        files = Path(session).iterdir() if session else ()
        kib = held_kib(job.pid) + sum(file.stat().st_blocks for file in files) / 2
    if job.returncode:
        raise SystemExit(f"{command} failed")
    return kib / 1024


def lost(run: Path, made: int) -> int:
    with contextlib.closing(sqlite3.connect(run.with_suffix(".sqlite"))) as db:
        return made - int(db.execute("SELECT count(end) FROM nvtx_ranges").fetchone()[0])


def quiet_threads(folder: Path, options: argparse.Namespace) -> bool:
    trace, count = options.trace, options.threads
    program, run = [str(folder / "quiet_threads"), str(count)], folder / "threads"
    bare, traced = held_mib(program), held_mib([trace, "-o", str(run), *program])
    missing = lost(run, count * RANGES_A_THREAD)
    print(
        "| Threads | Bare (MiB) | Traced, all processes | Added | Ranges lost |\n"
        + "|---" * 5
        + "|"
    )
    print(f"| {count:,} | {bare:.0f} | {traced:.0f} | {traced - bare:.0f} | {missing} |\n")
    return traced - bare < MOST_ADDED_MIB and not missing


def seconds(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """The program's own time, and that of the whole command."""
    start = time.monotonic()
    inside = float(subprocess.check_output(command, env={**os.environ, **environment}))
    return inside, time.monotonic() - start


def slow_writes(folder: Path, options: argparse.Namespace) -> bool:
    run = folder / "slow" / "run"
    run.parent.mkdir()
    slow = {"LD_PRELOAD": str(folder / "slow_disk"), "SLOW_FOLDER": str(run.parent)}
    program = [str(folder / "paced"), str(options.ranges), str(options.seconds)]
    tracing = [options.trace, "-f", "-o", str(run)]
    rounds, missing = [], 0
    for _ in range(options.rounds):
        rounds.append((*seconds(program, slow), *seconds([*tracing, *program], slow)))
        missing += lost(run, options.ranges)
    bare, bare_whole, traced, traced_whole = (float(statistics.median(row)) for row in zip(*rounds))
    print("| | Bare (s) | Traced | Added |\n" + "|---" * 4 + "|")
    print(f"| The program | {bare:.2f} | {traced:.2f} | {traced / bare - 1:.1%} |")
    print(f"| The whole command | {bare_whole:.2f} | {traced_whole:.2f} |", end=" ")
    print(f"{traced_whole - bare_whole:.1f} s |\n\nRanges lost: {missing}\n")
    return traced / bare - 1 <= MOST_SLOW_DOWN and not missing


def outstanding_receives(folder: Path, options: argparse.Namespace) -> bool:
    ratio = mpi_outstanding.worst_ratio(folder, options.trace, options.receives, options.rounds)
    return ratio <= mpi_outstanding.MOST_RATIO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--threads", type=int, default=3000)
    parser.add_argument("--ranges", type=int, default=1_000_000, help="made on the slow disk")
    parser.add_argument("--seconds", type=float, default=2, help="over which they are made")
    parser.add_argument("--receives", type=int, default=mpi_outstanding.RECEIVES)
    parser.add_argument("--rounds", type=int, default=5, help="of the slow disk and the receives")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        build(folder)
        met = [case(folder, options) for case in (quiet_threads, slow_writes, outstanding_receives)]
    if not all(met):
        raise SystemExit("a target was missed")


if __name__ == "__main__":
    main()
