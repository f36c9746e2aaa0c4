#!/usr/bin/python3
"""The viewer on a small and a large report with as many ranks: how long Chromium takes from a
change of address to the finished picture, and the memory of the server and of the tab. Before that,
the time to the large report's first picture; and after it, the flame graph of many deep samples."""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paired import mean_interval
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

GENERATOR = Path(__file__).resolve().parents[2] / "build/tools/benchmarks/scale/generate-run"
SMALL_EVENTS = 1_000_000
FIRST_PICTURE_S = 5
SAMPLES = 50_000
STACK_DEPTH = 100
FLAGS = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
FLAGS += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1400,1000"]

# Gives the milliseconds until no request is under way and nothing is left to draw.
SHOW = """
const [address, done] = arguments;
const start = performance.now();
const original = window.fetch;
let pending = 0;
window.fetch = (...what) => {
  pending++;
  return original(...what).finally(() => pending--);
};
const isBusy = () => pending || document.querySelector("main[aria-busy=true]:not([hidden])");
const check = () => {
  if (isBusy()) return setTimeout(check, 1);
  window.fetch = original;
  const trouble = document.getElementById("trouble").textContent;
  requestAnimationFrame(() => setTimeout(() => done([performance.now() - start, trouble])));
};
window.addEventListener("hashchange", () => setTimeout(check, 1), { once: true });
location.hash = address;"""

# Returns when the page has drawn what the selector finds.
AWAIT = """
const [selector, done] = arguments;
const check = () => document.querySelector(selector)
  ? requestAnimationFrame(() => setTimeout(done)) : setTimeout(check, 10);
check();"""


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cpu_seconds(pid: int) -> float:
    """Reads the clock that clock_getcpuclockid() would name."""
    return time.clock_gettime(~pid << 3 | 2)


def descendants(pid: int) -> Iterator[int]:
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            yield child
            yield from descendants(child)


def ask(trace: str, report: Path, query: str) -> int:
    command = [trace, "sql", str(report), f"SELECT ({query}) AS value", "--format", "json"]
    return int(json.loads(subprocess.check_output(command))[0]["value"])


def generate(trace: str, name: Path, ranks: int, events: int) -> Path:
    subprocess.run([GENERATOR, name, "--ranks", str(ranks), "--events", str(events)], check=True)
    subprocess.run([trace, "merge", name], check=True)
    return name.with_suffix(".sqlite")


