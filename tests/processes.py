"""Finds and ends the processes that a test started."""

import contextlib
import os
import signal
from pathlib import Path


def family(pid):
    """A process and all its descendants."""
    found = [pid]
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in path.read_text().split():
                found += family(int(child))
    return found


def status_of(pid, field):
    """A field of /proc/PID/status, or None for a process that is gone."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return line.split()[1]
    return None


def is_alive(pid):
    return status_of(pid, "State") not in (None, "Z", "X")


def named(pids, name):
    return [pid for pid in pids if status_of(pid, "Name") == name]


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def kill_at_once(pids):
    """Stops them first, so that none can react to another's death."""
    send(pids, signal.SIGSTOP)
    send(pids, signal.SIGKILL)
