"""Jobs that hang, crash or are killed: while they run, and afterwards."""

import json
import re

import processes
import pytest
from analysis.planted import analyze, of_kind, sql, verdict
from harness import finish, wait_until


def live_finding(trace, kind):
    """What `trace status` says of the hang, on one line."""

    def told():
        _, _, finding = trace("status", "report1").stdout.partition(f"\n1. {kind}")
        return " ".join(finding.split())

    return wait_until(told)


def check_cost(planted, finding):
    """The ranks were stuck from their stamps until the kill."""
    least = planted.stuck_until(planted.before_kill, finding["ranks"])
    assert 0.95 * least <= finding["cost_ns"]
    assert finding["cost_ns"] <= planted.stuck_until(planted.after_kill, finding["ranks"])


def test_a_cycle_of_three_and_a_bystander(planted, trace):
    with planted.running("cycle", 4):
        wait_until(lambda: "ranks 2-3 in" in live_finding(trace, "deadlock"))
        live = live_finding(trace, "deadlock")
        rows = json.loads(trace("status", "report1", "--format", "json").stdout)
    first = analyze(trace)["findings"][0]
    assert verdict(first) == ("deadlock", [0, 1, 2, 3], [0, 1, 2])
    check_cost(planted, first)
    for text in (live, first["text"]):
        assert "cycle of ranks 0-2" in text
        assert "rank 1 in MPI_Recv from rank 2 (tag 7, MPI_COMM_WORLD)" in text
    assert [(row["state"], row["call"], row["waits_for"]) for row in rows] == [
        ("running", "MPI_Recv", f"receive from rank {peer}, tag 7 on MPI_COMM_WORLD")
        for peer in (1, 2, 0, 0)
    ]


def test_a_skipped_collective(planted, trace):
    with planted.running("skipped", 3):
        wait_until(lambda: "ranks 0,2 in" in live_finding(trace, "deadlock"))
    first = analyze(trace)["findings"][0]
    assert verdict(first) == ("deadlock", [0, 1, 2], [1])
    assert first["text"].startswith("Rank 1 never came to MPI_Allreduce (MPI_COMM_WORLD).")
    check_cost(planted, first)


def test_a_cycle_is_found_in_the_logs_of_a_job_killed_with_its_tracer(planted, trace):
    with planted.running("wrong-tag", 2, with_tracer=True):
        live_finding(trace, "deadlock")
    first = analyze(trace)["findings"][0]
    assert verdict(first) == ("deadlock", [0, 1], [0, 1])
    assert "rank 0 in MPI_Ssend to rank 1 (tag 8, " in first["text"]


@pytest.mark.parametrize(
    "scene, words",
    [
        ("polling-cycle", "in MPI_Test for MPI_Irecv from rank "),
        ("sparse-polls", "ranks 0-1 in a loop of MPI_Test at "),
        ("probing", "ranks 0-1 in a loop of MPI_Iprobe at "),
        ("listener-and-long-work", "no hang if another thread"),
    ],
)
def test_what_may_yet_get_on_is_a_hedged_hang_and_never_a_deadlock(planted, trace, scene, words):
    def is_told():
        shown = " ".join(trace("status", "report1").stdout.split())
        assert "deadlock" not in shown
        return "1. hang" in shown and words in shown and "This is no hang if" in shown

    with planted.running(scene, 2):
        wait_until(is_told)
    assert of_kind(analyze(trace), "deadlock") == []


@pytest.mark.parametrize("scene", ["polls-then-work", "listener"])
def test_an_open_receive_is_no_hang_while_the_rank_gets_on(planted, trace, scene):
    trace(planted.launcher, "-n", 2, planted.program, scene, status=None)
    assert sql(trace, "SELECT 1 FROM mpi_open_requests UNION SELECT 1 FROM mpi_pending")
    answer = analyze(trace)
    assert of_kind(answer, "deadlock") == of_kind(answer, "hang") == []


def test_a_cycle_that_holds_every_thread(planted, trace):
    with planted.running("listener-and-cycle", 2):
        live_finding(trace, "deadlock")
    assert verdict(analyze(trace)["findings"][0]) == ("deadlock", [0, 1], [0, 1])


