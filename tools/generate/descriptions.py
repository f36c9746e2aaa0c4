"""Reads what the comments of SQL files say of views and columns. docs/records.md has the syntax."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from sql_modules import HEADING

COMMENT = re.compile(r"^((?:--.*\n)+)(?:CREATE VIEW (\w+))?", re.MULTILINE)
FOR_ALL = "Columns of every view:"
FOR_FILE = "Columns of the views below:"

# The meaning of each group of columns.
Meanings = dict[tuple[str, ...], str]


@dataclass
class Description:
    summary: str
    columns: Meanings


@dataclass
class DescribedFile:
    for_all: Meanings = field(default_factory=dict)
    for_file: Meanings = field(default_factory=dict)
    views: dict[str, Description] = field(default_factory=dict)


def columns_in(meanings: Meanings) -> list[str]:
    return [column for group in meanings for column in group]


def parse_comment(path: Path, comment: str) -> Description:
    summary, *entries = re.split(r"\n--   (?=\S)", comment)
    description = Description(" ".join(re.sub(r"(?m)^--", "", summary).split()), {})
    for entry in entries:
        found = re.fullmatch(r"(\w+(?:, \w+)*): (.+)", " ".join(entry.replace("\n--", "").split()))
        if not found:
            raise SystemExit(f"{path}: expected `COLUMN, ...: MEANING`, not {entry.strip()}")
        description.columns[tuple(found[1].split(", "))] = found[2]
    return description


def describe_views(path: Path) -> DescribedFile:
    described = DescribedFile()
    for comment, view in COMMENT.findall(path.read_text(encoding="ascii")):
        if comment.startswith(f"-- {FOR_ALL}"):
            described.for_all |= parse_comment(path, comment).columns
        elif comment.startswith(f"-- {FOR_FILE}"):
            described.for_file |= parse_comment(path, comment).columns
        elif view and comment.startswith("-- One row: "):
            described.views[view] = parse_comment(path, comment)
    return described


def describe_tables(path: Path) -> dict[str, tuple[Description, list[str]]]:
    """Each table of a file of modules, with all its columns, whose meanings stand beside them."""
    tables = {}
    _, *parts = HEADING.split(path.read_text(encoding="ascii"))
    for name, summary, sql in zip(parts[::4], parts[2::4], parts[3::4]):
        columns = re.findall(r"^ +(\w+)(?: TEXT)?,? *(?:-- (.*))?$", sql, re.MULTILINE)
        meanings: Meanings = {(column,): meaning for column, meaning in columns if meaning}
        tables[name] = Description(f"{summary}.", meanings), [column for column, _ in columns]
    return tables
