"""Every release reads the files of format 1, and offers all that earlier releases did.

format-1.tar.xz is never made anew. It holds a run of tools/benchmarks/scale/generate.c with 9 ranks
on two hosts and 3 steps: the merged report, the reports of ranks 0 to 4, and the logs of ranks 5
to 8. released.py has the first release's real runs.

steady-2.tar.xz is never made anew either. It has what the second release added to the format: logs
and reports of tests/workloads/summary/steady.c, with their options in commands.txt, and the report
of tests/nccl/logs/c-counts.
"""

import json
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, Report, Tracer
from merge.generated import MESSAGES_A_STEP, Size, ask
from report.interface import VARIED_RUNS, describe, json_keys_of
from report.released import CPU_RUNS, RUNS, truth_of

SIZE = Size(9, 3)
NCCL_LOGS = ROOT / "tests/nccl/logs"
INTERFACES = [
    json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("interface-*.json"))
]
FIRST_RELEASE = INTERFACES[0]


@pytest.fixture
def generated(trace):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(trace.folder)


def test_a_report_is_read(trace, generated):
    made = (trace.folder / "run.sqlite").stat().st_ino
    assert ask(trace, "run", "SELECT count(*) FROM events") == [[str(9 * SIZE.events_a_rank)]]
    assert "MPI_Waitall" in trace("stats", "run").stdout
    analysis = json.loads(trace("analyze", "run", "--threshold", 0, "--format", "json").stdout)
    assert analysis["findings"][0]["cause_ranks"] == [1]
    assert (trace.folder / "run.sqlite").stat().st_ino == made


def test_rank_files_and_logs_are_merged(trace, generated):
    trace("merge", "run", "-o", "again")
    matched = trace.report("again").value("SELECT sum(send_start < recv_end) FROM messages")
    assert matched == SIZE.ranks * SIZE.steps * MESSAGES_A_STEP
    query = "SELECT rank, name, count(*) FROM events GROUP BY 1, 2"
    assert ask(trace, "again", query) == ask(trace, "run", query)


@pytest.mark.parametrize("name", ["totals", "windows", "stacks", "stall", "nccl"])
def test_a_run_of_the_second_release_is_whole(trace, name):
    with tarfile.open(Path(__file__).with_name("steady-2.tar.xz")) as archive:
        archive.extractall(trace.folder)
    stored = trace.folder / "reports" / f"{name}.sqlite"
    shutil.copy(stored, trace.folder / "opened.sqlite")
    logs = NCCL_LOGS / "c-counts" if name == "nccl" else trace.folder / "logs" / f"{name}.ranks"
    trace("merge", *sorted(logs.glob("*.log")), "-o", "merged")
    views = """events totals time_totals stack_totals samples blocked_samples call_paths bindings
               core_waits recorded_events capture_ranges nccl_operations nccl_kernels"""
    query = "SELECT " + ", ".join(f"(SELECT count(*) FROM {view})" for view in views.split())
    [counts] = Report(stored).rows(query)
    assert any(counts)
    for report in ("opened", "merged"):
        assert ask(trace, report, query) == [[*map(str, counts)]]
        assert "MPI_" in trace("stats", report).stdout
        assert "findings" in json.loads(trace("analyze", report, "--format", "json").stdout)


def test_each_releases_interface_is_only_added_to(released):
    today = describe(released)
    for interface in INTERFACES:
        for title, columns in interface["columns"].items():
            assert today["columns"][title][: len(columns)] == columns, title
        missing = {
            title: gone
            for title, names in interface["names"].items()
            if (gone := set(names) - set(today["names"][title]))
        }
        assert missing == {}


def test_the_options_that_no_help_lists_are_still_taken(trace):
    def is_known(option):
        return "unknown" not in trace(f"{option}=true", status=2).stderr

    assert not is_known("--no-such-option")
    assert [option for option in FIRST_RELEASE["nsys options"] if not is_known(option)] == []


@pytest.mark.parametrize("name", RUNS)
def test_a_released_run_passes_through_every_command(released, archive, tmp_path, name):
    stored = Report(archive / "reports" / f"{name}.sqlite")
    events = "SELECT rank, source, name, sum(count) FROM events GROUP BY 1, 2, 3"
    assert ask(released, name, events) == [[*map(str, row)] for row in stored.rows(events)]

    views = [title[5:] for title in FIRST_RELEASE["columns"] if title.startswith("view ")]
    released("sql", name, ";".join(f"SELECT * FROM {view}" for view in views))
    reports = [title[6:] for title in FIRST_RELEASE["columns"] if title.startswith("stats ")]
    assert "MPI_" in released("stats", name, "--report", ",".join(reports)).stdout
    for ending in ("pftrace", "csv", "html", "otf2"):
        released("export", name, "-o", tmp_path / f"out.{ending}")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert sum(b"MPI_" in path.read_bytes() for path in files) >= 4
    # The test of the interface does this for the others.
    if name not in VARIED_RUNS:
        assert all(json_keys_of(released, name).values())


def test_a_released_run_has_its_iterations_and_can_be_replayed(released, archive):
    truth = truth_of(archive, "whole")
    # The program makes two reductions in each round.
    rounds = sum(each.rank == 0 and each.name == "MPI_Allreduce" for each in truth) // 2
    query = "SELECT count(*) FROM iterations GROUP BY rank"
    assert ask(released, "whole", query) == [[str(rounds)]] * 2

    life_ns = max(each.end - each.start for each in truth if each.name == "life")
    prediction = json.loads(released("predict", "whole", "--format", "json").stdout)
    assert prediction["replayed_ns"] == pytest.approx(life_ns, rel=0.05)
    assert "signal 9" in released("predict", "killed", status=2).stderr


@pytest.mark.parametrize("name", ["whole", "killed", "threads", "processes", "serial", "osrt"])
def test_a_released_run_has_each_call_that_its_program_made(released, archive, name):
    made = Counter(each.name for each in truth_of(archive, name) if each.name.startswith("MPI_"))
    query = """SELECT name, count(*) FROM events
               WHERE source = 'mpi' AND name != 'MPI_Comm_rank' GROUP BY 1"""
    assert {call: int(count) for call, count in ask(released, name, query)} == made


@pytest.mark.parametrize("name", CPU_RUNS)
def test_status_reads_released_logs_as_it_does_their_report(prefix, archive, name):
    def status(folder):
        trace = Tracer(prefix / "bin" / "trace", archive / folder)
        rows = json.loads(trace("status", name, "--format", "json").stdout)
        return [(row["rank"], row["tid"], row["state"], row["call"]) for row in rows]

    assert status("logs") == status("reports") != []
