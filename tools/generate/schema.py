#!/usr/bin/env python3
"""Prints docs/schema.md, from the records.def and views.sql files and the analysis's tables.

Usage: tools/generate/schema.py > docs/schema.md
"""

from __future__ import annotations

import re
import sqlite3
from pathlib import Path

from declarations import read_catalog, tables_of
from sql_modules import HEADING
from views import read_views

ROOT = Path(__file__).resolve().parents[2]
VIEW = re.compile(r"^((?:--.*\n)*)CREATE VIEW ([a-zA-Z]\w*)", re.MULTILINE)
# The folders whose views.sql is part of every report, by the page that explains them.
SECTIONS = [
    ("The run", "recording", ["report"]),
    ("MPI", "mpi", ["mpi", "collectors/sites"]),
    ("GPUs", "gpu", ["collectors/cuda", "collectors/openacc", "collectors/nccl"]),
    ("NVTX", "nvtx", ["collectors/nvtx"]),
    ("The system", "system", ["collectors/osrt", "collectors/openmp", "tracer/sampler"]),
    ("Analyses", "analysis", ["model"]),
    ("nsys's tables", "nsys", ["report/nsys"]),
]
INTRODUCTION = """\
# Schema

<!-- Made by tools/generate/schema.py from the views.sql files. -->

A report is a SQLite file that any client reads; [sql.md](sql.md) has queries to start from.
Views and columns are only ever added. Names that start with `_` are private, and may change.

A column means the same in every view that has it:

| Column | Meaning |
|---|---|
| `start`, `end`, `time`, `*_start`, `*_end` | Nanoseconds from the run's start, on the merged \
clock. `end` is NULL if no end was seen |
| `duration`, `*_ns` | Nanoseconds |
| `event_id`, `*_event` | A row of `events` |
| `process_id` | A row of `processes`. Unlike `pid` and `tid`, the `_id` columns are unique \
across hosts |
| `step` | The run's launches and spawned worlds, from 0 |
| `rank`, `*_rank`, `peer`, `root` | In `MPI_COMM_WORLD`; without MPI, the launcher's task id, \
or 0. Only `comm_rank` counts within a communicator |
| `source` | `mpi`, `nvtx`, `cuda` (host calls), `gpu` (device work), `openacc`, `nccl`, \
`osrt` or `openmp` |
| `count` | In `events`: 1, except for a loop of polling calls that was folded into one event |
| `device` | The process's own CUDA index |
"""


def empty_report() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    sources = ("common", "report", "tracer", "collectors", "mpi")
    paths = [path for folder in sources for path in sorted((ROOT / folder).rglob("records.def"))]
    catalog = read_catalog(paths)
    for name, table in tables_of(catalog.declarations).items():
        columns = ", ".join(f'"{column.name}"' for column in table.columns)
        db.execute(f"CREATE TABLE _{name} ({columns})")
    for _, _, folders in SECTIONS:
        for folder in folders:
            for view in read_views([ROOT / folder / "views.sql"], catalog.roles):
                db.execute(f"CREATE VIEW {view.sql}")
    return db


def view_rows(db: sqlite3.Connection, path: Path) -> list[str]:
    rows = []
    for comment, name in VIEW.findall(path.read_text()):
        meaning = re.search(r"One row: (.*?)\.(?: |$)", re.sub(r"\s*(^|\n)(-- )?", " ", comment))
        if not meaning:
            raise SystemExit(f"{path}: put `-- One row: WHAT IT IS.` above the view {name}")
        columns = ", ".join(f"`{row[1]}`" for row in db.execute(f"PRAGMA table_info({name})"))
        rows.append(f"| `{name}` | {meaning[1]} | {columns} |")
    return rows


def analysis_tables() -> list[str]:
    lines = [
        "\n## Tables that `trace sql` computes\n",
        "These are not in the file. `trace sql` and `trace view` make one when a query names it.",
    ]
    _, *parts = HEADING.split((ROOT / "analysis/tables.sql").read_text())
    for start in range(0, len(parts), 4):
        name, _, summary, sql = parts[start:][:4]
        lines += [f"\n### `{name}`\n\n{summary}.\n", "| Column | Meaning |\n|---|---|"]
        for column, note in re.findall(r"^ +(\w+),? *(?:-- (.*))?$", sql, re.MULTILINE):
            lines.append(f"| `{column}` | {note} |")
    return lines


def main() -> None:
    db = empty_report()
    print(INTRODUCTION, end="")
    for title, page, folders in SECTIONS:
        print(f"\n## {title}\n\nSee [{page}.md]({page}.md).\n")
        print("| View | One row is | Columns |\n|---|---|---|")
        for folder in folders:
            print("\n".join(view_rows(db, ROOT / folder / "views.sql")))
        if page == "analysis":
            print("\n".join(analysis_tables()))


if __name__ == "__main__":
    main()
