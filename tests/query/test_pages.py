"""docs/schema.md is current, and each query of docs/sql.md gives what its heading promises."""

import re
import sys

import pytest
from harness import ROOT, copy_tree, run
from stats.runs import ask, event, make, pick, recorded

COOKBOOK = dict(
    re.findall(r"^### (.*)\n\n```sql\n((?s:.*?))```", (ROOT / "docs/sql.md").read_text(), re.M)
)
PAGEABLE = [
    (rank, way, 5, 5 * 4096) for rank in (0, 1) for way in ("device to host", "host to device")
]
# The log that is asked, the columns, and the rows that come first. In `halo`, rank 1 spins longer.
ANSWERS = {
    "Time in each MPI call": ("halo", "name calls", [("MPI_Init", 2)]),
    "The slowest rank in each range": ("made", "name rank times_the_mean", [("step", 1, 1.5)]),
    "How a range's length varies": ("made", "name count median_ms", [("step", 2, 200 / 1e6)]),
    "MPI time within each range": ("halo", "name calls", [("step", 20), ("exchange", 10)]),
    "Bytes between the programs of a coupled job": (
        "halo",
        "sender receiver messages bytes",
        [("halo", "halo", 10, 10 * 4096)],
    ),
    "Who kept whom waiting": ("halo", "late_rank rank kind", [(1, 0, "late-sender")]),
    "Who comes last to collectives": ("halo", "rank", [(0,)]),
    "What was unfinished at the end": ("made", "rank name start", [(1, "MPI_Recv", 400)]),
    "Kernels by the range that launched them": (
        "halo",
        "range_name name count",
        [("compute", "spin(long long)", 10)],
    ),
    "Copies from or to pageable memory": ("halo", "rank direction copies bytes", PAGEABLE),
    "What the critical path is made of": ("halo", "source name", [("mpi", "MPI_Init")]),
    "Whether anything was lost": ("illegal", "code", [("gpu-fault",)]),
}


@pytest.mark.parametrize("heading", sorted({*COOKBOOK, *ANSWERS}))
def test_cookbook(trace, heading):
    name, columns, first_rows = ANSWERS[heading]
    if name == "made":
        slow = [event("nvtx", "step", 0, 300), event("mpi", "MPI_Recv", 400, None)]
        make(trace, ("p", [event("nvtx", "step", 0, 100)]), ("p", slow))
    else:
        recorded(trace, name)
    rows = pick(ask(trace, "sql", name, COOKBOOK[heading]), columns)
    assert rows[: len(first_rows)] == first_rows


def test_the_schema_page_is_current():
    made = run([sys.executable, "-B", "tools/generate/schema.py"], ROOT).stdout
    is_current = made == (ROOT / "docs/schema.md").read_text()
    assert is_current, "run tools/generate/schema.py > docs/schema.md"


def test_the_schema_page_has_every_view_of_a_report(trace):
    page = (ROOT / "docs/schema.md").read_text()
    report = recorded(trace, "halo")
    for view, columns in pick(ask(trace, "sql", "halo", "--schema"), "view columns"):
        listed = ", ".join(f"`{column}`" for column in columns.split(", "))
        assert re.search(rf"^### `{view}`\n\n.+\n\nColumns: {listed}$", page, re.M), view
        if f"### `{view}`" not in page.partition("## Tables that `trace sql` computes")[2]:
            report.rows(f"SELECT * FROM {view}")


@pytest.mark.parametrize(
    "before, after, complaint",
    [
        ("-- One row: a mark.\n", "", "above the view nvtx_marks"),
        ("r.identifier, r.name", "r.identifier, r.name, 1 AS novel", "novel of nvtx_resources"),
        ("--   type: ", "--   type, gone: ", "nvtx_resources has no column gone"),
    ],
)
def test_an_undescribed_view_or_column_is_refused(tmp_path, before, after, complaint):
    tree = copy_tree(tmp_path)
    views = tree / "collectors/nvtx/views.sql"
    views.write_text(views.read_text().replace(before, after))
    assert complaint in run([sys.executable, "tools/generate/schema.py"], tree, status=1).stderr


def test_comments_are_not_stored(trace):
    trace("true")
    assert trace.report().column("SELECT name FROM sqlite_master WHERE sql LIKE '%-- %'") == []
