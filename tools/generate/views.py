"""Reads views.sql files. docs/records.md describes their syntax."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from roles import SourceRoles, sql_family, sql_role

STATEMENT = re.compile(r"^CREATE VIEW ((\w+).*?);$", re.MULTILINE | re.DOTALL)
STRING_OR_COMMENT = re.compile(r"('[^']*')|[ \t]*--.*")
CONSTANTS = Path(__file__).resolve().parents[2] / "common/polls.h"


@dataclass(frozen=True)
class View:
    name: str
    sql: str  # what follows CREATE VIEW, without comments


def placeholders(roles: dict[str, SourceRoles]) -> dict[str, str]:
    constants = dict(re.findall(r"^\t(\w+) = (\d+),", CONSTANTS.read_text(), re.MULTILINE))
    return {**constants, "ROLE": sql_role(roles), "FAMILY": sql_family()}


def read_views(paths: list[Path], roles: dict[str, SourceRoles]) -> list[View]:
    views = []
    values = placeholders(roles)
    for path in paths:
        text = STRING_OR_COMMENT.sub(lambda found: found[1] or "", path.read_text(encoding="ascii"))
        try:
            text = re.sub(r"@([A-Z_]+)@", lambda found: values[found[1]], text)
        except KeyError as error:
            raise SystemExit(f"{path}: unknown placeholder {error}") from error
        if stray := STATEMENT.sub("", text).strip():
            raise SystemExit(f"{path}: this is not part of a view: {stray.splitlines()[0]}")
        views += [View(name, re.sub(r"\n\s+", "\n", sql)) for sql, name in STATEMENT.findall(text)]
    return views
