#!/usr/bin/env python3
"""Memory over a long run: a program that keeps making threads, children and new names is traced,
and its resident memory and the recorder's are printed as time passes."""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

from overhead import SOURCES, header_flags

READINGS = 10


def resident_mib(supervisor: int) -> dict[str, float]:
    children = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
    found = {}
    for pid in [supervisor, *children]:
        status = dict(re.findall(r"(\w+):\s+(\S+)", Path(f"/proc/{pid}/status").read_text()))
        found[status["Name"]] = int(status["VmRSS"]) / 1024
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    seconds = options.minutes * 60

    with tempfile.TemporaryDirectory() as folder:
        source = str(SOURCES / "churn.c")
        build = ["mpicc.openmpi", "-O2", "-pthread", "-o", "churn", source, *header_flags()]
        subprocess.run(build, cwd=folder, check=True)
        command = [options.trace, "-t", "mpi,nvtx", "./churn", str(int(seconds) + 2)]
        with subprocess.Popen(command, cwd=folder) as job:
            print("| Minute | Program (MiB) | Recorder | Supervisor |\n|---|---|---|---|")
            for reading in range(1, READINGS + 1):
                time.sleep(seconds / READINGS)
                mib = resident_mib(job.pid)
                cells = [f"{mib[name]:.1f}" for name in ("churn", "trace-recorder", "trace")]
                print(f"| {options.minutes * reading / READINGS:g} |", " | ".join(cells), "|")
        query = "SELECT count(*) AS events, (SELECT sum(lost) FROM diagnostics) AS lost FROM events"
        subprocess.run([options.trace, "sql", "report1", query], cwd=folder, check=True)


if __name__ == "__main__":
    main()
