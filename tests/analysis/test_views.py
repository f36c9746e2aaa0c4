"""The views and tables behind the findings, and what `trace analyze` makes of odd input."""

import re

import pytest
from analysis.planted import ROUNDS, analyze, edited, sql
from harness import ROOT, need, run

pytestmark = pytest.mark.alone


@pytest.mark.parametrize("name", ["chain", "slow-rank-nonblocking", "relay"])
def test_the_causes_add_up_to_the_waits_that_plain_sqlite_finds(scene, name):
    trace = scene(name).trace
    waits = trace.report().rows("SELECT event_id, kind, late_rank, wait_ns FROM waits ORDER BY 1")
    causes = """SELECT event_id, kind, late_rank, sum(cost_ns) FROM wait_causes
                WHERE kind != 'late-progress' GROUP BY 1 ORDER BY 1"""
    assert waits and waits == [tuple(row.values()) for row in sql(trace, causes)]


def test_the_matrix(scene):
    query = "SELECT src_rank, dst_rank, messages, bytes FROM communication_matrix ORDER BY 1"
    expected = [(rank, rank + 1, ROUNDS, 4 * ROUNDS) for rank in range(3)]
    assert scene("chain").trace.report().rows(query) == expected


def test_the_path_of_a_real_run_has_no_gap(scene):
    pieces = sql(scene("relay").trace, "SELECT rank, name, start, end FROM critical_path")
    assert all(one["end"] == next["start"] for one, next in zip(pieces, pieces[1:]))
    assert "solve" in {piece["name"] for piece in pieces}


def test_the_path_keeps_off_open_mpis_progress_threads(trace, workloads):
    program = workloads.build("analysis/planted.c", compiler="mpicc.openmpi", name="planted-ompi")
    trace("-t", "mpi,nvtx,osrt", need("mpirun.openmpi"), "-n", 3, program, "slow-rank")
    report = trace.report()
    assert report.value("SELECT count(*) FROM osrt_calls WHERE tid != pid AND name GLOB '*poll*'")
    pieces = sql(trace, "SELECT tid, range_name FROM critical_path")
    assert {piece["tid"] for piece in pieces} <= set(report.column("SELECT pid FROM processes"))
    assert "refine" in {piece["range_name"] for piece in pieces}


def test_the_findings_are_a_table_too(scene):
    trace = scene("slow-rank").trace
    rows = sql(trace, "SELECT kind, cost_ns, text FROM findings ORDER BY number")
    assert rows == [{key: each[key] for key in rows[0]} for each in analyze(trace)["findings"]]


def test_the_threshold(scene):
    assert analyze(scene("slow-rank").trace, "--threshold", "99")["findings"] == []


def test_the_printed_command_runs(scene, trace):
    name = edited(scene("slow-rank").trace.report(), trace, "", "it's a $run")
    [command, *_] = re.findall("See: trace (.*)", trace("analyze", name).stdout)
    assert "MPI_Allreduce" in run(["sh", "-c", f'"$0" {command}', trace.path], trace.folder).stdout


def test_the_manuals_queries_run(scene):
    queries = re.findall("```sql\n(.*?)```", (ROOT / "docs/analysis.md").read_text(), re.DOTALL)
    assert queries and all(sql(scene("chain").trace, query) for query in queries)


def test_a_name_cannot_steer_the_terminal(scene, trace):
    odd = """UPDATE _names SET name = 'a"%s' || char(27, 10) || CAST(x'ff' AS TEXT)
             WHERE name = 'refine'"""
    name = edited(scene("slow-rank").trace.report(), trace, odd)
    assert "\x1b" not in trace("analyze", name).stdout
    assert 'a"%s\x1b\n' in analyze(trace, name=name)["findings"][0]["text"]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM _events WHERE event_id % 3 = 0",
        "DELETE FROM _events",
        "DELETE FROM _threads WHERE thread_id = 2",
        "DELETE FROM _names WHERE name_id % 2",
        "UPDATE _events SET start = event_id * 7919 % 1009 * 1000000",
        "UPDATE _events SET duration = NULL",
        "UPDATE _mpi_messages SET send_event = recv_event, recv_event = send_event",
    ],
)
def test_a_damaged_report_is_analysed_as_far_as_it_goes(scene, trace, damage):
    name = edited(scene("relay").trace.report(), trace, damage)
    assert trace("analyze", name).stdout
    assert sql(trace, "SELECT count(*) FROM critical_path, efficiency", name)


def test_a_report_without_events(trace):
    trace("true")
    assert "no events" in trace("analyze", "report1").stdout
    assert analyze(trace)["findings"] == []


@pytest.mark.parametrize(
    "words", [[], ["absent"], ["a", "b"], ["a", "--format", "csv"], ["a", "--threshold", "x"]]
)
def test_a_mistake_gets_one_line(trace, words):
    assert trace("analyze", *words, status=2).stderr.count("\n") == 1
