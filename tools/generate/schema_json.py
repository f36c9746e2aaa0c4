"""Describes the views for the viewer's SQL console: schema_json.py OUTPUT.json TABLES.sql FILE...

The first SQL file declares the tables that the analysis computes. Of the others, those named
views.sql are read.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

from descriptions import Meanings, describe_tables, describe_views


def plain(text: str) -> str:
    """Without the marks of Markdown."""
    return re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", text).replace("`", "")


def by_column(meanings: Meanings) -> dict[str, str]:
    return {column: plain(meaning) for group, meaning in meanings.items() for column in group}


def main(output: str, computed: str, *inputs: str) -> None:
    files = [describe_views(Path(name)) for name in inputs if Path(name).name == "views.sql"]
    common = {group: meaning for file in files for group, meaning in file.for_all.items()}
    tables = {
        name: {
            "summary": plain(table.summary),
            "meanings": by_column(table.columns),
            "columns": all_,
        }
        for name, (table, all_) in describe_tables(Path(computed)).items()
    }
    views = {
        name: {
            "summary": plain(view.summary).removeprefix("One row: "),
            "meanings": by_column(file.for_file) | by_column(view.columns),
        }
        for file in files
        for name, view in file.views.items()
    }
    schema = {"meanings": by_column(common), "computed": tables, "views": views}
    Path(output).write_text(json.dumps(schema, indent=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