def add_deep_samples(report: Path) -> None:
    """Each stack branches off an earlier one at any depth, so that nearly all differ."""
    dice = random.Random(1)
    stacks: dict[tuple[int | None, int], int] = {}
    paths: list[list[int]] = [[]]
    for _ in range(SAMPLES):
        path = dice.choice(paths)[: dice.randrange(STACK_DEPTH // 2, STACK_DEPTH)]
        while len(path) < STACK_DEPTH:
            key = (path[-1] if path else None, dice.randrange(1, 2001))
            path.append(stacks.setdefault(key, dice.getrandbits(62)))
        paths.append(path)
    with contextlib.closing(sqlite3.connect(report)) as db, db:
        threads = db.execute("SELECT process_id, tid FROM threads").fetchall()
        db.executemany(
            "INSERT INTO _frame (frame_id, function) VALUES (?, ?)",
            ((number, f"function_{number}") for number in range(1, 2001)),
        )
        db.executemany(
            "INSERT INTO _stack (stack_id, caller_id, frame_id) VALUES (?, ?, ?)",
            sorted((stack_id, *key) for key, stack_id in stacks.items()),
        )
        db.executemany(
            "INSERT INTO _sample (process_id, tid, time, stack_id, period_ns)"
            " VALUES (?, ?, ?, ?, 1000)",
            ((*dice.choice(threads), 1000 * turn, path[-1]) for turn, path in enumerate(paths[1:])),
        )


def start_browser(stack: contextlib.ExitStack) -> Any:
    options: Any = webdriver.ChromeOptions()
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = Service(shutil.which("chromedriver") or "chromedriver")
    browser: Any = webdriver.Chrome(service=service, options=options)
    stack.callback(browser.quit)
    browser.set_script_timeout(200)
    return browser


def show_report(
    browser: Any, trace: str, report: Path, cache: Path, stack: contextlib.ExitStack
) -> "subprocess.Popen[bytes]":
    """Returns the server, once the first picture has been drawn."""
    command = [trace, "view", str(report), "--cache", str(cache), "--time-limit", "100s"]
    server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stack.callback(server.terminate)
    assert server.stdout
    browser.get(server.stdout.readline().decode())
    browser.execute_async_script(AWAIT, "#overview svg")
    return server


def first_picture_s(trace: str, report: Path, is_from_disk: bool) -> float:
    with contextlib.ExitStack() as stack:
        cache = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        browser = start_browser(stack)
        if is_from_disk:
            with report.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        began = time.monotonic()
        show_report(browser, trace, report, cache, stack)
        seconds = time.monotonic() - began
    return seconds


def time_first_pictures(trace: str, report: Path, repeats: int) -> None:
    rounds = [
        [first_picture_s(trace, report, is_from_disk) for is_from_disk in (True, False)]
        for _ in range(repeats)
    ]
    print("| The first picture, without an index | s (95% interval) | Slowest | Target |")
    print("|---|---|---|---|")
    for label, times in zip(["From the disk", "From the page cache"], zip(*rounds)):
        mean = mean_interval([*times])
        verdict = f"{FIRST_PICTURE_S}: {mean.verdict(FIRST_PICTURE_S)}"
        print(f"| {label} | {mean.text('.1f')} | {max(times):.1f} | {verdict} |")
    print(flush=True)


class Viewing:
    """A browser, and a server of its own."""

    def __init__(self, trace: str, report: Path, cache: Path, stack: contextlib.ExitStack) -> None:
        self.browser = start_browser(stack)
        began = time.monotonic()
        self.server = show_report(self.browser, trace, report, cache, stack)
        while not self.ask("opening")["is_indexed"]:
            time.sleep(0.2)
        self.opening = time.monotonic() - began, cpu_seconds(self.server.pid)
        self.facts = self.ask("report")
        while self.ask("report")["analysis"] == "running":
            time.sleep(1)
        self.browser.execute_async_script(AWAIT, "#split")

    def ask(self, route: str) -> dict[str, Any]:
        script = f"return fetch('api/v1/{route}').then((answer) => answer.json())"
        return dict(self.browser.execute_script(script))

    def views(self) -> dict[str, str]:
        end, middle = self.facts["end"], self.facts["end"] * 9 // 10
        opened = "tab=timeline" + "".join(f"&reveal=0.{rank}" for rank in range(8))
        return {
            "Overview": "tab=overview",
            "Whole run, all ranks": "tab=timeline",
            "Whole run, 8 ranks open": opened,
            "1 ms, all ranks": f"tab=timeline&from={middle}&to={middle + 10**6}",
            "1 ms, 8 ranks open": f"{opened}&from={middle}&to={middle + 10**6}",
            "An event's details": f"tab=timeline&event={self.facts['events'] // 2}",
            "Statistics of half the run": f"{opened}&select_from={end // 2}&select_to={end}",
        }

    def show(self, address: str, turn: int) -> tuple[float, float]:
        """Milliseconds in all, and of the server's CPU."""
        before = cpu_seconds(self.server.pid)
        ms, trouble = self.browser.execute_async_script(SHOW, f"{address}&turn={turn}")
        if trouble:
            raise SystemExit(f"{address}: {trouble}")
        return ms, 1000 * (cpu_seconds(self.server.pid) - before)

    def tab_mib(self) -> float:
        return max(
            peak_mib(pid)
            for pid in descendants(self.browser.service.process.pid)
            if b"--type=renderer" in Path(f"/proc/{pid}/cmdline").read_bytes()
        )


def print_row(label: str, small: float, large: float) -> None:
    print(f"| {label} | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)


def compare(pair: list[Viewing], repeats: int) -> None:
    small, large = pair
    print(f"{len(large.facts['ranks']):,} ranks; medians of {repeats}\n")
    print(f"| | {small.facts['events']:,} events | {large.facts['events']:,} events | Ratio |")
    print("|---|---|---|---|")
    # The page keeps what it last drew, so no view follows itself.
    times: dict[str, list[list[tuple[float, float]]]] = {view: [] for view in small.views()}
    for number in range(repeats):
        for view, turns in times.items():
            turns.append([each.show(each.views()[view], number) for each in pair])
    for view, turns in times.items():
        for kind, label in enumerate([f"{view} (ms)", "&emsp;the server's CPU"]):
            medians = [statistics.median(turn[side][kind] for turn in turns) for side in (0, 1)]
            print_row(label, medians[0], medians[1])
    print_row("First opening, to index (s)", small.opening[0], large.opening[0])
    print_row("&emsp;the server's CPU", small.opening[1], large.opening[1])
    print_row("Server's peak (MiB)", peak_mib(small.server.pid), peak_mib(large.server.pid))
    print_row("Tab's peak (MiB)", small.tab_mib(), large.tab_mib())


def time_flames(viewing: Viewing, repeats: int) -> None:
    print(f"\n| {SAMPLES:,} samples, {STACK_DEPTH} frames deep | ms |\n|---|---|")
    for label, address in [
        ("Flame graph", "tab=flame"),
        ("With a search", "tab=flame&flame_text=function_1"),
        ("The difference between two ranks", "tab=flame&flame_rank=0.0&flame_versus=0.1"),
    ]:
        ms = statistics.median(viewing.show(address, turn)[0] for turn in range(repeats))
        print(f"| {label} | {ms:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", default="trace", help="the command to measure")
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--events", type=int, default=100_000_000, help="of the large report")
    parser.add_argument("--large", type=Path, help="a report of generate-run's, to save making one")
    parser.add_argument("--small", type=Path, help="the same")
    parser.add_argument("--cache", type=Path, help="keep the indexes here, for another run")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--flame", action="store_true", help="time only the flame graph")
    options = parser.parse_args()
    trace = options.trace

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cache = options.cache or folder / "cache"
        if not options.flame:
            large = options.large or generate(
                trace, folder / "large", options.ranks, options.events
            )
            time_first_pictures(trace, large, options.repeats)
            ranks = ask(trace, large, "SELECT count(DISTINCT rank) FROM processes")
            small = options.small or generate(trace, folder / "small", ranks, SMALL_EVENTS)
            pair = [Viewing(trace, each, cache, stack) for each in (small, large)]
            compare(pair, options.repeats)
        sampled = generate(trace, folder / "sampled", 4, 10_000)
        add_deep_samples(sampled)
        time_flames(Viewing(trace, sampled, cache, stack), options.repeats)


if __name__ == "__main__":
    main()
