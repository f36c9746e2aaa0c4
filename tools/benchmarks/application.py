#!/usr/bin/env python3
"""How much tracing slows LAMMPS down: with the default options, and with samples at 1 kHz.

The job is the Lennard-Jones melt, with a rank bound to every core, so whatever the recorders and
samplers use is taken from a rank. A machine's speed drifts by more than that within seconds. So a
round starts one job of each kind, and they take short turns in random order, while the others are
stopped. A slow-down is the geometric mean of the rounds' ratios to the bare job, with Student's 95%
interval. It leaves out the first steps, during which the tracer reads the libraries' symbols.
"""

import argparse
import contextlib
import itertools
import math
import os
import re
import shutil
import signal
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from job_processes import environment_in, processes_in, send
from paired import Interval, ratio_interval, shuffled

BARE = "bare"
FLAGS: dict[str, list[str]] = {
    "default options": [],
    "samples at 1 kHz": ["--sample", "process-tree"],
}
TARGET_PERCENT = {"default options": 2, "samples at 1 kHz": 4}
FEWEST_ROUNDS = 3
# Not timed. A stop wakes every thread that sleeps, and the sampler then reads their stacks again.
SETTLING_S = 0.2
ATOMS_A_CELL = 4
REBUILD_STEPS = 20  # between two lists of neighbours, in that input
MELT = Path(__file__).resolve().parents[2] / "tests/workloads/applications/in.melt"
OUTPUT = "thermo_style custom step temp etotal press\nthermo_modify flush yes\n"


def box_side(options: argparse.Namespace) -> int:
    return int(round((options.ranks * options.atoms / ATOMS_A_CELL) ** (1 / 3)))


