#!/usr/bin/env python3
"""The time of a PyTorch step that is bound by its launches: bare, and under `trace` and nsys with
their default options. Each tool has several processes, since one may be lucky in its memory. All
stay alive and take turns, so that they meet the same machine."""

import argparse
import contextlib
import os
import select
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

STEP = Path(__file__).resolve().parent / "pytorch" / "step.py"
STEPS_A_TURN = 50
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
            self.process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)

    def order(self) -> None:
        os.write(self.orders, f"{STEPS_A_TURN}\n".encode())

    def await_answer(self) -> int:
        while not select.select([self.answers], [], [], 1)[0]:
            if self.process.poll() is not None:
                raise SystemExit(f"{self.process.args!r}:\n{(self.folder / 'output').read_text()}")
        return int(os.read(self.answers, 100))


def check_report(path: Path, steps: int) -> None:
    """A tracer that loses kernels has not done the work that is timed."""
    with contextlib.closing(sqlite3.connect(path)) as report:
        (kept,) = report.execute("SELECT count(*) FROM kernels").fetchone()
        (launched,) = report.execute("SELECT count(*) FROM cuda_launches").fetchone()
    if not kept == launched >= LEAST_KERNELS_A_STEP * steps:
        raise SystemExit(f"{path} has {kept} kernels, of {launched} launches in {steps} steps")


def print_table(trainers: dict[str, list[Trainer]]) -> None:
    medians = {
        tool: [statistics.median(each.times_ns) / 1000 for each in group]
        for tool, group in trainers.items()
    }
    bare = statistics.median(medians["bare"])
    peer = statistics.median(medians["nsys"]) - bare if "nsys" in medians else float("nan")
    print(f"{'':28}{'us a step':>10}{'processes':>12}{'added':>8}{'to nsys':>9}")
    for tool, times in medians.items():
        added = statistics.median(times) - bare
        spread = f"{min(times):.0f}-{max(times):.0f}"
        print(f"{tool:28}{bare + added:10.0f}{spread:>12}{added:8.0f}{added / peer:9.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--processes", type=int, default=3, help="of each tool")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--also", action="append", default=[], help="add trace with these options")
    options = parser.parse_args()

    trace = str(Path(shutil.which(options.trace) or options.trace).resolve())
    tools: dict[str, list[str]] = {"bare": [], "trace": [trace]}
    tools |= {words: [trace, *words.split()] for words in options.also}
    if shutil.which(options.nsys):
        tools["nsys"] = [options.nsys, "profile"]
    with tempfile.TemporaryDirectory() as name:
        trainers = {
            tool: [
                Trainer(wrapper, options.python, Path(name, f"{number}-{copy}"))
                for copy in range(options.processes)
            ]
            for number, (tool, wrapper) in enumerate(tools.items())
        }
        turns = [each for group in zip(*trainers.values()) for each in group]
        for each in turns:
            each.order()
        for each in turns:
            each.await_answer()
        for each in turns * options.rounds:
            each.order()
            each.times_ns.append(each.await_answer())
        print_table(trainers)
        for each in turns:
            os.close(each.orders)
        for each in turns:
            each.process.wait()
        check_report(trainers["trace"][0].folder / "report1.sqlite", STEPS_A_TURN * options.rounds)


if __name__ == "__main__":
    main()
