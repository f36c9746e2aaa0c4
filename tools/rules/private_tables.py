#!/usr/bin/env python3
"""Checks that no private table or view is named above model/, but in the code for nsys's names."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools/generate"))

from declarations import read_tree, tables_of  # noqa: E402
from includes import LAYERS, layers_within_reach  # noqa: E402
from views import read_views  # noqa: E402

ABOVE_THE_MODEL = [layer for layer in LAYERS if "model" in layers_within_reach(layer) - {layer}]


def private_names() -> set[str]:
    below = [layer for layer in LAYERS if layer not in ABOVE_THE_MODEL]
    views = read_views([path for each in below for path in (ROOT / each).rglob("views.sql")], {})
    tables = tables_of(read_tree(ROOT).declarations)
    return {f"_{name}" for name in tables} | {each.name for each in views if each.name[0] == "_"}


def faults() -> Iterator[str]:
    private = private_names()
    for path in sorted(path for layer in ABOVE_THE_MODEL for path in (ROOT / layer).rglob("*")):
        if path.suffix not in (".c", ".h", ".sql", ".js") or "nsys" in path.name:
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            for name in sorted(private.intersection(re.findall(r"\w+", line))):
                yield f"{path.relative_to(ROOT)}:{number}: {name} is private; ask a view or model/"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
