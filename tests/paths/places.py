"""Finds the calls of a workload in its source."""

from harness import ROOT

SOURCES = ROOT / "tests/workloads/paths"


def line_of(source, comment):
    """The number of the one line that ends with this comment."""
    endings = (f"/* {comment} */", f"# {comment}", f"! {comment}")
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [number for number, text in enumerate(lines, 1) if text.endswith(endings)]
    return number
