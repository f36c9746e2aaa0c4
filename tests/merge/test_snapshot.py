"""`trace status` reads only the recent part of a long run, and shows what the whole would."""

import csv
import os
import shutil

import pytest
from harness import Tracer
from merge.generated import MESSAGES_A_STEP, Size, change, leftovers


def status(trace, name="run", cache="cache"):
    answer = trace("status", name, "--format", "csv", env={"XDG_CACHE_HOME": trace.folder / cache})
    assert answer.stderr == "" and not leftovers(trace.folder)
    return list(csv.DictReader(answer.stdout.splitlines()))


def ranges(trace, **options):
    """A log that is cut may end within one of the short ranges."""
    [row] = status(trace, **options)
    return row["ranges"].removesuffix(" > plain")


def cached(trace):
    return sorted((trace.folder / "cache/trace").iterdir())


@pytest.fixture(scope="module")
def long_logs(prefix, subject, tmp_path_factory):
    """Two runs, with a range that begins at the start and one that begins half-way."""
    trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp("long"))
    for name in ("outer", "other"):
        halves = ["push", name, "plain", 600_000, "push", "inner", "plain", 600_000]
        trace("--no-merge", "-t", "nvtx", "-s", "none", "-o", name, subject, *halves)
    return trace.folder


@pytest.fixture
def grow(trace, long_logs):
    """Makes the log of `run` what it was when so much of it had been written."""
    shutil.copytree(long_logs / "outer.ranks", trace.folder / "run.ranks")

    def grow_to(share, name="outer", zeroed=slice(0)):
        whole = bytearray((long_logs / f"{name}.ranks/local.log").read_bytes())
        whole[zeroed] = bytes(len(whole[zeroed]))
        (trace.folder / "run.ranks/local.log").write_bytes(whole[: int(share * len(whole))])

    return grow_to


def test_a_growing_log_is_read_only_once(trace, grow):
    grow(0.3)
    assert ranges(trace) == "outer"
    files = sorted((trace.folder / "run.ranks").rglob("*"))
    # Whoever read the log from its start would get no further than this.
    for share in (0.75, 0.77, 1):
        grow(share, zeroed=slice(10_000, 30_000))
        assert ranges(trace) == "outer > inner"
    assert "inner" not in ranges(trace, cache="empty")
    assert sorted((trace.folder / "run.ranks").rglob("*")) == files
    assert [path.stat().st_mode & 0o777 for path in cached(trace)] == [0o600]


def test_the_cache_of_a_log_that_was_replaced_is_not_used(trace, grow):
    grow(0.75)
    assert ranges(trace) == "outer > inner"
    grow(0.3)
    assert ranges(trace) == "outer"
    grow(0.75, "other")
    assert ranges(trace) == "other > inner"


@pytest.mark.parametrize("place", [0, 0.5, 0.99, 1])
def test_a_damaged_cache_is_not_used(trace, grow, place):
    grow(0.75)
    ranges(trace)
    [path] = cached(trace)
    with open(path, "r+b") as file:
        file.seek(int(place * (path.stat().st_size - 64)))
        file.write(b"\xff" * 64)
    grow(1)
    assert ranges(trace) == "outer > inner"


def test_no_cache_is_needed(trace, grow):
    (trace.folder / "file").touch()
    grow(1)
    assert ranges(trace, cache="file") == "outer > inner"


def test_pending_calls_are_those_of_the_whole_run(trace, generate):
    """Ranks 0 and 1 have finished. The other logs end after different calls of a step."""
    size = Size(8, 9000)
    logs = generate(trace.folder, "run", size, "--logs")
    for rank in (0, 1):
        trace("merge", logs / f"rank-{rank}.log", "-o", logs / f"rank-{rank}")
        (logs / f"rank-{rank}.log").unlink()
    # It stops in its last MPI_Waitall, and its first step never ends. A later call would show that
    # the wait had ended.
    change(
        logs / "rank-1.sqlite",
        """UPDATE _events SET duration = NULL
           WHERE event_id IN (2, (SELECT max(event_id) FROM _mpi_completed));
           DELETE FROM _events WHERE event_id > (SELECT max(event_id) FROM _mpi_completed);
           DELETE FROM _mpi_collective WHERE event_id NOT IN (SELECT event_id FROM _events)""",
    )
    for rank in range(2, 8):
        log = logs / f"rank-{rank}.log"
        os.truncate(log, log.stat().st_size * (rank + 7) // 15)
    trace("merge", "run", "-o", "whole")

    whole = status(trace, "whole")
    assert whole[1]["ranges"] == "step"
    assert whole[1]["waits_for"].count("receive from rank") == MESSAGES_A_STEP
    for _ in range(2):
        recent = status(trace)
        for row, expected in zip(recent, whole, strict=True):
            # The clocks are fitted to fewer messages.
            assert abs(int(row["elapsed_ns"] or 0) - int(expected["elapsed_ns"] or 0)) < 1000
            assert {**row, "elapsed_ns": 0} == {**expected, "elapsed_ns": 0}
    assert len(cached(trace)) >= 2
    assert (
        max(path.stat().st_size for path in cached(trace))
        < (logs / "rank-0.sqlite").stat().st_size / 2
    )
