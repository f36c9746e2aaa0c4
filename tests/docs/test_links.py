"""The manual points only at what exists, and the README lists all of it."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLDERS = (
    "analysis|base|cli|collectors|common|display|docs|examples|export|model|mpi|packaging|report"
    "|tests|tools|tracer|viewer"
)


def links(page):
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text())
    return [(page.parent / target).resolve() for target in targets if "://" not in target]


def test_every_link_leads_to_a_file():
    assert [(page.name, to) for page in PAGES for to in links(page) if not to.exists()] == []


def test_every_path_in_the_source_tree_exists():
    quoted = [
        (page.name, path)
        for page in PAGES
        for path in re.findall(rf"`((?:{FOLDERS})/[\w./-]*)[` ]", page.read_text())
    ]

    assert quoted and [(page, path) for page, path in quoted if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= set(links(PAGES[0]))
