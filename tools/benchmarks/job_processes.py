"""Finds and signals the processes of a job, whoever their parent is."""

import contextlib
import os
import signal
from collections.abc import Iterable
from pathlib import Path

MARK = "BENCHMARK_JOB"


def environment_in(folder: Path) -> dict[str, str]:
    """For the job's command. Its daemons keep this, though they leave the folder."""
    return {**os.environ, MARK: str(folder)}


def processes_in(folder: Path) -> dict[int, str]:
    """With the names of their programs."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(f"{MARK}={folder}") in (path / "environ").read_bytes().split(b"\0"):
                found[int(path.name)] = (path / "exe").readlink().name
    return found


def send(pids: Iterable[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
