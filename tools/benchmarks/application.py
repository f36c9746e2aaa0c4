#!/usr/bin/env python3
"""How much tracing slows LAMMPS down: bare, with the default sources, and with everything on.

The job is the Lennard-Jones melt, with a rank bound to every core, so whatever the recorders and
samplers use is taken from a rank. The three take turns in changing order. A slow-down is the
geometric mean of the rounds' ratios to the bare run, with Student's 95% interval.
"""

import argparse
import contextlib
import itertools
import math
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ALL_SOURCES = "cuda,openacc,mpi,nvtx,nccl,osrt,openmp"
VARIANTS: dict[str, list[str] | None] = {
    "bare": None,
    "default sources": [],
    "everything, at 1 kHz": ["-t", ALL_SOURCES, "-s", "system-wide", "--sampling-frequency=1000"],
}
TARGET_PERCENT = {"default sources": 1, "everything, at 1 kHz": 2}
FEWEST_ROUNDS = 3
MELT = """
units lj
atom_style atomic
lattice fcc 0.8442
region box block 0 {0} 0 {1} 0 {2}
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neighbor 0.3 bin
neigh_modify every 20 delay 0 check no
fix 1 all nve
thermo_style custom step temp etotal press
thermo_modify flush yes
thermo 50
"""


class Run(NamedTuple):
    loop_s: float  # by LAMMPS's own clock
    tracer_cpu_s: float  # of all of the tracer's processes, during that loop
    command_s: float  # from the launch to the finished report
    physics: str


def box_cells(ranks: int, side: int) -> list[int]:
    """A cube of lattice cells for each rank, in a box as nearly cubic as may be."""
    divisors = [count for count in range(1, ranks + 1) if ranks % count == 0]
    grids = (grid for grid in itertools.product(divisors, repeat=3) if math.prod(grid) == ranks)
    return [count * side for count in min(grids, key=sum)]


def tracer_pids(folder: Path, trace: str) -> list[int]:
    """The job's processes that run `trace` or one of its helpers, whoever their parent is."""
    prefix = Path(trace).resolve().parents[1]
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (path / "cwd").samefile(folder):
                program = (path / "exe").readlink()
                if program.is_relative_to(prefix) and program.name.startswith("trace"):
                    found.append(int(path.name))
    return found


