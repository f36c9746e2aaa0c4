"""Tests send signals only through processes.py, which checks whom a pid means."""

import ast
import re

import pytest
from harness import ROOT

TESTS = ROOT / "tests"
SENDERS = {"kill", "killpg", "pthread_kill", "pidfd_send_signal", "send_signal", "terminate"}
PROGRAMS = {"kill", "pkill", "killall"}
# A traced shell may signal itself ($$) or its last child ($!), and `kill -0` sends nothing.
SHELL_KILL = re.compile(
    r"(?:^|[;&|('\"`\n]|\b(?:then|do|else|exec|xargs)\b)\s*"
    r"(?:(?:pkill|killall)\s|kill\s+(?!-0\s)(?!(?:-\w+\s+)?\$[$!])[-$%\d`\"])"
)


def text_of(node):
    """A string, with $0 for each value that is formatted into it."""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "$0" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def sends_a_signal(node):
    if isinstance(node, ast.Attribute):
        return node.attr in SENDERS
    if isinstance(node, ast.ImportFrom):
        return node.module in ("os", "signal") and any(n.name in SENDERS for n in node.names)
    if isinstance(node, ast.List) and len(node.elts) > 1 and text_of(node.elts[0]) in PROGRAMS:
        # A command, as against a list of words such as ["kill", "exit"].
        return not (text_of(node.elts[1]) or "").isalpha() or text_of(node.elts[0]) != "kill"
    return bool(SHELL_KILL.search(text_of(node) or ""))


def lines_that_signal(source):
    return sorted({node.lineno for node in ast.walk(ast.parse(source)) if sends_a_signal(node)})


def test_no_test_sends_a_signal_by_itself():
    """Workloads are the traced programs, and may signal themselves and their children."""
    exempt = {TESTS / "processes.py", TESTS / "test_signals.py", *TESTS.glob("workloads/**/*.py")}
    sources = sorted(set(TESTS.rglob("*.py")) - exempt)
    assert TESTS / "harness.py" in sources
    found = [f"{path}:{line}" for path in sources for line in lines_that_signal(path.read_text())]
    assert not found, "use send, signal_job or signal_group of tests/processes.py"


@pytest.mark.parametrize(
    "source, is_found",
    [
        ("os.kill(pid, 9)", True),
        ("os.killpg(job.pid, 9)", True),
        ("from os import kill", True),
        ("job.terminate()", True),
        ("stack.callback(job.kill)", True),
        ("job.send_signal(2)", True),
        ("run(['kill', '-9', pid])", True),
        ("run(['pkill', 'subject'])", True),
        ("shell(f'sleep 1; kill {pid}')", True),
        ("shell('true && kill -TERM $(cat pid)')", True),
        ("shell('killall subject')", True),
        ("shell('kill -ABRT $$')", False),
        ("shell('sleep 9 & kill $!')", False),
        ("trace('--kill sigterm')", False),
        ("reasons == ['kill', 'exit']", False),
        ("send(folder, pids, 9)", False),
    ],
)
def test_the_search_tells_a_signal_from_its_likes(source, is_found):
    assert lines_that_signal(source) == [1] * is_found
