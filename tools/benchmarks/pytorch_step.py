#!/usr/bin/env python3
"""The time of a PyTorch step that is bound by its launches: bare, under `trace` and nsys with their
default options, and under a CUPTI client that asks for what `trace` does and discards it.

A round starts several processes of each tool, since one may be lucky in its memory. They take turns
in random order, so that they meet the same machine. A process counts with its median turn."""

import argparse
import contextlib
import os
import select
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from discarding import DISCARDING, build_discarding
from job_processes import environment_in, processes_in, send
from paired import mean_interval, share_interval, shuffled

STEP = Path(__file__).resolve().parent / "pytorch" / "step.py"
STEPS_A_TURN = 50
TARGET = 0.5
# Each of the model's 16 layers has a product in the forward pass, and one in the backward pass.
LEAST_KERNELS_A_STEP = 32


class Trainer:
    def __init__(self, wrapper: list[str], python: str, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.times_ns: list[int] = []
        for pipe in "orders", "answers":
            os.mkfifo(folder / pipe)
        # Opened both ways, a pipe does not wait for the step to open it.
        self.orders = os.open(folder / "orders", os.O_RDWR)
        self.answers = os.open(folder / "answers", os.O_RDWR)
        with open(folder / "output", "w") as output:
            command = [*wrapper, python, str(STEP), "orders", "answers"]
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment_in(folder),
                stdout=output,
                stderr=output,
            )

    def order(self) -> None:
        os.write(self.orders, f"{STEPS_A_TURN}\n".encode())

    def await_answer(self) -> int:
        while not select.select([self.answers], [], [], 1)[0]:
            if self.process.poll() is not None:
                raise SystemExit(f"{self.process.args!r}:\n{(self.folder / 'output').read_text()}")
        return int(os.read(self.answers, 100))

    def kill(self) -> None:
        while pids := processes_in(self.folder):
            send(pids, signal.SIGKILL)


def check_report(path: Path, steps: int) -> None:
    """A tracer that loses kernels has not done the work that is timed."""
    with contextlib.closing(sqlite3.connect(path)) as report:
        (kept,) = report.execute("SELECT count(*) FROM kernels").fetchone()
        (launched,) = report.execute("SELECT count(*) FROM cuda_launches").fetchone()
    if not kept == launched >= LEAST_KERNELS_A_STEP * steps:
        raise SystemExit(f"{path} has {kept} kernels, of {launched} launches in {steps} steps")


def run_round(tools: dict[str, list[str]], options: argparse.Namespace) -> dict[str, list[float]]:
    """Gives each process's microseconds a step."""
    with tempfile.TemporaryDirectory() as name:
        trainers = {
            tool: [
                Trainer(wrapper, options.python, Path(name, f"{number}-{copy}"))
                for copy in range(options.processes)
            ]
            for number, (tool, wrapper) in enumerate(tools.items())
        }
        everyone = [each for group in trainers.values() for each in group]
        for each in everyone:
            each.order()
        for each in everyone:
            each.await_answer()
        for _ in range(options.turns):
            for peers in zip(*trainers.values()):
                for each in shuffled(peers):
                    each.order()
                    each.times_ns.append(each.await_answer())
        # Its report is not needed, and several nsys that end together may spin for ever.
        for each in trainers.get("nsys", []):
            each.kill()
        for each in everyone:
            os.close(each.orders)
        for each in everyone:
            each.process.wait()
            os.close(each.answers)
        for each in trainers["trace"]:
            check_report(each.folder / "report1.sqlite", STEPS_A_TURN * options.turns)
    return {
        tool: [statistics.median(each.times_ns) / 1000 for each in group]
        for tool, group in trainers.items()
    }


def print_table(times: dict[str, list[float]]) -> None:
    added = {
        tool: [own - bare for own, bare in zip(times[tool], times["bare"])]
        for tool in times
        if tool != "bare"
    }
    print(f"\nA bare step takes {mean_interval(times['bare']).text('.0f')} us.\n")
    print("| Tool | Added (us) | Relative to nsys |\n|---|---|---|")
    for tool, values in added.items():
        share = share_interval(values, added["nsys"]).text(".2f") if "nsys" in added else ""
        print(f"| {tool} | {mean_interval(values).text('.0f')} | {share} |")
    if "nsys" in added:
        verdict = share_interval(added["trace"], added["nsys"]).verdict(TARGET)
        print(f"\nThe target of {TARGET} is {verdict}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--processes", type=int, default=4, help="of each tool in a round")
    parser.add_argument("--turns", type=int, default=7, help="of each process")
    parser.add_argument("--also", action="append", default=[], help="add trace with these options")
    options = parser.parse_args()

    trace = str(Path(shutil.which(options.trace) or options.trace).resolve())
    with tempfile.TemporaryDirectory() as folder:
        settings = ["DISCARD=transfers,callbacks,allocations", "DISCARD_BUFFER_KB=256"]
        tools: dict[str, list[str]] = {
            "bare": [],
            DISCARDING: build_discarding(Path(folder)) + settings,
            "trace": [trace],
        }
        tools |= {words: [trace, *words.split()] for words in options.also}
        if shutil.which(options.nsys):
            tools["nsys"] = [options.nsys, "profile"]
        times: dict[str, list[float]] = {tool: [] for tool in tools}
        for number in range(1, options.rounds + 1):
            for tool, values in run_round(tools, options).items():
                times[tool] += values
                print(f"round {number}: {tool}:", *(round(us) for us in values), flush=True)
    print_table(times)


if __name__ == "__main__":
    main()