class Job:
    """A LAMMPS that reads its script from us, and is stopped between its turns."""

    def __init__(self, process: "subprocess.Popen[str]", folder: Path) -> None:
        self.process = process
        self.folder = folder
        self.pids: dict[int, str] = {}
        self.step_s = 0.0  # while it warmed up
        self.loops_s: list[float] = []  # by LAMMPS's own clock
        self.tracer_cpu_s = 0.0  # of all of the tracer's processes, during those loops
        self.physics = ""

    def read_tracer_cpu_s(self) -> float:
        """By the clocks that clock_getcpuclockid(3) names."""
        ours = (pid for pid, name in self.pids.items() if name.startswith("trace"))
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in ours)

    def run(self, script: str) -> float:
        """Feeds LAMMPS a script that ends with a run, and gives that run's time."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f'{script}\nprint "ready"\n')
        self.process.stdin.flush()
        lines = itertools.takewhile(lambda line: line.strip() != "ready", self.process.stdout)
        output = "".join(lines)
        found = re.search(r"(.*)\nLoop time of ([\d.]+)", output)
        if not found:
            raise SystemExit(f"LAMMPS did not finish its run:\n{output}")
        self.physics = found[1]
        return float(found[2])

    def take_turn(self, settling_steps: int, steps: int) -> None:
        send(self.pids, signal.SIGCONT)
        self.run(f"run {settling_steps} post no")
        before_s = self.read_tracer_cpu_s()
        self.loops_s.append(self.run(f"run {steps} post no"))
        self.tracer_cpu_s += self.read_tracer_cpu_s() - before_s
        send(self.pids, signal.SIGSTOP)

    def let_end(self) -> None:
        assert self.process.stdin
        send(self.pids, signal.SIGCONT)
        self.process.stdin.close()


def check_report(path: Path, ranks: int) -> None:
    """A tracer that loses data, or may not sample, has not done the work that is timed."""
    with contextlib.closing(sqlite3.connect(path)) as report:
        query = """SELECT code, sum(lost) FROM diagnostics WHERE severity = 'error' OR lost > 0
                   GROUP BY code"""
        for code, lost in report.execute(query):
            print(f"{code}: {lost} lost")
        for view, column in ("messages", "src_rank"), ("samples", "rank"):
            (seen,) = report.execute(f"SELECT count(DISTINCT {column}) FROM {view}").fetchone()
            if seen != ranks:
                raise SystemExit(f"{seen} of {ranks} ranks have {view}; see `trace doctor`")


@contextlib.contextmanager
def started_job(options: argparse.Namespace, tracing: list[str]) -> Iterator[Job]:
    launch = [options.mpirun, "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread"]
    command = [*tracing, *launch, "-n", str(options.ranks), options.lmp, "-log", "none", "-nocite"]
    with tempfile.TemporaryDirectory() as name:
        with subprocess.Popen(
            command,
            cwd=name,
            env={**environment_in(Path(name)), "OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            job = Job(process, Path(name))
            try:
                set_up = f"variable cells equal {box_side(options)}\n{MELT.read_text()}{OUTPUT}"
                job.step_s = job.run(f"{set_up}run {options.warm_up} post no") / options.warm_up
                job.pids = processes_in(job.folder)
                send(job.pids, signal.SIGSTOP)
                yield job
            finally:
                send(job.pids, signal.SIGCONT)
            assert process.stdout
            rest = process.stdout.read()
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{rest}")
        if tracing:
            check_report(job.folder / "out.sqlite", options.ranks)


def run_round(options: argparse.Namespace, kinds: dict[str, list[str]]) -> dict[str, Job]:
    with contextlib.ExitStack() as stack:
        jobs = {
            name: stack.enter_context(started_job(options, kinds[name])) for name in shuffled(kinds)
        }
        settling_steps, steps = (
            REBUILD_STEPS * math.ceil(seconds / jobs[BARE].step_s / REBUILD_STEPS)
            for seconds in (SETTLING_S, options.turn)
        )
        for _ in range(options.turns):
            for job in shuffled(jobs.values()):
                job.take_turn(settling_steps, steps)
        if len({job.physics for job in jobs.values()}) != 1:
            raise SystemExit("the jobs differ in their physics")
        for job in jobs.values():
            job.let_end()
    return jobs


def run_rounds(options: argparse.Namespace, kinds: dict[str, list[str]]) -> list[dict[str, Job]]:
    """Whole rounds, for as long as another fits into the time."""
    rounds: list[dict[str, Job]] = []
    deadline = time.monotonic() + options.seconds
    longest_s = 0.0
    while len(rounds) < FEWEST_ROUNDS or time.monotonic() + longest_s < deadline:
        started = time.monotonic()
        rounds.append(run_round(options, kinds))
        longest_s = max(longest_s, time.monotonic() - started)
        loops = ", ".join(f"{name} {sum(rounds[-1][name].loops_s):.3f} s" for name in kinds)
        print(f"round {len(rounds)}: {loops}", flush=True)
    return rounds


def slow_down(rounds: list[dict[str, Job]], name: str) -> Interval:
    """In percent."""
    ratios = (
        statistics.geometric_mean(jobs[name].loops_s)
        / statistics.geometric_mean(jobs[BARE].loops_s)
        for jobs in rounds
    )
    low, mean, high = (100 * (ratio - 1) for ratio in ratio_interval(ratios))
    return Interval(low, mean, high)


def tracer_share(rounds: list[dict[str, Job]], name: str, ranks: int) -> float:
    shares = (jobs[name].tracer_cpu_s / sum(jobs[name].loops_s) for jobs in rounds)
    return statistics.median(shares) / ranks


def print_table(rounds: list[dict[str, Job]], options: argparse.Namespace) -> None:
    step_ms = statistics.median(jobs[BARE].step_s for jobs in rounds) * 1e3
    print(
        f"\n{len(rounds)} rounds of {options.turns} turns of {options.turn} s, on"
        f" {options.ranks} ranks with {ATOMS_A_CELL * box_side(options) ** 3:,} atoms. A bare step"
        f" takes {step_ms:.2f} ms.\n\n"
        "| | Slow-down (%) | Target | Tracer's processes, of the ranks' CPU |\n|---|---|---|---|"
    )
    for name, target in TARGET_PERCENT.items():
        percent = slow_down(rounds, name)
        print(
            f"| {name} | {percent.text('+.1f')} | {target}: {percent.verdict(target)} |"
            f" {tracer_share(rounds, name, options.ranks):.2%} |"
        )


def print_timer_cost() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "timer"
        source = Path(__file__).with_suffix("") / "timer.c"
        subprocess.run(["cc", "-O2", "-o", program, source], check=True)
        cost_us = float(subprocess.check_output(program))
    print(
        f"The kernel's timer alone takes {cost_us:.1f} us a sample: {cost_us / 10:.2f}% at 1 kHz."
    )


def installed(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise argparse.ArgumentTypeError(f"{program} is not installed")
    return os.path.abspath(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", type=installed, default="trace", help="the command to measure")
    parser.add_argument("--lmp", type=installed, default="lmp")
    parser.add_argument("--mpirun", type=installed, default="mpirun.openmpi", help="Open MPI's")
    parser.add_argument("--ranks", type=int, default=len(os.sched_getaffinity(0)), help="2 or more")
    parser.add_argument("--atoms", type=int, default=2000, help="for each rank, roughly")
    parser.add_argument("--warm-up", type=int, default=600, help="steps before the timed ones")
    parser.add_argument("--turn", type=float, default=0.4, help="its seconds, roughly")
    parser.add_argument("--turns", type=int, default=8, help="of each job in a round")
    parser.add_argument("--seconds", type=float, default=180, help="for all rounds together")
    options = parser.parse_args()
    traced = {name: [options.trace, *flags, "-o", "out"] for name, flags in FLAGS.items()}
    print_timer_cost()
    print_table(run_rounds(options, {BARE: [], **traced}), options)


if __name__ == "__main__":
    main()
