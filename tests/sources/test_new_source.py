"""A new source of ranges is one folder and one line, and then every command knows it."""

import csv
import json
import re
import shutil
import sys

import pytest
from export import perfetto
from harness import ROOT, Tracer, copy_tree, need, run
from stats.runs import ask, pick
from view.client import Viewer

CALLS = [("advect", 3), ("filter", 3)]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    tree = copy_tree(tmp_path_factory.mktemp("new-source"))
    shutil.copytree(ROOT / "tests/workloads/sources/phases", tree / "collectors/phases")
    top, opening = tree / "meson.build", "source_folders = [\n"
    top.write_text(top.read_text().replace(opening, f"{opening}  'collectors/phases',\n"))
    return tree


@pytest.fixture(scope="module")
def traced(tree, workloads):
    """That tree's `trace`, in a folder with a report of phases. Only what it needs is built."""
    options = ["-Dbuildtype=plain", "-Dwerror=true", "-Dcuda=disabled", "-Dsampler=disabled"]
    run(["meson", "setup", "build", *options], tree)
    libraries = [f"collectors/{name}/libtrace-{name}.so" for name in ("core", "phases")]
    libraries.append("collectors/phases/libtrace-phases-entry.so")
    run(["ninja", "cli/trace", *libraries], tree / "build", timeout=900)
    for folder, files in {"bin": ["cli/trace"], "lib/trace": libraries}.items():
        (tree / "prefix" / folder).mkdir(parents=True)
        for file in files:
            shutil.copy(tree / "build" / file, tree / "prefix" / folder)
    trace = Tracer(tree / "prefix/bin/trace", tree.parent)
    trace("-t", "phases", workloads.build("sources/phased.c", "-ldl"))
    return trace


def test_the_command_offers_it(traced, tree, workloads):
    assert "phases" in traced("profile", "--help").stdout
    assert "phases" in traced("-t", "unheard", "true", status=None).stderr
    assert re.search(r"sources +phases;", traced("doctor", status=None).stdout)
    assert "### `phases`" in run([sys.executable, "tools/generate/schema.py"], tree).stdout
    traced("-o", "default", workloads.build("sources/phased.c", "-ldl"), status=3)


def test_its_silence_is_explained(traced):
    warning = traced("-t", "phases", "-o", "empty", "true").stderr
    assert "phases recorded nothing: the program began no phase" in warning


def test_a_note_for_every_source_covers_it(traced):
    traced("-t", "phases", "--delay", "60m", "-o", "late", "true")
    rows = traced.report("late").rows("SELECT code, severity FROM diagnostics")
    assert ("ended-before-delay", "warning") in rows and "empty-phases" not in dict(rows)


def test_sql_has_its_events_and_its_view(traced):
    report = traced.report()
    assert report.rows("SELECT DISTINCT source, role FROM events") == [("phases", "range")]
    assert report.column("SELECT iteration FROM phases WHERE name = 'filter'") == [0, 1, 2]


def test_stats_has_its_ranges(traced):
    ranges = ask(traced, "stats", "report1", "--report", "ranges")
    assert pick(ranges, "name count") == CALLS
    assert ask(traced, "stats", "report1", "--report", "calls") == []


def test_analyze_puts_its_ranges_on_the_critical_path(traced):
    path = json.loads(traced("analyze", "report1", "--format", "json").stdout)["critical_path"]
    assert "advect" in json.dumps(path) and "filter" in json.dumps(path)
    query = "SELECT DISTINCT range_name FROM critical_path WHERE range_name NOT NULL ORDER BY 1"
    assert pick(ask(traced, "sql", "report1", query), "range_name") == [("advect",), ("filter",)]


def test_the_viewer_has_its_ranges(traced):
    viewer = Viewer(traced.path, traced.report().path, "--cache", traced.folder / "cache")
    try:
        timeline, statistics = viewer.ask("timeline"), viewer.ask("statistics")
    finally:
        viewer.stop()
    assert [(each["name"], each["calls"]) for each in statistics["names"]] == CALLS
    [track] = [track for track in timeline["tracks"] if track["rows"]]
    names = [[timeline["names"][str(piece[2])]["name"] for piece in row] for row in track["rows"]]
    assert names == [["advect"] * 3, ["filter"] * 3]


@pytest.mark.parametrize("name", ["out.pftrace", "out.json"])
def test_perfetto_reads_its_ranges(traced, name):
    traced("export", "report1", "-o", name)
    query = "SELECT name, count(*) FROM slice WHERE category = 'phases' GROUP BY 1 ORDER BY 1"
    assert perfetto.ask(traced.folder / name, query) == [CALLS]


def test_otf2_has_its_ranges(traced):
    traced("export", "report1", "--type", "otf2", "-o", "archive")
    text = run([need("otf2-print"), "-A", "archive/traces.otf2"], traced.folder).stdout
    assert re.findall(r'^ENTER .* Region: "(\w+)"', text, re.M) == ["advect", "filter"] * 3
    assert re.search(r'Name: "advect".* Role: CODE, Paradigm: "?USER', text)


def test_csv_and_html_have_its_ranges(traced):
    rows = csv.DictReader(traced("export", "report1", "--type", "csv", "-o", "-").stdout.split())
    assert [row["name"] for row in rows] == ["advect", "filter"] * 3
    assert "advect" in traced("export", "report1", "--type", "html", "-o", "-").stdout
