"""Finds and signals the processes that a test started. No other file of the tests sends a signal.

A pid is trusted only if it is that of a child which has not been waited for, or of a process that
works in the test's own folder.
"""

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


def working_in(folder, pids):
    def works_there(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/cwd").samefile(folder)
        return False

    return [*filter(works_there, pids)]


def on_nodes(cluster, folder):
    """The cluster's processes that work in the folder. A pid that one of them reports of itself
    is no use, since each node has its own pid namespace."""
    recorded = [int(word) for word in (cluster.folder / "pids").read_text().split()]
    hosts = working_in(cluster.folder, recorded)
    return working_in(folder, [pid for host in hosts for pid in family(host)])


def send(folder, pids, number):
    """Only to processes in the test's own folder, so that a wrong or reused pid harms no other."""
    for pid in working_in(folder, pids):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def send_to_groups(folder, pids, number):
    """To the process group of each, unless that is the group of the tests themselves."""
    for pid in working_in(folder, pids):
        with contextlib.suppress(ProcessLookupError):
            group = os.getpgid(pid)
            assert group != os.getpgrp(), "start it with harness.start"
            os.killpg(group, number)


def signal_job(job, number):
    """To the one process that `harness.start` or `Popen` gave."""
    job.send_signal(number)


def signal_group(job, number):
    """To the process group of what `harness.start` gave, while its number cannot be another's."""
    if job.returncode is None:
        os.killpg(job.pid, number)


def kill_at_once(folder, pids):
    """Stops them first, so that none can react to another's death."""
    send(folder, pids, signal.SIGSTOP)
    send(folder, pids, signal.SIGKILL)
