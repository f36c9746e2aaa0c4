"""However the work is shared, the report is the one that a single thread makes."""

import glob
import random
import re
import signal

import pytest
from harness import MPI_FAMILIES, finish, need, run, start, wait_until
from merge.generated import LARGE, MESSAGES_A_STEP, STEP_NS, Size, ask, change, contents, leftovers
from processes import signal_job


def as_task(rank, count):
    """What a launcher tells a task."""
    return {
        "OMPI_COMM_WORLD_RANK": str(rank),
        "OMPI_COMM_WORLD_SIZE": str(count),
        "PMIX_NAMESPACE": "merge",
    }


def items_done(messages, tasks):
    """How many the leader did, and how many there were."""
    [counts] = re.findall(rf"{tasks} tasks merged; the first did (\d+) of the (\d+)", messages)
    assert messages.count("the report is") == 1
    return map(int, counts)


def test_each_message_is_matched_with_its_true_partner(large_run):
    report = large_run.report("large")
    counts = report.rows(
        """SELECT count(*), sum(s.rank = src_rank AND r.rank = dst_rank AND send_start < recv_end
                                AND s.name = 'MPI_Isend' AND r.name = 'MPI_Waitall'
                                AND (send_event - 1) % ?1 / 13 = (recv_event - 1) % ?1 / 13),
                  count(DISTINCT send_event), count(DISTINCT recv_post_event)
           FROM messages JOIN events s ON s.event_id = send_event
                         JOIN events r ON r.event_id = recv_event""",
        LARGE.events_a_rank,
    )
    assert counts == [(LARGE.ranks * LARGE.steps * MESSAGES_A_STEP,) * 4]
    assert report.value("SELECT count(*) FROM events") == LARGE.ranks * LARGE.events_a_rank
    assert report.rows("SELECT * FROM diagnostics") == []


def test_messages_tighten_the_clocks_before_events_are_copied(large_run):
    """The probes alone are off by 5 us. The range `step` truly begins at one instant."""
    report = large_run.report("large")
    starts = report.rows(
        """SELECT host, error_ns, e.start - first_value(e.start) OVER (
                    PARTITION BY (event_id - 1) % ? ORDER BY e.rank)
           FROM events e JOIN processes USING (process_id) JOIN clocks USING (host)
           WHERE e.name = 'step'""",
        LARGE.events_a_rank,
    )
    assert len(starts) == LARGE.ranks * LARGE.steps
    assert all(abs(off_ns) <= bound_ns for _, bound_ns, off_ns in starts)
    assert max(abs(off_ns) for _, _, off_ns in starts) < 2000
    durations = report.rows("SELECT min(duration), max(duration) FROM events WHERE name = 'step'")
    assert STEP_NS - 3000 < durations[0][0] <= durations[0][1] < STEP_NS


def test_threads_give_the_serial_report(trace, large, serial):
    trace("merge", "large", "--threads", 5)
    assert contents(trace.report("large")) == serial
    assert not leftovers(trace.folder)


def test_threads_give_the_serial_report_on_one_clock(trace, generate):
    """Here the events are copied while the messages are matched."""
    size = Size(4, 2500)
    generate(trace.folder, "host", size)
    for threads in (1, 3):
        trace("merge", "host", "--threads", threads, "-o", threads)
    assert contents(trace.report(1)) == contents(trace.report(3))
    matched = trace.report(3).value("SELECT count(*) FROM messages WHERE send_start < recv_end")
    assert matched == size.ranks * size.steps * MESSAGES_A_STEP


def test_rows_that_ranks_have_in_common_are_kept_once(trace, large):
    """Their keys are hashes, so they come in no order."""
    keys = [
        random.Random(number).randrange(-(2**63), 2**63) for number in range(LARGE.ranks + 2)
    ]
    for rank in range(LARGE.ranks):
        values = ", ".join(f"({key})" for key in keys[rank : rank + 3])
        change(large / f"rank-{rank}.sqlite", f"INSERT INTO _stack (rowid) VALUES {values}")
    for options in (["--threads", 1], ["--threads", 4], ["--shards"]):
        trace("merge", "large", *options)
        assert trace.report("large").column("SELECT rowid FROM _stack") == sorted(keys)


