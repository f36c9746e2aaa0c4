"""A program that is stopped looks stopped to whoever started `trace`."""

import os
import pty
import select
import signal
import subprocess

import pytest
from harness import finish, wait_until
from processes import family, kill_at_once, named, send, status_of

STOPS_ITSELF = ["sh", "-c", "trap 'echo continued' CONT; kill -STOP $$; echo done"]


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("continued", ["trace", "sh"])
def test_trace_stops_with_its_program_and_either_can_be_continued(trace, nested, continued):
    inner = ["bash", "-c", '"$@"; :', "bash", trace.path] if nested else []
    job = trace.start(*inner, *STOPS_ITSELF)
    try:
        [program] = wait_until(lambda: named(family(job.pid), "sh"))
        parent = int(status_of(program, "PPid"))
        wait_until(lambda: status_of(parent, "State") == "T", timeout=20)
        send(trace.folder, [program if continued == "sh" else parent], signal.SIGCONT)
        assert finish(job, timeout=20).stdout == "continued\ndone\n"
    finally:
        if job.poll() is None:
            kill_at_once(trace.folder, family(job.pid))


def test_shell_that_suspends_itself_gives_the_prompt_back(trace):
    terminal, other_end = pty.openpty()
    shell = ["bash", "--norc", "--noediting", "-i"]
    outer = subprocess.Popen(
        ["setsid", "--ctty", *shell],
        cwd=trace.folder,
        env={"PATH": os.environ["PATH"], "PS1": "outer> ", "HISTFILE": ""},
        stdin=other_end,
        stdout=other_end,
        stderr=other_end,
    )

    def answer(line, expected):
        os.write(terminal, f"{line}\n".encode())
        said = ""
        while not said.endswith(expected):
            assert select.select([terminal], [], [], 20)[0], said
            said += os.read(terminal, 4096).decode()
        return said

    try:
        answer(f"PS1='inner> ' {trace.path} {' '.join(shell)}", "inner> ")
        assert "Stopped" in answer("suspend", "outer> ")
        answer("fg", "inner> ")
        assert "42" in answer("echo $((6 * 7))", "inner> ")
        assert "the report is" in answer("exit", "outer> ")
    finally:
        kill_at_once(trace.folder, family(outer.pid))
        outer.wait()
        os.close(terminal)
        os.close(other_end)
