"""The tutorials' commands, as they stand on their pages, reach the tutorials' answers."""

import os
import re
import sys

import pytest
from cuda.gpu import needs_gpu
from harness import ROOT, need, run


def follow(trace, page):
    """Runs a page's commands in one shell, and returns its text and their output."""
    text = (ROOT / "docs" / page).read_text()
    commands = re.findall(r"^    \$ (.*)", text, re.MULTILINE)
    (trace.folder / "examples").symlink_to(ROOT / "examples")
    path = f"{trace.path.parent}:{os.environ['PATH']}"
    return text, run(["bash", "-ec", "\n".join(commands)], trace.folder, env={"PATH": path}).stdout


@pytest.mark.alone
def test_the_coupled_job(trace):
    need("mpirun")
    pytest.importorskip("pandas")
    text, output = follow(trace, "tutorial.md")
    words = " ".join(output.split())
    for answer in [
        "Ranks 4-7 (atmosphere) kept ranks 0-3 (ocean) waiting",
        "in form_clouds (atmosphere.c:11)",
        "Main loop: 200 iterations",
        "0-1 ./ocean 2-7 ./atmosphere",
    ]:
        assert answer in words and answer in " ".join(text.split())
    before, after = map(float, re.findall(r"200 steps in ([\d.]+) s", output))
    assert after < before
    [script] = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    table = run([sys.executable, "-c", script], trace.folder).stdout
    assert re.findall(r"^(\w+) +800 ", table, re.MULTILINE) == ["atmosphere", "ocean"]
    assert "<svg" in (trace.folder / "timeline.svg").read_text()


@needs_gpu
def test_the_hung_pytorch_job(trace):
    need("torchrun")
    _, output = follow(trace, "tutorial-pytorch.md")
    lines = (ROOT / "examples" / "hang.py").read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if "all_reduce" in text]
    blame = rf"rank 0 called ncclAllReduce of 1 float32 \(avg\) at \S*hang.py:{line};"
    assert len(re.findall(blame, " ".join(output.split()))) == 2
