#!/usr/bin/env python3
"""What the source nccl adds to NCCL's quickest operation: a group with a small message to itself.
The tools take turns in random order."""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parent / "cuda" / "messages.c"
TOOLS: dict[str, list[str]] = {
    "bare": [],
    "trace, without nccl": ["trace", "-f", "true", "-o", "timed", "-t", "cuda,nvtx"],
    "trace": ["trace", "-f", "true", "-o", "timed"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--nccl", default=sys.prefix, help="a folder with NCCL somewhere below it")
    options = parser.parse_args()
    library = min(Path(options.nccl).rglob("libnccl.so.*"), default=None)
    if not library:
        raise SystemExit(f"{options.nccl} has no NCCL; name another folder with --nccl")
    flags = [f"-I{library.parent.parent}/include", f"-Xlinker={library},-rpath,{library.parent}"]
    times: dict[str, list[int]] = {tool: [] for tool in TOOLS}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["nvcc", "-O2", "-o", "messages", SOURCE, *flags], cwd=folder, check=True)
        for _ in range(options.rounds):
            for tool in random.sample(list(TOOLS), len(TOOLS)):
                command = [*TOOLS[tool], "./messages"]
                done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
                times[tool].append(int(done.stdout.split()[-1]))
    for tool, rounds in times.items():
        print(f"{tool:22}{statistics.median(rounds):8.0f} ns  ({min(rounds)}-{max(rounds)})")


if __name__ == "__main__":
    main()
