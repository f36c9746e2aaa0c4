"""A job under --summary that hangs or is killed."""

import csv
import signal
import time

import pytest
from harness import Tracer, finish, wait_until
from mpi.libraries import OPEN_MPI
from processes import family, kill_at_once, on_nodes
from summary.figures import truth

# The totals are logged once a second.
LAG_S = 3


def check_rounds(report, folder, ranks, killed_at):
    for rank in range(ranks):
        rounds = truth(folder, rank)
        due = sum(ended < killed_at - LAG_S for ended in rounds)
        calls = report.value(
            "SELECT sum(calls) FROM totals WHERE rank = ? AND name = 'MPI_Allreduce'", rank
        )
        assert 0 < due <= calls <= len(rounds) + 1
        [(whole_ns, recorded_ns)] = report.rows(
            "SELECT sum(total_ns), (SELECT max(end) FROM recorded WHERE rank = ?1) FROM totals "
            "WHERE rank = ?1 AND name = 'whole'",
            rank,
        )
        assert 0.999e9 * (rounds[due - 1] - rounds[0]) <= whole_ns <= recorded_ns
        assert report.column("SELECT end FROM events WHERE name = 'whole' AND rank = ?", rank) == [
            None
        ]
    assert not report.rows("SELECT * FROM diagnostics WHERE lost")


def await_rounds(folder, ranks):
    wait_until(lambda: all(truth(folder, rank) for rank in range(ranks)))
    time.sleep(LAG_S + 0.5)


def test_sigkill_of_everything(trace, steady):
    job = trace.start("--summary", *OPEN_MPI.launch(2, steady, "tick", 10**6))
    await_rounds(trace.folder, 2)
    killed_at = time.time()
    kill_at_once(trace.folder, family(job.pid))
    finish(job, status=-signal.SIGKILL)
    check_rounds(trace.merged(), trace.folder, 2, killed_at)


@pytest.mark.parametrize("how", ["scancel", "everything"])
def test_a_job_on_the_cluster(prefix, cluster, steady, tmp_path, how):
    """At its time limit a job gets the same signals as from scancel."""
    trace = Tracer(prefix / "bin" / "trace", tmp_path)
    srun = ["srun", "--mpi=pmix", "-N3", "--job-name=summed"]
    job = cluster.start([trace.path, "--summary", *srun, steady, "tick", 10**6], tmp_path)
    await_rounds(tmp_path, 3)
    killed_at = time.time()
    if how == "scancel":
        cluster.run(["scancel", "--name=summed"], tmp_path)
    else:
        kill_at_once(tmp_path, on_nodes(cluster, tmp_path) + family(job.pid))
    finish(job, status=None)
    check_rounds(trace.merged(), tmp_path, 3, killed_at)


@pytest.mark.parametrize(
    "how, call", [("recv", "MPI_Recv"), ("wait", "MPI_Wait"), ("poll", "MPI_Test (")]
)
def test_status_shows_the_pending_calls(trace, ranks_program, how, call):
    def hanging_rows():
        text = trace("status", "report1", "--format", "csv", status=None).stdout
        rows = [row for row in csv.DictReader(text.splitlines()) if row["call"].startswith(call)]
        return len(rows) == 2 and rows

    job = trace.start("--summary", *OPEN_MPI.launch(2, ranks_program, "hang", how))
    try:
        rows = wait_until(hanging_rows)
        assert "need events" in " ".join(trace("status", "report1").stdout.split())
    finally:
        kill_at_once(trace.folder, family(job.pid))
    finish(job, status=None)
    for rank, row in enumerate(rows):
        assert row["ranges"] == "solve > halo"
        assert how == "poll" or row["waits_for"].startswith(f"receive from rank {1 - rank}, tag 42")
    sends = "SELECT sum(calls) FROM totals WHERE name = 'MPI_Send' GROUP BY rank"
    assert trace.merged().column(sends) == [100_000] * 2
