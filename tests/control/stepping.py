"""A running job of tests/workloads/control/stepper.c, and what it knows of itself."""

import dataclasses
import json
import time

from harness import finish, wait_until


def true_ns():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


@dataclasses.dataclass
class Order:
    """What a command printed, and the true times between which it ran."""

    stdout: str
    stderr: str
    given_ns: int
    returned_ns: int


class Job:
    def __init__(self, trace, process, ranks):
        self.trace = trace
        self.process = process
        self.ranks = range(ranks)

    def await_ranks(self):
        wait_until(lambda: len(list(self.trace.folder.glob("ready-*"))) == len(self.ranks))
        return self

    def order(self, word, *more):
        given_ns = true_ns()
        done = self.trace(word, "run", *more)
        return Order(done.stdout, done.stderr, given_ns, true_ns())

    def wait(self):
        self.stderr = finish(self.process).stderr
        return self.trace.report("run")

    def end(self):
        (self.trace.folder / "end").touch()
        return self.wait()

    def times(self, kind, rank):
        return [int(line) for line in (self.trace.folder / f"{kind}-{rank}").read_text().split()]

    def steps_between(self, start_ns, end_ns):
        """The steps that every rank began and ended between these true times."""
        times = [self.times("steps", rank) for rank in self.ranks]
        return [
            step
            for step in range(1, len(times[0]))
            if all(start_ns <= own[step - 1] and own[step] <= end_ns for own in times)
        ]

    def edges(self, report, rank):
        """For each start and stop in turn, the true times between which it came for this rank."""
        times = self.times("ticks", rank)
        sql = "SELECT CAST(name AS INTEGER) FROM events WHERE kind = 'mark' AND rank = ?"
        kept = set(report.column(sql, rank))
        changes = [at for at in range(1, len(times) - 1) if (at in kept) != (at - 1 in kept)]
        return [(times[at - 1], times[at + 1]) for at in changes]

    def assert_whole(self, report, steps):
        """Both messages and the sum of each of these steps are matched on every rank."""
        assert steps
        matched = dict(
            report.rows(
                "SELECT tag, count(*) FROM messages WHERE send_event AND recv_event GROUP BY tag"
            )
        )
        assert [step for step in steps if matched.get(step) != len(self.ranks)] == []
        assert matched[0] >= len(steps) * len(self.ranks)
        room = dict(report.rows("SELECT event_id, bytes FROM mpi_point_to_point"))
        pairs = report.rows(
            """SELECT bytes, recv_post_event FROM messages
               WHERE tag = 0 AND send_event AND recv_post_event"""
        )
        assert all(size == room[post] for size, post in pairs)
        sums = report.column(
            """SELECT instance FROM collectives WHERE name = 'MPI_Allreduce'
               GROUP BY comm_id, instance HAVING count(*) = ?""",
            len(self.ranks),
        )
        assert len(sums) >= len(steps)

    def findings(self, name="run"):
        return json.loads(self.trace("analyze", name, "--format", "json").stdout)["findings"]