def cpu_s(pids: list[int]) -> float:
    """By the clocks that clock_getcpuclockid(3) names."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def run_steps(job: "subprocess.Popen[str]", script: str) -> tuple[float, str]:
    """Feeds LAMMPS a script that ends with a run. Gives its time and its last line of physics."""
    assert job.stdin and job.stdout
    job.stdin.write(f'{script}\nprint "ready"\n')
    job.stdin.flush()
    output = "".join(itertools.takewhile(lambda line: line.strip() != "ready", job.stdout))
    found = re.search(r"(.*)\nLoop time of ([\d.]+)", output)
    if not found:
        raise SystemExit(f"LAMMPS did not finish its run:\n{output}")
    return float(found[2]), found[1]


def check_report(path: Path, ranks: int, is_sampled: bool) -> None:
    """A tracer that loses data, or may not sample, has not done the work that is timed."""
    with contextlib.closing(sqlite3.connect(path)) as report:
        query = "SELECT message FROM diagnostics WHERE severity = 'error' OR lost > 0"
        for (message,) in report.execute(query):
            print(f"loss: {message}")
        for view in ["messages", "samples"][: 1 + is_sampled]:
            column = "src_rank" if view == "messages" else "rank"
            (seen,) = report.execute(f"SELECT count(DISTINCT {column}) FROM {view}").fetchone()
            if seen != ranks:
                raise SystemExit(f"{seen} of {ranks} ranks have {view}; see `trace doctor`")


def measure(options: argparse.Namespace, flags: list[str] | None) -> Run:
    launch = [options.mpirun, "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread"]
    command = [*launch, "-n", str(options.ranks), options.lmp, "-log", "none", "-nocite"]
    if flags is not None:
        command = [options.trace, *flags, "-o", "out", *command]
    setup = MELT.format(*box_cells(options.ranks, options.side))
    with tempfile.TemporaryDirectory() as name:
        started = time.monotonic()
        with subprocess.Popen(
            command,
            cwd=name,
            env={**os.environ, "OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as job:
            run_steps(job, f"{setup}run {options.warm_up} post no")
            pids = tracer_pids(Path(name), options.trace)
            before_s = cpu_s(pids)
            loop_s, physics = run_steps(job, f"run {options.steps} post no")
            tracer_cpu_s = cpu_s(pids) - before_s
            rest, _ = job.communicate()
        command_s = time.monotonic() - started
        if job.returncode:
            raise SystemExit(f"{command} failed:\n{rest}")
        if flags is not None:
            check_report(Path(name) / "out.sqlite", options.ranks, "-s" in flags)
    return Run(loop_s, tracer_cpu_s, command_s, physics)


def take_turns(options: argparse.Namespace) -> dict[str, list[Run]]:
    """Whole rounds, for as long as another fits into the time."""
    runs: dict[str, list[Run]] = {name: [] for name in VARIANTS}
    deadline = time.monotonic() + options.seconds
    measure(options, None)  # brings the libraries into memory
    longest_s = 0.0
    for done, order in enumerate(itertools.cycle(itertools.permutations(VARIANTS))):
        started = time.monotonic()
        if done >= FEWEST_ROUNDS and started + longest_s > deadline:
            break
        for name in order:
            runs[name].append(measure(options, VARIANTS[name]))
        longest_s = max(longest_s, time.monotonic() - started)
        loops = ", ".join(f"{name} {each[-1].loop_s:.3f} s" for name, each in runs.items())
        print(f"round {done + 1}: {loops}", flush=True)
    if len({run.physics for each in runs.values() for run in each}) != 1:
        raise SystemExit("the runs differ in their physics")
    return runs


def student_975(freedom: int) -> float:
    """Abramowitz and Stegun 26.7.5, at 97.5%. It is within 1% from two degrees of freedom."""
    terms = [1.959964, 2.372271, 2.822499, 2.555850, 1.589534]
    return sum(term / math.pow(freedom, power) for power, term in enumerate(terms))


def slow_down(runs: list[Run], bare: list[Run]) -> tuple[float, float, float]:
    """In percent: the interval's lower end, the estimate, and the upper end."""
    logs = [math.log(run.loop_s / base.loop_s) for run, base in zip(runs, bare)]
    margin = student_975(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    low, mean, high = (100 * math.expm1(statistics.mean(logs) + d) for d in (-margin, 0, margin))
    return low, mean, high


def print_table(runs: dict[str, list[Run]], options: argparse.Namespace) -> None:
    print(
        f"\n{len(runs['bare'])} rounds of {options.steps} steps on {options.ranks} ranks of"
        f" {4 * options.side**3} atoms. Times and shares are medians.\n\n"
        "| | Loop (s) | Slow-down (95% interval) | Target | Tracer's processes, of the ranks' CPU"
        " | Launch to report (s) |\n|---|---|---|---|---|---|"
    )
    for name, each in runs.items():
        cells = ["", "", ""]
        if name in TARGET_PERCENT:
            low, mean, high = slow_down(each, runs["bare"])
            target = TARGET_PERCENT[name]
            verdict = "met" if high <= target else "missed" if low > target else "undecided"
            share = statistics.median(run.tracer_cpu_s / run.loop_s for run in each) / options.ranks
            interval = f"{mean:+.2f}% ({low:+.2f} to {high:+.2f})"
            cells = [interval, f"{target}%: {verdict}", f"{share:.2%}"]
        loop_s = statistics.median(run.loop_s for run in each)
        command_s = statistics.median(run.command_s for run in each)
        print(f"| {name} | {loop_s:.3f} |", " | ".join(cells), f"| {command_s:.2f} |")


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
    parser.add_argument("--side", type=int, default=10, help="a rank has 4 * SIDE^3 atoms")
    parser.add_argument("--warm-up", type=int, default=100, help="steps before the timed ones")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=120, help="for all rounds together")
    options = parser.parse_args()
    print_timer_cost()
    print_table(take_turns(options), options)


if __name__ == "__main__":
    main()
