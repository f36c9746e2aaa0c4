"""Makes role_of() and the view `names` from the roles that the sources declare.

Both forms try, within a source: its exact names, then its patterns in order, then the kind.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

HEADER = Path(__file__).resolve().parents[2] / "common/roles.h"


@dataclass(frozen=True)
class Role:
    family: str
    description: str


def read_roles() -> dict[str, Role]:
    text = HEADER.read_text(encoding="ascii").replace("\\\n", "")
    families = dict(re.findall(r'X\((\w+),\s*"([^"]+)"', text))
    entries = re.findall(r'X\(\w+,\s*(\w+),\s*"([^"]+)",\s*"([^"]+)"\)', text)
    return {word: Role(families[family], description) for family, word, description in entries}


ROLES = read_roles()


def checked_role(word: str) -> str:
    if word not in ROLES:
        raise ValueError(f"common/roles.h has no role `{word}`")
    return word


@dataclass
class SourceRoles:
    """The roles within one value of `source`, by name, by pattern and by kind."""

    names: dict[str, str] = field(default_factory=dict)
    patterns: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)


def c_role(word: str) -> str:
    return f"ROLE_{word.upper().replace('-', '_')}"


def c_rules(rules: list[tuple[str, str]]) -> str:
    items = "".join(f'\t\t{{"{text}", {c_role(role)}}},\n' for text, role in rules)
    return f"{{(const struct role_rule[]){{\n{items}\t}}, {len(rules)}}}" if rules else "{0}"


def c_table(sources: dict[str, SourceRoles]) -> str:
    lines = ["const struct source_roles catalog_roles[] = {\n"]
    for source, each in sources.items():
        lists = [sorted(each.names.items()), list(each.patterns.items()), list(each.kinds.items())]
        lines.append(f'\t{{"{source}", {", ".join(map(c_rules, lists))}}},\n')
    return "".join(lines) + "\t{0},\n};\n"


def sql_lists(column: str, roles: dict[str, str]) -> list[str]:
    texts = defaultdict(list)
    for text, role in roles.items():
        texts[role].append(f"'{text}'")
    return [f"WHEN {column} IN ({','.join(each)}) THEN '{role}'" for role, each in texts.items()]


def sql_role(sources: dict[str, SourceRoles]) -> str:
    lines = ["CASE source"]
    for source, each in sources.items():
        lines += [f"WHEN '{source}' THEN CASE", *sql_lists("name", each.names)]
        lines += [f"WHEN name GLOB '{glob}' THEN '{role}'" for glob, role in each.patterns.items()]
        lines += [*sql_lists("kind", each.kinds), "ELSE 'other' END"]
    return "\n".join([*lines, "ELSE 'other' END"])


def sql_family() -> str:
    cases = (f"WHEN '{word}' THEN '{role.family}'" for word, role in ROLES.items())
    return f"CASE role {' '.join(cases)} END"