def test_roots_that_differ(planted, trace):
    with planted.running("wrong-root", 2):
        live = live_finding(trace, "hang")
    first = analyze(trace)["findings"][0]
    assert verdict(first) == ("hang", [0, 1], [])
    check_cost(planted, first)
    for text in (live, first["text"]):
        assert "roots of MPI_Bcast differ: rank 0 named rank 1; rank 1 named rank 0." in text
        assert "ranks 0-1 in MPI_Bcast" in text


def test_a_rank_that_is_stuck_outside_mpi(planted, trace):
    with planted.running("stuck-rank", 2):
        assert 'rank 1, which was in its own code, in range "read input"' in live_finding(
            trace, "hang"
        )
    answer = analyze(trace)
    assert verdict(answer["findings"][0]) == ("hang", [0], [1])
    on_path = [row["name"] for row in answer["critical_path"]["names"]]
    assert "read input" in on_path and "MPI_Allreduce" not in on_path


def test_a_job_that_is_killed_in_mpi_init_does_not_pass_for_healthy(planted, trace):
    job = trace.start(planted.launcher, "-n", 1, planted.program, "busy", ":", "-n", 1, "sleep", 60)
    try:
        wait_until(lambda: "MPI_Init" in trace("status", "report1", status=None).stdout)
    finally:
        processes.kill_at_once(trace.folder, processes.named(processes.family(job.pid), "sleep"))
        finish(job, None)
    [limit] = [limit for limit in analyze(trace)["limits"] if "MPI_Init" in limit]
    assert re.match(r"the record ends with rank 0\b.* in MPI_Init", limit)


def test_a_hang_behind_an_untraced_rank(planted, trace):
    with planted.running("stuck-rank", 2, "--ranks", "0"):
        assert "rank 1, which was not traced" in live_finding(trace, "hang")
    assert verdict(analyze(trace)["findings"][0]) == ("hang", [0], [1])


@pytest.mark.parametrize("with_tracer", [False, True])
def test_a_busy_job_is_not_hung_and_neither_is_a_killed_one(planted, trace, with_tracer):
    def shows_calls():
        shown = trace("status", "report1").stdout
        assert "deadlock" not in shown
        return shown.count("solve") + shown.count("MPI_Sendrecv") + shown.count("MPI_Allr") == 2

    with planted.running("busy", 2, with_tracer=with_tracer):
        wait_until(shows_calls)
    answer = analyze(trace)
    assert of_kind(answer, "deadlock") == of_kind(answer, "hang") == []
    assert answer["limits"]


@pytest.mark.parametrize("scene", ["crash", "handled-crash"])
def test_a_crash_comes_first(planted, trace, scene):
    trace(planted.launcher, "-n", 2, planted.program, scene, status=None)
    findings = analyze(trace)["findings"]
    assert (findings[0]["kind"], findings[0]["cause_ranks"]) == ("crash", [1])
    assert "died of SIGFPE" in findings[0]["text"] and "was last seen in" in findings[0]["text"]
    assert findings[0]["cause_file"].endswith("planted.c")


@pytest.mark.parametrize(
    "scene, words",
    [
        ("abort", "called MPI_Abort with status 3,"),
        ("exit", "exited before MPI_Finalize with status 4,"),
    ],
)
def test_a_rank_that_gives_up(planted, trace, scene, words):
    trace(planted.launcher, "-n", 2, planted.program, scene, status=None)
    answer = analyze(trace)
    [finding] = of_kind(answer, "abort")
    assert verdict(finding) == ("abort", [1], [1]) and words in finding["text"]
    assert of_kind(answer, "mpi-error") == []
    assert ("planted.c:" in finding["text"]) == (scene == "abort")
    assert scene == "exit" or answer["findings"][0] == finding


def test_a_call_that_fails(planted, trace):
    planted.run("refused", 2)
    first = analyze(trace)["findings"][0]
    assert verdict(first) == ("mpi-error", [1], [1])
    assert first["text"].startswith("MPI_Send failed 4 times")
