"""Runs tests/workloads/analysis/planted.c, and asks `trace` about a report."""

import contextlib
import json
import shutil
import sqlite3
import time

import processes
from harness import finish, need

ROUNDS = 4


def analyze(trace, *options, name="report1"):
    """Every finding's query must run, and show something."""
    answer = json.loads(trace("analyze", name, "--format", "json", *options).stdout)
    for finding in answer["findings"]:
        assert sql(trace, finding["query"], name), finding
    return answer


def of_the_program(answer):
    """The findings, but for the true one that other work on this machine took the ranks' cores."""
    return [finding for finding in answer["findings"] if finding["kind"] != "shared-core"]


def sql(trace, query, name="report1"):
    return json.loads(trace("sql", name, query, "--format", "json").stdout)


def of_kind(answer, kind):
    return [finding for finding in answer["findings"] if finding["kind"] == kind]


def verdict(finding):
    return finding["kind"], finding["ranks"], finding["cause_ranks"]


def edited(report, trace, script, name="edited"):
    """A copy of the report in the tracer's folder, with the script run on it."""
    path = shutil.copyfile(report.path, trace.folder / f"{name}.sqlite")
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return name


def read_stamps(lines):
    rows = [[int(word) for word in line.split()] for line in lines]
    return {row[0]: row[1:] for row in rows}


class Planted:
    def __init__(self, trace, program):
        self.trace = trace
        self.program = program
        self.launcher = need("mpiexec.mpich")
        self.stamps = {}

    def launch(self, *words):
        self.stamps = read_stamps(self.trace(*words).stdout.splitlines())
        return self

    def run(self, scene, ranks, *options):
        return self.launch(*options, self.launcher, "-n", ranks, self.program, scene)

    def waited_for(self, late, ranks):
        """The truth, for ranks that meet after each round's work."""
        ends = self.stamps
        return sum(max(0, ends[late][n] - ends[rank][n]) for rank in ranks for n in range(ROUNDS))

    @contextlib.contextmanager
    def running(self, scene, ranks, *options, with_tracer=False):
        """Enters when every rank has printed, and kills them all on leaving."""
        folder = self.trace.folder
        job = self.trace.start(*options, self.launcher, "-n", ranks, self.program, scene)
        try:
            self.stamps = read_stamps(job.stdout.readline() for _ in range(ranks))
            yield
        finally:
            family = processes.family(job.pid)
            victims = family if with_tracer else processes.named(family, self.program.name)
            self.before_kill = time.monotonic_ns()
            processes.kill_at_once(folder, victims)
            finish(job, None)
            self.after_kill = time.monotonic_ns()

    def stuck_until(self, moment, ranks):
        return sum(moment - self.stamps[rank][-1] for rank in ranks)
