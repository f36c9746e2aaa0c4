"""A source's declaration, and the header that tells the C code of all sources."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

REQUIRED = ("title", "page", "why_empty")
OPTIONAL = ("default", "variable", "paradigm")
# EVERY_SOURCE of common/sources.h, which logs hold in the place of a source's number.
RESERVED_NUMBER = 7


@dataclass
class Source:
    number: int
    name: str
    path: Path
    properties: dict[str, str] = field(default_factory=dict)
    event_sources: list[str] = field(default_factory=list)  # the values of its events' `source`

    @property
    def constant(self) -> str:
        return f"SOURCE_{self.name.upper()}"

    @property
    def is_default(self) -> bool:
        return self.properties.get("default") == "yes"

    def add_property(self, line: str) -> None:
        key, _, value = line.strip().partition("\t")
        if key not in REQUIRED + OPTIONAL or not value:
            raise ValueError(f"expected one of {', '.join(REQUIRED + OPTIONAL)}, and a value")
        if key == "default" and value not in ("yes", "no"):
            raise ValueError("default is yes or no")
        self.properties[key] = value

    def check_complete(self) -> None:
        if missing := [key for key in REQUIRED if key not in self.properties]:
            raise SystemExit(f"{self.path}: the source {self.name} lacks {', '.join(missing)}")


def parse_source(line: str, path: Path, earlier: list[Source]) -> Source:
    found = re.fullmatch(r"source (\d+) ([a-z][a-z0-9]*)", line)
    if not found:
        raise ValueError("expected `source NUMBER NAME`, with a name of small letters and digits")
    source = Source(int(found[1]), found[2], path)
    if source.number > 31 or source.number == RESERVED_NUMBER:
        raise ValueError(f"a source's number is 0 to 31, but not {RESERVED_NUMBER}")
    for other in earlier:
        if source.number == other.number or source.name == other.name:
            raise ValueError(f"{source.name} has the name or number of {other.name}")
    return source


def macro(head: str, lines: list[str]) -> str:
    return " \\\n\t".join([f"\n#define {head}", *lines]) + "\n"


def table_entry(source: Source) -> str:
    texts = {
        "name": source.name,
        "library": f"libtrace-{source.name}.so",
        "variable": source.properties.get("variable"),
        "why_empty": source.properties["why_empty"],
    }
    members = "".join(f".{key} = {json.dumps(text)}, " for key, text in texts.items() if text)
    events = "".join(f'"{each}", ' for each in source.event_sources)
    return f"[{source.constant}] = {{{members}.event_sources = (const char *[]){{{events}NULL}}}},"


def sources_header(sources: list[Source]) -> str:
    defaults = [each for each in sources if each.is_default]
    others = [each for each in sources if not each.is_default]
    variables = [each.properties["variable"] for each in sources if "variable" in each.properties]
    paradigms = [
        f"X({each.constant}, {each.properties.get('paradigm', 'NONE')})" for each in sources
    ]
    return "".join(
        [
            "#pragma once\n\nenum source {\n",
            *(f"\t{each.constant} = {each.number},\n" for each in sources),
            "\tSOURCE_COUNT, /* not every number below it has a source */\n};\n\n",
            f"#define ALL_SOURCES {sum(1 << each.number for each in sources):#x}U\n",
            f"#define DEFAULT_SOURCES {sum(1 << each.number for each in defaults):#x}U\n",
            f'#define DEFAULT_SOURCE_NAMES "{",".join(each.name for each in defaults)}"\n',
            f'#define OTHER_SOURCE_NAMES "{",".join(each.name for each in others)}"\n',
            f"#define SOURCE_VARIABLES {', '.join(map(json.dumps, variables))}\n",
            f"#define SOURCE_VARIABLE_COUNT {len(variables)}\n",
            macro("SOURCE_PARADIGMS(X)", paradigms),
            macro("SOURCE_TABLE", [table_entry(each) for each in sources]),
        ]
    )
