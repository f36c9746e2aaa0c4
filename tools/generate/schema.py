#!/usr/bin/env python3
"""Prints docs/schema.md, and fails if a public view or one of its columns is not described.

Usage: tools/generate/schema.py > docs/schema.md
"""

from __future__ import annotations

import sqlite3
from pathlib import Path

from declarations import read_tree, tables_of
from descriptions import Description, Meanings, columns_in, describe_tables, describe_views
from roles import ROLES
from views import read_views

ROOT = Path(__file__).resolve().parents[2]
CATALOG = read_tree(ROOT)
# The title of each views.sql, the page that explains it, and its folder.
SECTIONS = [
    ("The run", "recording", ROOT / "report"),
    *(
        (each.properties["title"], each.properties["page"], each.path.parent)
        for each in CATALOG.sources
    ),
    ("Call sites", "mpi", ROOT / "collectors/sites"),
    ("Samples and the node", "system", ROOT / "tracer/sampler"),
    ("Totals of a summary", "summary", ROOT / "report/summary"),
    ("Analyses", "analysis", ROOT / "model"),
    ("nsys's tables", "nsys", ROOT / "report/nsys"),
]
COMPUTED_TABLES = ROOT / "analysis/tables.sql"
INTRODUCTION = """\
# Schema

<!-- Made by tools/generate/schema.py from the comments in the views.sql files. -->

A report is a SQLite file that any client reads; [sql.md](sql.md) has queries to start from.
Views and columns are only ever added. Names that start with `_` are private, and may change.

Look for a column's meaning under its view, then at the top of the view's section, and then here.
A name that ends in `_ns` is in nanoseconds, and one that ends in `_event` is an `event_id`.
"""


def empty_report() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    for name, table in tables_of(CATALOG.declarations).items():
        columns = ", ".join(f'"{column.name}"' for column in table.columns)
        db.execute(f"CREATE TABLE _{name} ({columns})")
    for view in read_views([folder / "views.sql" for *_, folder in SECTIONS], CATALOG.roles):
        db.execute(f"CREATE VIEW {view.sql}")
    return db


def quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table_of(meanings: Meanings) -> list[str]:
    rows = [f"| {quoted(list(group))} | {meaning} |" for group, meaning in meanings.items()]
    return ["", "| Column | Meaning |", "|---|---|", *rows] if rows else []


def entry(
    path: Path, name: str, description: Description, columns: list[str], shared: list[str]
) -> list[str]:
    own = columns_in(description.columns)
    if missing := [column for column in columns if column not in own + shared]:
        raise SystemExit(f"{path}: describe {', '.join(missing)} of {name}")
    if stale := [column for column in own if column not in columns]:
        raise SystemExit(f"{path}: {name} has no column {', '.join(stale)}")
    head = [f"\n### `{name}`\n", description.summary, f"\nColumns: {quoted(columns)}"]
    return head + table_of(description.columns)


def views_section(db: sqlite3.Connection, path: Path, common: Meanings) -> list[str]:
    described = describe_views(path)
    shared = columns_in(common) + columns_in(described.for_file)
    lines = table_of(described.for_file)
    for name in (view.name for view in read_views([path], {}) if not view.name.startswith("_")):
        if name not in described.views:
            raise SystemExit(f"{path}: put `-- One row: WHAT IT IS.` above the view {name}")
        columns = [row[1] for row in db.execute(f"PRAGMA table_info({name})")]
        lines += entry(path, name, described.views[name], columns, shared)
    return lines


def computed_section(common: Meanings) -> list[str]:
    lines = [
        "\n## Tables that `trace sql` computes\n",
        "These are not in the file. `trace sql` and `trace view` make one when a query names it.",
    ]
    for name, (description, columns) in describe_tables(COMPUTED_TABLES).items():
        lines += entry(COMPUTED_TABLES, name, description, columns, columns_in(common))
    return lines


def sources_section() -> list[str]:
    lines = ["\n## Sources\n", "| `-t` | Records | `source` | By default |\n|---|---|---|---|"]
    for each in CATALOG.sources:
        link = f"[{each.properties['title']}]({each.properties['page']}.md)"
        default = "yes" if each.is_default else "no"
        lines.append(f"| `{each.name}` | {link} | {quoted(each.event_sources)} | {default} |")
    return lines


def roles_section() -> list[str]:
    return [
        "\n## Roles\n",
        "Every name has a role, which `names` and `events` give.\n",
        "| Family | Role | Meaning |\n|---|---|---|",
        *(f"| `{role.family}` | `{word}` | {role.description} |" for word, role in ROLES.items()),
    ]


def main() -> None:
    db = empty_report()
    common = describe_views(ROOT / "report/views.sql").for_all
    lines = [INTRODUCTION.rstrip(), *table_of(common)]
    for title, page, folder in SECTIONS:
        lines.append(f"\n## {title}\n\nSee [{page}.md]({page}.md).")
        lines += views_section(db, folder / "views.sql", common)
    print("\n".join([*lines, *computed_section(common), *sources_section(), *roles_section()]))


if __name__ == "__main__":
    main()
