"""An export has its name only once it is whole, and replaces nothing unasked."""

import os
import pty
import re
import resource
import signal
import time

import pytest
from harness import finish, wait_until
from processes import signal_job

NAMES = ["out.pftrace", "out.json", "out.csv", "out.otf2", "out.sqlite"]


def heed_ctrl_c():
    """A shell makes its background jobs ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("name", NAMES)
def test_ctrl_c_leaves_nothing(trace, generated, name):
    job = trace.start("export", generated(2, 250_000).path, "-o", name, preexec_fn=heed_ctrl_c)
    wait_until(lambda: list(trace.folder.iterdir()))
    signal_job(job, signal.SIGINT)
    finish(job, status=-signal.SIGINT)
    assert not list(trace.folder.iterdir())


@pytest.mark.parametrize("name", [*NAMES, "out.html"])
def test_a_failed_write_keeps_the_earlier_export(trace, story, halo, name):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in trace.folder.rglob("*")}

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    trace("export", halo.path, "-o", name)
    earlier = contents()
    assert "-f to overwrite" in trace("export", story.path, "-o", name, status=2).stderr
    failed = trace("export", story.path, "-f", "-o", name, status=2, preexec_fn=limit_files)
    assert f"cannot write {name}" in failed.stderr and contents() == earlier
    trace("export", story.path, "-f", "-o", name)
    assert contents() != earlier


def test_progress_shows_only_on_a_terminal(trace, generated):
    """The export waits for its reader, so it lasts long enough."""
    screen, terminal = pty.openpty()
    words = ["export", generated(2, 250_000).path, "-t", "json", "-o", "-"]
    jobs = [trace.start(*words, stderr=terminal, env={"TERM": "xterm"}), trace.start(*words)]
    for job in jobs:
        job.stdout.read(1)
    time.sleep(0.6)
    assert [finish(job).stderr for job in jobs] == [None, ""]
    os.close(terminal)
    assert re.search(rb"exporting.* \d+%", os.read(screen, 65536))
    os.close(screen)


@pytest.mark.parametrize(
    "words, cure",
    [
        ([], "-o PATH"),
        (["-o", "out"], "give --type"),
        (["-o", "out", "--type", "png"], "give --type"),
        (["-o", "out.svg", "--figure", "pie"], "timeline, heat, matrix or iterations"),
        (["-o", "out.csv", "--figure", "heat"], "--type svg"),
        (["-o", "missing/out.csv"], "another path"),
        (["-o", ".", "--type", "csv"], "is a folder"),
        (["-o", "-", "--type", "otf2"], "several files"),
        (["-o", "{report}", "--type", "csv", "-f"], "is a report"),
        (["-o", "{report}", "-f"], "is a report"),
        (["-o", "-", "--type", "sqlite"], "give -o a file"),
        (["-o", "out.csv", "--ranks", "7"], "none of the ranks"),
        (["-o", "out.csv", "--ranks", "a"], "0,8-15"),
        (["-o", "out.csv", "--time", "2s/1s"], "2s/1s"),
        (["-o", "out.csv", "--time", "1000s/"], "outside"),
    ],
)
def test_bad_requests_get_one_line(trace, story, words, cure):
    words = [word.format(report=story.path) for word in words]
    [line] = trace("export", story.path, *words, status=2).stderr.splitlines()
    assert cure in line and not list(trace.folder.iterdir())