def test_logs_give_the_report_that_rank_files_give(trace, generate, serial):
    generate(trace.folder, "large", LARGE, "--logs")
    limited = ["sh", "-c", 'ulimit -n 40 && exec "$@"', "sh"]
    run([*limited, trace.path, "merge", "large", "--threads", 3], trace.folder)
    found = contents(trace.report("large"))
    assert [table for table in serial if found[table] != serial[table]] == ["_inputs"]


@pytest.mark.parametrize("family", MPI_FAMILIES)
def test_an_mpi_job_gives_the_serial_report(trace, large, serial, family):
    launcher = need(MPI_FAMILIES[family][1])
    done = run([launcher, "-n", 3, trace.path, "merge", "large", "--threads", 1], trace.folder)
    assert contents(trace.report("large")) == serial
    assert done.stderr.count("the report is") == 1
    assert not leftovers(trace.folder)


def test_three_nodes_share_a_merge(trace, generate, cluster, large_run):
    generate(trace.folder, "large", LARGE, "--logs")
    job = ["srun", "-N", 3, "-n", 3, trace.path, "merge", "large", "--shards", "--threads", 1]
    own, total = items_done(cluster.run(job, trace.folder).stderr, 3)
    assert own < total
    for query in ("SELECT * FROM events", "SELECT * FROM messages", "SELECT * FROM clocks"):
        assert ask(trace, "large", query) == ask(large_run, "large", query)
    assert not leftovers(trace.folder)


def test_the_leader_does_the_work_item_of_a_helper_that_hangs(trace, large, serial):
    """The test plays that helper: it claims an item, and never makes it."""
    leader = trace.start("merge", "large", env=as_task(0, 2))
    [helpers] = wait_until(lambda: list(trace.folder.glob(".trace-partial-job-*/helpers")))
    (helpers.parent / "1-messages-1.claim").touch(exist_ok=False)
    (helpers / "hung").touch()
    own, total = items_done(finish(leader).stderr, 2)
    assert own == total
    assert contents(trace.report("large")) == serial


def test_tasks_that_merge_different_runs_do_not_mix(trace, generate):
    for rank in (0, 1):
        generate(trace.folder, f"run{rank}", Size(2 + rank, 5))
    for task in [trace.start("merge", f"run{rank}", env=as_task(rank, 2)) for rank in (0, 1)]:
        finish(task)
    counts = [trace.report(f"run{rank}").value("SELECT count(*) FROM processes") for rank in (0, 1)]
    assert counts == [2, 3]


def test_an_interrupted_merge_leaves_nothing(trace, large):
    leader = trace.start("merge", "large", env=as_task(0, 2))
    wait_until(lambda: list(trace.folder.glob(".trace-partial-job-*/round")))
    signal_job(leader, signal.SIGTERM)
    finish(leader, -signal.SIGTERM)
    assert [path.name for path in trace.folder.iterdir()] == ["large.ranks"]


def test_ctrl_c_leaves_a_whole_report_or_nothing(trace, generate):
    """Each merge is interrupted in another round, unless it ends first."""
    generate(trace.folder, "run", LARGE, "--logs")
    statuses = []
    for round_file in ("0-converted-0", "1-sides-0", "1-events-0"):
        command = ["env", "--default-signal=INT", trace.path, "merge", "run", "--threads", 4]
        merge = start(command, trace.folder)
        pattern = f".trace-partial-*/{round_file}"
        wait_until(lambda: merge.poll() is not None or glob.glob(pattern, root_dir=trace.folder))
        signal_job(merge, signal.SIGINT)
        statuses.append(finish(merge, None).returncode)
        if (trace.folder / "run.sqlite").exists():
            events = trace.report("run").value("SELECT count(*) FROM events")
            assert events == LARGE.ranks * LARGE.events_a_rank
            (trace.folder / "run.sqlite").unlink()
        assert [path.name for path in trace.folder.iterdir()] == ["run.ranks"]
    assert -signal.SIGINT in statuses
