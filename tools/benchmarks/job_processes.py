"""Finds and signals the processes of a job that has a folder of its own, whoever their parent is."""

import contextlib
import os
import signal
from collections.abc import Iterable
from pathlib import Path


def processes_in(folder: Path) -> dict[int, str]:
    """With the names of their programs."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (path / "cwd").samefile(folder):
                found[int(path.name)] = (path / "exe").readlink().name
    return found


def send(pids: Iterable[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
