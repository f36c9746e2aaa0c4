"""Every release reads the files of format 1. The archive is never made anew.

It holds a run of tools/benchmarks/scale/generate.c with 9 ranks on two hosts and 3 steps: the
merged report, the reports of ranks 0 to 4, and the logs of ranks 5 to 8.
"""

import json
import tarfile
from pathlib import Path

import pytest
from merge.generated import MESSAGES_A_STEP, Size, ask

SIZE = Size(9, 3)


@pytest.fixture(autouse=True)
def unpack(trace):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(trace.folder)


def test_a_report_is_read(trace):
    made = (trace.folder / "run.sqlite").stat().st_ino
    assert ask(trace, "run", "SELECT count(*) FROM events") == [[str(9 * SIZE.events_a_rank)]]
    assert "MPI_Waitall" in trace("stats", "run").stdout
    analysis = json.loads(trace("analyze", "run", "--threshold", 0, "--format", "json").stdout)
    assert analysis["findings"][0]["cause_ranks"] == [1]
    assert (trace.folder / "run.sqlite").stat().st_ino == made


def test_rank_files_and_logs_are_merged(trace):
    trace("merge", "run", "-o", "again")
    matched = trace.report("again").value("SELECT sum(send_start < recv_end) FROM messages")
    assert matched == SIZE.ranks * SIZE.steps * MESSAGES_A_STEP
    query = "SELECT rank, name, count(*) FROM events GROUP BY 1, 2"
    assert ask(trace, "again", query) == ask(trace, "run", query)
