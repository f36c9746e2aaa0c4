"""Reads records.def files. docs/records.md describes their syntax."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

EVENT_ROLES = ("begin", "mark", "span")
PART_ROLES = ("detail", "row")
FACT_ROLES = ("fact", "signal")
ROLES = (*EVENT_ROLES, *PART_ROLES, *FACT_ROLES, "builtin", "table")
LABEL_TYPES = ("domain", "category", "color")
VALUE_TYPES = ("int", "real", "text", "time", "event")
TABLE_TYPES = ("task", "process", "thread", "name", "duration")
OPTIONS = ("source", "kind", "table", "demangle", "copy", "timed", "raw", "of", "series")
FACT_OWNERS = ("image", "pid", "task", "run")
MAX_FIELDS = 36


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    key: bool = False


@dataclass
class Declaration:
    role: str
    number: int
    name: str
    options: dict[str, str]
    fields: list[Field] = field(default_factory=list)

    @property
    def columns(self) -> list[Field]:
        """The columns of its table; none if it has no table."""
        stored = [each for each in self.fields if each.type not in LABEL_TYPES]
        if self.role == "table" or self.owner == "run":
            return stored
        if self.role in ("signal", "builtin") or not stored:
            return []
        if self.role == "fact":
            owner = "task" if self.owner == "task" else "process"
            return [Field(f"{owner}_id", owner), Field("time", "time"), *stored]
        return [Field("event_id", "event", key=self.role != "row"), *stored]

    @property
    def owner(self) -> str:
        return self.options.get("of", "image")

    @property
    def table(self) -> str:
        return self.options.get("table", self.name)


def parse_heading(line: str) -> Declaration:
    role, *words = line.split(":")[0].split()
    if role not in ROLES:
        raise ValueError(f"unknown role {role}")
    number = 0 if role == "table" else int(words.pop(0))
    if role != "table" and not 0 < number < 256:
        raise ValueError("a record's number is 1 to 255")
    options = {word.partition("=")[0]: word.partition("=")[2] for word in words[1:]}
    if not set(options) <= set(OPTIONS):
        raise ValueError(f"unknown option among {', '.join(options)}")
    if role in EVENT_ROLES and not {"source", "kind"} <= set(options):
        raise ValueError("an event needs source= and kind=")
    if options.get("of", "image") not in FACT_OWNERS:
        raise ValueError(f"of= is one of {', '.join(FACT_OWNERS)}")
    return Declaration(role, number, words[0], options)


def parse_field(line: str, owner: Declaration) -> Field:
    name, typed = line.strip().split("\t")[:2]
    kind, _, key = typed.partition(" ")
    allowed: tuple[str, ...] = VALUE_TYPES
    allowed += LABEL_TYPES if owner.role in EVENT_ROLES else ()
    allowed += TABLE_TYPES if owner.role == "table" else ()
    if kind not in allowed or key not in ("", "key"):
        raise ValueError(f"a {owner.role} has no field of type {typed}")
    if len(owner.fields) == MAX_FIELDS:
        raise ValueError(f"more than {MAX_FIELDS} fields")
    return Field(name, kind, bool(key))


def check_against(new: Declaration, earlier: list[Declaration]) -> None:
    for other in earlier:
        if other.name == new.name or (new.number and other.number == new.number):
            raise ValueError(f"{new.name} has the name or number of {other.name}")


def read_declarations(paths: list[Path]) -> list[Declaration]:
    declarations: list[Declaration] = []
    for path in paths:
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            try:
                if not line.strip() or line.lstrip().startswith("#"):
                    continue
                if line.startswith("\t"):
                    declarations[-1].fields.append(parse_field(line, declarations[-1]))
                else:
                    heading = parse_heading(line)
                    check_against(heading, declarations)
                    declarations.append(heading)
            except (ValueError, IndexError) as error:
                raise SystemExit(f"{path}:{number}: {error}") from error
    return declarations


def tables_of(declarations: list[Declaration]) -> dict[str, Declaration]:
    """Each table's name, with the first declaration that fills it."""
    tables: dict[str, Declaration] = {}
    for each in declarations:
        if each.columns and tables.setdefault(each.table, each).columns != each.columns:
            raise SystemExit(f"{each.name} shares table {each.table}, but has other fields")
    return tables
