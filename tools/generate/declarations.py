"""Reads records.def files. docs/records.md describes their syntax."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from mpi_calls import read_calls
from roles import SourceRoles, checked_role
from sources import Source, parse_source

EVENT_FORMS = ("begin", "mark", "complete")
PART_FORMS = ("detail", "row")
FACT_FORMS = ("fact", "signal")
FORMS = (*EVENT_FORMS, *PART_FORMS, *FACT_FORMS, "builtin", "table")
LABEL_TYPES = ("domain", "category", "color")
VALUE_TYPES = ("int", "real", "text", "time", "event")
TABLE_TYPES = ("task", "process", "thread", "name", "duration")
OPTIONS = ("source", "kind", "role", "table", "demangle", "copy", "timed", "raw", "of", "series")
FACT_OWNERS = ("image", "pid", "task", "run")
MAX_FIELDS = 36


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    key: bool = False


@dataclass
class Declaration:
    form: str
    number: int
    name: str
    options: dict[str, str]
    fields: list[Field] = field(default_factory=list)

    @property
    def columns(self) -> list[Field]:
        """The columns of its table; none if it has no table."""
        stored = [each for each in self.fields if each.type not in LABEL_TYPES]
        if self.form == "table" or self.owner == "run":
            return stored
        if self.form in ("signal", "builtin") or not stored:
            return []
        if self.form == "fact":
            owner = "task" if self.owner == "task" else "process"
            return [Field(f"{owner}_id", owner), Field("time", "time"), *stored]
        return [Field("event_id", "event", key=self.form != "row"), *stored]

    @property
    def owner(self) -> str:
        return self.options.get("of", "image")

    @property
    def table(self) -> str:
        return self.options.get("table", self.name)


def parse_heading(line: str) -> Declaration:
    form, *words = line.split(":")[0].split()
    if form not in FORMS:
        raise ValueError(f"unknown form {form}")
    number = 0 if form == "table" else int(words.pop(0))
    if form != "table" and not 0 < number < 256:
        raise ValueError("a record's number is 1 to 255")
    options = {word.partition("=")[0]: word.partition("=")[2] for word in words[1:]}
    if not set(options) <= set(OPTIONS):
        raise ValueError(f"unknown option among {', '.join(options)}")
    if form in EVENT_FORMS and not {"source", "kind", "role"} <= set(options):
        raise ValueError("an event needs source=, kind= and role=")
    if options.get("of", "image") not in FACT_OWNERS:
        raise ValueError(f"of= is one of {', '.join(FACT_OWNERS)}")
    return Declaration(form, number, words[0], options)


def parse_field(line: str, owner: Declaration) -> Field:
    name, typed = line.strip().split("\t")[:2]
    kind, _, key = typed.partition(" ")
    allowed: tuple[str, ...] = VALUE_TYPES
    allowed += LABEL_TYPES if owner.form in EVENT_FORMS else ()
    allowed += TABLE_TYPES if owner.form == "table" else ()
    if kind not in allowed or key not in ("", "key"):
        raise ValueError(f"a {owner.form} has no field of type {typed}")
    if len(owner.fields) == MAX_FIELDS:
        raise ValueError(f"more than {MAX_FIELDS} fields")
    return Field(name, kind, bool(key))


def check_against(new: Declaration, earlier: list[Declaration]) -> None:
    for other in earlier:
        if other.name == new.name or (new.number and other.number == new.number):
            raise ValueError(f"{new.name} has the name or number of {other.name}")


@dataclass
class Catalog:
    declarations: list[Declaration] = field(default_factory=list)
    roles: dict[str, SourceRoles] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)

    def add_heading(self, line: str, path: Path) -> Declaration:
        heading = parse_heading(line)
        check_against(heading, self.declarations)
        self.declarations.append(heading)
        if heading.form in EVENT_FORMS:
            source, kind, role = (heading.options[key] for key in ("source", "kind", "role"))
            kinds = self.roles.setdefault(source, SourceRoles()).kinds
            if kinds.setdefault(kind, checked_role(role)) != role:
                raise ValueError(f"the kind {kind} already has the role {kinds[kind]}")
            if not self.sources or self.sources[-1].path != path:
                raise ValueError("an event needs a line `source NUMBER NAME` above it")
            if source not in self.sources[-1].event_sources:
                self.sources[-1].event_sources.append(source)
        return heading

    def add_patterns(self, line: str) -> None:
        # Only what fnmatch() and SQLite's GLOB read alike.
        found = re.fullmatch(r"role (\S+) source=(\S+):((?: [\w*]+)+)", line)
        if not found or found[2] not in self.roles:
            raise ValueError("expected `role ROLE source=SOURCE: PATTERN...` below that source")
        for pattern in found[3].split():
            self.roles[found[2]].patterns[pattern] = checked_role(found[1])

    def add_mpi_calls(self, path: Path) -> None:
        roles = self.roles["mpi"]
        for call in read_calls(path):
            if call.before and call.role != roles.kinds["call"]:
                roles.names[f"MPI_{call.name}"] = call.role

    def add_file(self, path: Path) -> None:
        above: Declaration | Source | None = None
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            try:
                if not line.strip() or line.lstrip().startswith("#"):
                    continue
                if line.startswith("\t") and isinstance(above, Source):
                    above.add_property(line)
                elif line.startswith("\t") and isinstance(above, Declaration):
                    above.fields.append(parse_field(line, above))
                elif line.startswith("source "):
                    above = parse_source(line, path, self.sources)
                    self.sources.append(above)
                elif line.startswith("role "):
                    above = None
                    self.add_patterns(line)
                else:
                    above = self.add_heading(line, path)
            except (ValueError, IndexError) as error:
                raise SystemExit(f"{path}:{number}: {error}") from error


def read_catalog(paths: list[Path]) -> Catalog:
    """Reads records.def files, and MPI's calls.def after them."""
    catalog = Catalog()
    for path in paths:
        if path.name == "calls.def":
            catalog.add_mpi_calls(path)
        else:
            catalog.add_file(path)
    for source in catalog.sources:
        source.check_complete()
    catalog.sources.sort(key=lambda source: source.number)
    return catalog


def read_tree(root: Path) -> Catalog:
    """Reads every records.def of a source tree, for the tools that run without a build."""
    folders = ("common", "report", "tracer", "collectors", "mpi")
    return read_catalog(
        [path for each in folders for path in sorted(root.glob(f"{each}/**/records.def"))]
    )


def tables_of(declarations: list[Declaration]) -> dict[str, Declaration]:
    """Each table's name, with the first declaration that fills it."""
    tables: dict[str, Declaration] = {}
    for each in declarations:
        if each.columns and tables.setdefault(each.table, each).columns != each.columns:
            raise SystemExit(f"{each.name} shares table {each.table}, but has other fields")
    return tables
