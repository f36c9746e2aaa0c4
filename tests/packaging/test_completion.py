"""The installed Bash completion, called as Bash calls it."""

from pathlib import Path

import pytest
from harness import run

LIBRARY = Path("/usr/share/bash-completion/bash_completion")
SCRIPT = """
for file in $FILES; do . "$file"; done
COMP_WORDS=(trace "$@") COMP_CWORD=$#
COMP_LINE=${COMP_WORDS[*]}
COMP_POINT=${#COMP_LINE}
compopt() { :; }
_trace trace "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s ' "${COMPREPLY[@]}"
"""


@pytest.fixture
def complete(prefix, tmp_path):
    def offered(line, library=""):
        env = {
            "FILES": f"{library} {prefix}/share/bash-completion/completions/trace",
            "PATH": f"{prefix}/bin:/usr/bin:/bin",
        }
        done = run(["bash", "-c", SCRIPT, "bash", *line.split(" ")], tmp_path, env=env)
        assert done.stderr == ""
        return sorted(set(done.stdout.split()))

    return offered


@pytest.mark.parametrize(
    "line, words",
    [
        ("sta", ["start", "stats", "status"]),
        ("--vers", ["--version"]),
        ("--dry", ["--dry-run"]),
        ("profile -f -o name --dry", ["--dry-run"]),
        ("-f true --select = model : mpi --dry", ["--dry-run"]),
        ("--on-full ", ["drop", "wait"]),
        ("--on-full = d", ["drop"]),
        ("merge report1 --o", ["--output"]),
        ("merge --dry", []),
        ("-o sta", []),
        ("srun --dry", []),
        ("-- --dry", []),
        ("sql @ * ", []),
    ],
)
def test_offers(complete, line, words):
    assert complete(line) == words


def test_the_traced_command_is_completed_as_if_it_stood_alone(complete):
    if not LIBRARY.exists():
        pytest.skip("bash-completion is not installed")

    assert complete("-t mpi uname --kernel-n", LIBRARY) == ["--kernel-name"]
    assert complete("-t mpi -f unam", LIBRARY) == ["uname"]
