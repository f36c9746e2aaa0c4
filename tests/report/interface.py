"""What a build offers to scripts: its options, views, columns, keys and routes.

interface-N.json is this description of release N, and is never made anew. The first also has the
options of nsys that the help leaves out. The description of another build is printed by:

    PYTHONPATH=tests python3 tests/report/interface.py PATH_OF_TRACE
"""

import csv
import json
import re
import sys
import tempfile
from pathlib import Path

from harness import Tracer
from report.released import unpack
from view.client import Viewer

# Between them, these runs have every sort of row that an answer can hold.
VARIED_RUNS = ["killed", "serial", "osrt", "halo", "ocean"]
OPTION_ROW = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)( \S)?", re.MULTILINE)


def keys_of(value, path=""):
    """The path to each key of a JSON value. A key that is an id counts as `*`."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path + "[]")}
    found = set()
    for key, item in value.items() if isinstance(value, dict) else []:
        own = f"{path}.{'*' if key.isdigit() else key}"
        found |= {own} | keys_of(item, own)
    return found


def header_of(text):
    return next(csv.reader(text.splitlines()))


def options_of(trace):
    """With `=` after one that takes a value, and its letter as an option of its own."""
    listing = trace("--help").stdout.split("For example")[0]
    return {
        f"options of {name}": {
            f"{letter} {word}{'=' * bool(value)}".strip()
            for short, word, value in OPTION_ROW.findall(trace(name, "--help").stdout)
            for letter in ("", short)
        }
        for name in re.findall(r"^  ([a-z][a-z-]*)  ", listing, re.MULTILINE)
    }


def columns_of(trace, name):
    """Of each view, each report of `stats`, and every other answer in CSV."""
    views = json.loads(trace("sql", name, "--schema", "--format", "json").stdout)
    columns = {f"view {row['view']}": row["columns"].split(", ") for row in views}
    reports = re.findall(r"^(\w+)  ", trace("stats", "--help-reports").stdout, re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder:
        trace("stats", name, "--report", ",".join(reports), "-o", f"{folder}/stats")
        for report in reports:
            columns[f"stats {report}"] = header_of(Path(f"{folder}/stats_{report}.csv").read_text())
    columns["status"] = header_of(trace("status", name, "--format", "csv").stdout)
    columns["diff"] = header_of(trace("diff", name, name, "--format", "csv").stdout)
    columns["export"] = header_of(trace("export", name, "--type", "csv", "-o", "-").stdout)
    return columns


def route_answers(viewer):
    """Asks every route, and gives the answers that are JSON."""
    answers = {"analyze": viewer.ask("analyze", "")}
    viewer.await_analysis()
    for route in ("report", "timeline", "critical-path", "statistics"):
        answers[route] = viewer.ask(route)
    answers["links"] = viewer.ask("links", width=8192)
    answers["flame"] = [viewer.ask("flame", of=what) for what in ("events", "samples")]
    answers["search"] = viewer.ask("search", text="mpi_")
    answers["sql"] = viewer.ask("sql", "SELECT min(event_id) FROM events GROUP BY source, name")
    events = answers["sql"]["results"][0]["rows"]
    answers["event"] = [viewer.ask("event", event_id=event) for [event] in events]
    status, page = viewer.route("overview")
    assert status == 200 and b"</" in page
    status, cells = viewer.route("activity", width=10, rows=1)
    assert (status, len(cells)) == (200, 4 * 10)
    return answers


def json_keys_of(trace, name):
    commands = {
        "analyze": ["analyze", name, "--threshold", 0, "--format", "json"],
        "stats": ["stats", name, "--format", "json"],
        "status": ["status", name, "--format", "json"],
        "diff": ["diff", name, name, "--format", "json"],
        "export": ["export", name, "--type", "json", "-o", "-"],
    }
    answers = {title: json.loads(trace(*words).stdout) for title, words in commands.items()}
    with tempfile.TemporaryDirectory() as cache:
        viewer = Viewer(trace.path, trace.report(name).path, "--cache", cache)
        try:
            answers |= {f"route {route}": each for route, each in route_answers(viewer).items()}
        finally:
            viewer.stop()
    return {f"keys of {title}": keys_of(answer) for title, answer in answers.items()}


def describe(trace):
    """`columns` are in their order. The order of `names` means nothing."""
    names = options_of(trace)
    for run in VARIED_RUNS:
        for title, keys in json_keys_of(trace, run).items():
            names[title] = names.get(title, set()) | keys
    return {
        "columns": columns_of(trace, "halo"),
        "names": {title: sorted(found) for title, found in names.items()},
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        unpack(scratch)
        parts = describe(Tracer(Path(sys.argv[1]).resolve(), Path(scratch) / "reports"))
    texts = (
        f'"{part}": {{\n'
        + ",\n".join(f' "{title}": {json.dumps(words)}' for title, words in lists.items())
        for part, lists in parts.items()
    )
    print("{" + "\n},\n".join(texts) + "\n}}")
