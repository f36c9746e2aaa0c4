"""A file system that is slow, or whose writes fail."""

import errno
import os
import re
import shutil
import time
from pathlib import Path

import pytest
from harness import finish, wait_until
from processes import family, named

COUNT = "SELECT count(*), count(end) FROM events"
TOLD = "SELECT code, severity FROM diagnostics WHERE code != 'stalled'"


@pytest.fixture
def disk(without_asan, workloads):
    return workloads.build("record/bad_disk.c", "-shared", "-fPIC", "-ldl")


@pytest.fixture
def start(trace, disk, subject):
    def started(script, *options):
        words = ["-t", "nvtx", "-s", "none", *options, subject, *script.split()]
        return trace.start(*words, env={"LD_PRELOAD": str(disk)})

    return started


def await_logged(trace, events):
    def logged():
        if not (log := next(trace.folder.glob("report1.ranks/*.log"), None)):
            return False
        done = trace("merge", log, "-f", "-o", "so-far", status=None)
        return not done.returncode and trace.report("so-far").rows(COUNT) == [(events, events)]

    wait_until(logged)


def test_the_program_does_not_wait_for_a_write(trace, start):
    job = start("touch blocked plain 3000000 touch through")
    wait_until((trace.folder / "through").exists)
    (trace.folder / "blocked").unlink()
    finish(job)

    assert trace.report().rows(COUNT) == [(3_000_000, 3_000_000)]
    assert trace.report().rows(TOLD) == []


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_report_takes_few_writes_where_they_are_slow(trace, disk, subject, ranks):
    """Built in place, it takes hundreds."""
    for name in ("out", "tmp"):
        (trace.folder / name).mkdir()
    if shutil.disk_usage(trace.folder).free < 6 * 2**30:
        pytest.skip("the temporary folder has too little room to be used")
    (trace.folder / "slow").touch()
    launcher = ["mpirun.openmpi", "-n", ranks] if ranks else []
    env = {"LD_PRELOAD": str(disk), "TMPDIR": str(trace.folder / "tmp")}
    trace("-t", "nvtx", "-o", "out/r", *launcher, subject, "plain", 300_000, env=env)

    assert 0 < (trace.folder / "slow").stat().st_size < (40 if ranks else 6)
    report = trace.report("out/r")
    assert report.rows(COUNT) == [((ranks or 1) * 300_000,) * 2]
    assert report.column("PRAGMA integrity_check") == ["ok"]
    assert report.path.stat().st_mode == (trace.folder / "slow").stat().st_mode
    if ranks:
        trace("merge", "out/r", "--shards", "-o", "out/sharded", env=env)
        assert trace("sql", "out/sharded", COUNT, "-f", "csv").stdout.split()[1] == "600000,600000"
    assert not list(trace.folder.rglob(".trace-partial-*"))


def test_the_queue_is_bounded_and_a_long_stall_is_a_warning(trace, start):
    """The names are 120 MB, which compress to about 100."""
    job = start("touch blocked noise 4000 touch through")
    [recorder] = wait_until(lambda: named(family(job.pid), "trace-recorder"))

    def peak_mib():
        status = Path(f"/proc/{recorder}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024

    wait_until(lambda: peak_mib() > 64)
    time.sleep(1)
    peak, was_through = peak_mib(), (trace.folder / "through").exists()
    (trace.folder / "blocked").unlink()
    done = finish(job)

    assert peak < 90 and not was_through
    assert trace.report().rows(COUNT) == [(4000, 4000)]
    assert re.search(r"warning.*waited for the recorder", done.stderr)


@pytest.mark.parametrize("error, code", [(errno.EDQUOT, "disk-full"), (errno.EIO, "write-failed")])
def test_a_lasting_error_is_told_with_its_cause_and_extent(trace, start, error, code):
    job = start(f"numbered 100 await go touch errno-{error} tick 150")
    await_logged(trace, 100)
    (trace.folder / "go").touch()
    done = finish(job)

    report = trace.report()
    assert report.rows(COUNT) == [(100, 100)]
    assert report.rows(TOLD) == [(code, "warning")]
    [(lost, span, message, since)] = report.rows(
        "SELECT lost, end - start, message, start FROM diagnostics WHERE code = ?", code
    )
    assert lost == 150 and span >= 1.5e9 and os.strerror(error) in message
    assert report.value("SELECT max(end) FROM recorded") == since
    assert "killed" not in done.stderr


def test_the_cause_outlives_the_job(trace, start):
    job = start(f"numbered 100 await go touch errno-{errno.EDQUOT} numbered 7", "--no-merge")
    await_logged(trace, 100)
    (trace.folder / "go").touch()

    assert "Disk quota exceeded" in finish(job).stderr
    assert trace.merged().rows("SELECT code, lost FROM diagnostics") == [("disk-full", 7)]


def test_one_failed_write_costs_nothing(trace, start):
    finish(start(f"tick 10 touch once-{errno.EIO} tick 40"))

    assert trace.report().rows(COUNT) == [(50, 50)]
    assert trace.report().rows(TOLD) == [("write-retried", "info")]


def test_a_quota_that_is_raised_in_time_costs_nothing(trace, start):
    job = start(f"touch errno-{errno.EDQUOT} plain 100000 await go plain 5", "--no-merge")
    wait_until(lambda: list(trace.folder.glob("report1.ranks/*.failed")))
    (trace.folder / f"errno-{errno.EDQUOT}").unlink()
    (trace.folder / "go").touch()
    finish(job)

    assert trace.merged().rows(COUNT) == [(100_005, 100_005)]
    assert trace.report().rows(TOLD) == [("write-retried", "info")]
    assert not list(trace.folder.glob("report1.ranks/*.failed"))
