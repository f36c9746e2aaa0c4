#!/usr/bin/env python3
"""Checks that includes lead only to lower layers, and that folders form no cycle.

Generated headers are named without a folder, and may be included anywhere.
"""

from __future__ import annotations

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What each top folder may use, along with all that those may use.
LAYERS: dict[str, list[str]] = {
    "common": [],
    "collectors": ["common"],
    "mpi": ["collectors"],
    "base": ["common"],
    "report": ["base"],
    "tracer": ["report"],
    "model": ["report"],
    "analysis": ["model"],
    "display": ["analysis"],
    "export": ["display"],
    "viewer": ["display"],
    "cli": ["collectors", "tracer", "export", "viewer"],
}
OUTSIDE_THE_PRODUCT = ("tests", "tools", "examples", "shared")
SHARED_BY_COLLECTORS = ("collectors/core", "collectors/sites")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Include:
    place: str  # FILE:LINE
    user: str  # the file's folder
    used: str  # the header's folder


def top_of(folder: str) -> str:
    return folder.split("/")[0]


def product_files() -> Iterator[Path]:
    for folder in sorted(ROOT.iterdir()):
        if folder.name in LAYERS or (
            (folder / "meson.build").exists() and folder.name not in OUTSIDE_THE_PRODUCT
        ):
            yield from sorted(folder.rglob("*.[ch]"))


def includes_of(path: Path) -> Iterator[Include]:
    text = path.read_text(encoding="utf-8")
    name = path.relative_to(ROOT)
    for found in INCLUDE.finditer(text):
        headers = [folder / found[1] for folder in (path.parent, ROOT)]
        if header := next(filter(Path.is_file, headers), None):
            line = text.count("\n", 0, found.start()) + 1
            yield Include(f"{name}:{line}", str(name.parent), os.path.relpath(header.parent, ROOT))


def layers_within_reach(layer: str) -> set[str]:
    return {layer}.union(*map(layers_within_reach, LAYERS[layer]))


def is_allowed(include: Include) -> bool:
    user, used = top_of(include.user), top_of(include.used)
    if used == "collectors" and user in ("collectors", "mpi"):
        collector = "/".join(include.used.split("/")[:2])
        return collector in SHARED_BY_COLLECTORS or f"{include.user}/".startswith(f"{collector}/")
    return user in LAYERS and used in layers_within_reach(user)


def cycle_among(includes: list[Include]) -> list[Include]:
    edges = {(each.user, each.used): each for each in includes if each.user != each.used}
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for user, used in edges:
        sorter.add(user, used)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        folders = error.args[1][::-1]
        return [edges[pair] for pair in zip(folders, folders[1:])]
    return []


def faults() -> Iterator[str]:
    includes = [include for path in product_files() for include in includes_of(path)]
    for each in includes:
        if not is_allowed(each):
            yield f"{each.place}: {each.user} may not use {each.used}; see docs/architecture.md"
    for each in cycle_among(list(filter(is_allowed, includes))):
        yield f"{each.place}: {each.user} uses {each.used}, which is part of a cycle"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
