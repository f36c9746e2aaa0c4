"""Every subcommand explains itself, and its installed man page names all its options."""

import re

from harness import ROOT, need, run

OPTION_ROW = re.compile(r"^ +(?:(-\w), )?(--[\w-]+)", re.MULTILINE)


def subcommands(trace):
    listing = trace("--help").stdout.split("For example")[0]
    names = re.findall(r"^  ([a-z][a-z-]*)  ", listing, re.MULTILINE)
    assert {"profile", "merge", "sql"} <= set(names)
    return names


def page_path(prefix, subcommand):
    name = "trace" if subcommand == "profile" else f"trace-{subcommand}"
    return prefix / "share/man/man1" / f"{name}.1"


def format_page(path):
    command = [need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", "-rLL=200n", path]
    return run(command, path.parent)


def test_each_subcommand_has_help_with_an_example(trace):
    def has_example(name):
        text = trace(name, "--help").stdout
        examples = text.partition("For example:\n")[2]
        words = "trace " + ("" if name == "profile" else name)
        return text.startswith(f"Usage: {words}") and words in examples and "For ex" not in examples

    assert [name for name in subcommands(trace) if not has_example(name)] == []


def test_each_subcommand_has_a_page_with_its_options(trace, prefix):
    gaps = []
    for name in subcommands(trace):
        path = page_path(prefix, name)
        if not path.exists():
            gaps.append(path.name)
            continue
        words = set(re.findall(r"[\w-]+", format_page(path).stdout))
        options = [word for row in OPTION_ROW.findall(trace(name, "--help").stdout) for word in row]
        wanted = [*filter(None, options), "SYNOPSIS", "STATUS"]
        gaps += [f"{path.name}: {word}" for word in wanted if word not in words]
        gaps += [] if words & {"EXAMPLE", "EXAMPLES"} else [f"{path.name}: EXAMPLE"]

    assert gaps == []


def test_every_page_is_installed_in_its_section_and_formats_cleanly(prefix):
    pages = sorted((ROOT / "docs/man").iterdir())

    assert pages
    for page in pages:
        assert format_page(prefix / f"share/man/man{page.suffix[1:]}" / page.name).stderr == ""
