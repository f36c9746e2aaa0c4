#!/usr/bin/env python3
"""The time of a kernel launch: bare, under `trace`, under nsys, and under a CUPTI client that
discards its records. The tools take turns, so that they meet the same machine."""

import argparse
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "cuda"
DISCARDING = "CUPTI, discarding"


def build(folder: Path) -> None:
    nvcc = shutil.which("nvcc")
    if not nvcc:
        raise SystemExit("nvcc is not on the PATH")
    toolkit = Path(nvcc).resolve().parent.parent
    cupti = min(toolkit.rglob("libcupti.so.??"), default=None)
    if not cupti:
        raise SystemExit(f"{toolkit} has no CUPTI")
    linking = [f"-I{toolkit}/extras/CUPTI/include", f"-Xlinker={cupti},-rpath,{cupti.parent}"]
    for words in (
        ["-arch=native", "-o", "launches", str(SOURCES / "launches.cu")],
        ["-shared", "-Xcompiler=-fPIC", "-o", "discard.so", str(SOURCES / "discard.c"), *linking],
    ):
        subprocess.run([nvcc, "-O2", *words], cwd=folder, check=True)


def measure(wrapper: list[str], folder: Path) -> tuple[int, int]:
    """The nanoseconds of a launch, and how many launches were made."""
    done = subprocess.run([*wrapper, "./launches"], cwd=folder, capture_output=True, text=True)
    found = re.search(r"ns per launch: (\d+), launches: (\d+)", done.stdout)
    if done.returncode or not found:
        raise SystemExit(f"{wrapper} failed:\n{done.stdout}{done.stderr}")
    return int(found[1]), int(found[2])


def check_report(path: Path, launches: int) -> None:
    """A tracer that loses kernels has not done the work that is timed."""
    report = sqlite3.connect(path)
    (kept,) = report.execute("SELECT count(*) FROM kernels WHERE start >= launch_start").fetchone()
    report.close()
    if kept != launches:
        raise SystemExit(f"{path} has {kept} of {launches} kernels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build(folder)
        trace = [str(Path(shutil.which(options.trace) or options.trace).resolve())]
        trace += ["-t", "cuda", "-f", "true", "-o", "timed"]
        discard = ["env", f"CUDA_INJECTION64_PATH={folder}/discard.so"]
        tools = {
            "bare": [],
            DISCARDING: discard,
            "trace": trace,
            "CUPTI, kernels only": [*discard, "KERNELS_ONLY=1"],
            "trace, kernels only": [*trace, "--cuda-kernels-only=true"],
        }
        if shutil.which(options.nsys):
            tools["nsys"] = [options.nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none"]
        times: dict[str, list[int]] = {tool: [] for tool in tools}
        for _ in range(options.rounds):
            for tool, wrapper in tools.items():
                each_ns, launches = measure(wrapper, folder)
                times[tool].append(each_ns)
                if tool.startswith("trace"):
                    check_report(folder / "timed.sqlite", launches)

    bare, floor = (statistics.median(times[tool]) for tool in ("bare", DISCARDING))
    print(f"{'':22}{'ns a launch':>12}{'range':>14}{'added':>8}{'to discarding':>15}")
    for tool, each in times.items():
        median = statistics.median(each)
        spread = f"{min(each)}-{max(each)}"
        print(f"{tool:22}{median:12.0f}{spread:>14}{median - bare:8.0f}{median / floor:15.2f}")


if __name__ == "__main__":
    main()
