"""Every command says at once why a path is no report that it can read."""

import os

import pytest

COMMANDS = [
    ["sql", "{}", "SELECT 1"],
    ["stats", "{}"],
    ["analyze", "{}"],
    ["predict", "{}"],
    ["scaling", "{}", "whole"],
    ["status", "{}"],
    ["diff", "whole", "{}"],
    ["export", "{}", "--type", "perfetto", "-o", "out"],
    ["merge", "{}", "-o", "out"],
    ["view", "{}"],
]


def cut(trace, path):
    path.write_bytes(trace.report("whole").path.read_bytes()[:-100])


@pytest.mark.parametrize(
    "name, make, cause",
    [
        ("bad.sqlite", lambda _, path: os.mkfifo(path), "is a pipe"),
        ("bad", lambda _, path: os.mkfifo(path), "is a pipe"),
        ("bad.sqlite", lambda _, path: path.mkdir(), "is a folder"),
        ("bad", lambda _, path: path.mkdir(), "no rank files"),
        ("bad.sqlite", cut, "is cut short"),
        ("bad.sqlite", lambda _, path: path.touch(), "is not a trace report"),
    ],
)
def test_the_true_cause(trace, name, make, cause):
    trace("-o", "whole", "true")
    make(trace, trace.folder / name)
    for words in COMMANDS:
        done = trace(*(word.format(name) for word in words), status=2, timeout=30)
        if "built without" not in done.stderr:
            assert cause in done.stderr and name in done.stderr, words
        assert not done.stdout
