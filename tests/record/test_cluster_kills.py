"""Jobs on the cluster that are signalled or killed at any moment."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Tracer, finish, wait_until
from processes import family, kill_at_once, named, on_nodes, send

RANKS = 3
ROUNDS = 400
KILLS = ["everything", "scancel", "scancel -s KILL", "one rank", "Ctrl-C"]


def read_truth(folder, rank):
    """The job's id, and when the rank ended each round."""
    path = folder / f"truth-{rank}"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return lines and (lines[0], [*map(float, lines[1:])])


def press_ctrl_c(job, folder):
    """A terminal signals its foreground group, which has the outer `trace` and srun."""
    pids = family(job.pid)
    send(folder, set(pids) - set(named(pids, "trace-recorder")), signal.SIGINT)


def kill(how, job, cluster, folder):
    if how == "everything":
        kill_at_once(folder, on_nodes(cluster, folder) + family(job.pid))
    elif how == "one rank":
        send(folder, named(on_nodes(cluster, folder), "ranks")[:1], signal.SIGSEGV)
    elif how == "Ctrl-C":
        press_ctrl_c(job, folder)
    else:
        cluster.run([*how.split(), read_truth(folder, 0)[0]], folder, status=None)


def check_kill(seed, prefix, cluster, program, parent):
    chance = random.Random(seed)
    how = KILLS[seed % len(KILLS)]
    folder = parent / f"{seed} {how}"
    folder.mkdir()
    trace = Tracer(prefix / "bin" / "trace", folder)
    srun = ["srun", "--mpi=pmix", f"-N{RANKS}", "--kill-on-bad-exit", "--quit-on-interrupt"]
    job = cluster.start([trace.path, *srun, program, "tick", ROUNDS], folder)
    wait_until(lambda: all(read_truth(folder, rank) for rank in range(RANKS)))
    time.sleep(chance.uniform(0, 3))
    killed_at = time.time()
    kill(how, job, cluster, folder)
    finish(job, status=None)

    report = trace.merged()
    assert report.value("PRAGMA integrity_check") == "ok"
    warned = report.column("SELECT code FROM diagnostics WHERE severity != 'info'")
    for rank in range(RANKS):
        rounds = read_truth(folder, rank)[1]
        due = sum(ended < killed_at - 1 for ended in rounds)
        found = dict(
            report.rows("SELECT name, count(*) FROM events WHERE rank = ? GROUP BY 1", rank)
        )
        for name in ("round", "MPI_Barrier"):
            assert due <= found.get(name, 0) <= len(rounds) + 1, (folder, rank, name)
        if found.get("round", 0) < ROUNDS:
            assert {"cut-short", "missing-ranks", "nothing-traced"} & set(warned), folder
            ends = report.column("SELECT end FROM events WHERE name = 'whole' AND rank = ?", rank)
            assert ends == [None] * found.get("whole", 0) and (ends or not due), folder
    return bool(warned)


def test_fifty_seeded_kills(prefix, cluster, ranks_program, tmp_path):
    with ThreadPoolExecutor(5) as pool:
        hits = pool.map(
            lambda seed: check_kill(seed, prefix, cluster, ranks_program, tmp_path), range(50)
        )
        assert sum(hits) >= 25


@pytest.mark.parametrize("how", ["scancel", "Ctrl-C"])
def test_a_signal_through_slurm_reaches_each_program_once(trace, cluster, subject, how):
    number = int(signal.SIGUSR1 if how == "scancel" else signal.SIGINT)
    script = ["catch", number, "touch", "up", "tick", 200, "caught", number]
    srun = ["srun", "-N3", "--disable-status", "--job-name", "signalled"]
    job = cluster.start([trace.path, *srun, subject, *script], trace.folder)
    up = trace.folder / "up"
    wait_until(lambda: up.exists() and len(up.read_text().split()) == 3)
    if how == "scancel":
        cluster.run(["scancel", "--signal=USR1", "--name", "signalled"], trace.folder)
    else:
        press_ctrl_c(job, trace.folder)

    assert finish(job, status=None).stdout == "caught 1\n" * 3
    assert trace.report().value("SELECT count(*) FROM events") == 600
