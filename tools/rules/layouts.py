#!/usr/bin/env python3
"""Holds the records.def files to the released layouts, to which they may only add records.

Usage: layouts.py [--release]

--release adds what is new to the list of released layouts.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools/generate"))

from declarations import Catalog, Declaration, read_tree  # noqa: E402

RELEASED = Path(__file__).with_name("released_layouts.txt")
BANNER = "# What released logs and reports hold. Made by layouts.py --release; never edit a line.\n"
# The options on which the meaning of stored bytes depends.
STORED_OPTIONS = ("source", "kind", "table", "of", "timed", "raw")

# The fields under each heading.
Layouts = dict[str, list[str]]


def heading_of(record: Declaration) -> str:
    stored = [f"{key}={record.options[key]}" for key in STORED_OPTIONS if key in record.options]
    number = [str(record.number)] if record.number else []
    return " ".join([record.form, *number, record.name, *(each.rstrip("=") for each in stored)])


def layouts_of(catalog: Catalog) -> Layouts:
    layouts: Layouts = {f"source {each.number} {each.name}": [] for each in catalog.sources}
    for record in sorted(catalog.declarations, key=lambda each: (each.number, each.name)):
        layouts[heading_of(record)] = [
            f"{each.name} {each.type}{' key' if each.key else ''}" for each in record.fields
        ]
    return layouts


def read_released() -> Layouts:
    lines = (line.partition(": ") for line in RELEASED.read_text().splitlines()[1:])
    return {heading: fields.split(", ") if fields else [] for heading, _, fields in lines}


def write_released(layouts: Layouts) -> None:
    lines = (f"{heading}: {', '.join(fields)}".rstrip(": ") for heading, fields in layouts.items())
    RELEASED.write_text(BANNER + "\n".join(lines) + "\n")


def faults(released: Layouts, current: Layouts) -> Iterator[str]:
    for heading, fields in released.items():
        if heading not in current:
            yield f"records.def: `{heading}` is in released files, and must stay as it is"
            continue
        for place, field in enumerate(fields):
            if current[heading][place:][:1] != [field]:
                yield (
                    f"records.def: field {place + 1} of `{heading}` must stay `{field}`; "
                    "fields are only added at the end"
                )
                break
        if len(current[heading]) > len(fields) and not heading.startswith("signal"):
            yield (
                f"records.def: `{heading}` can get no new field, which released reports would "
                "lack; add a record instead"
            )


def main() -> None:
    if sys.argv[1:] not in ([], ["--release"]):
        sys.exit(__doc__)
    current = layouts_of(read_tree(ROOT))
    if found := list(faults(read_released(), current)):
        sys.exit("\n".join(found))
    if sys.argv[1:]:
        write_released(current)


if __name__ == "__main__":
    main()
