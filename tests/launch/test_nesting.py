"""Several `trace` commands in one task: within each other, and after each other."""

import os
import signal

import pytest
from harness import finish, start, wait_until
from processes import send


@pytest.fixture
def shell(trace, subject):
    """Starts a line of a shell that has `trace` and `subject` on its PATH."""
    env = {"PATH": f"{trace.path.parent}:{subject.parent}:{os.environ['PATH']}"}
    return lambda line: start(["sh", "-c", line], trace.folder, env=env)


def plain_ranges(report):
    return report.value("SELECT count(*) FROM events WHERE name = 'plain'")


def warnings(report):
    return report.column("SELECT code FROM diagnostics WHERE severity != 'info'")


@pytest.mark.parametrize(
    "inner, codes",
    [
        ("-d 0.01 --kill sigterm subject await never", []),
        ("--delay 1000 subject plain 7", ["ended-before-delay"]),
        ("--capture-range nvtx --nvtx-capture never subject plain 7", ["range-never-opened"]),
        ("--no-merge -t mpi subject plain 7", []),
        ("--delay 1000 sh -c 'trace true; subject plain 7'", ["ended-before-delay"]),
    ],
)
def test_the_options_of_an_inner_trace_end_with_its_command(trace, shell, inner, codes):
    (trace.folder / "job").write_text(f"trace {inner}\necho $?\nsubject plain 50\n")
    assert finish(shell("trace sh job")).stdout == ("143\n" if "--kill" in inner else "0\n")
    assert plain_ranges(trace.report()) == 50
    assert set(warnings(trace.report())) - {"empty-mpi", "cut-short"} == set(codes)


@pytest.mark.parametrize("inner, ranks", [("trace true;", [1]), ("trace --ranks 0", [0])])
def test_a_launch_takes_the_ranks_of_the_trace_around_it(trace, shell, inner, ranks):
    finish(shell(f"trace --ranks 1 sh -c '{inner} mpiexec.mpich -n 2 subject plain 1; true'"))
    assert trace.report().column("SELECT rank FROM events") == ranks


def test_an_inner_trace_passes_on_signals_and_the_status(trace, shell):
    inner = "trace subject touch ready await never & echo $! >pid; wait $!"
    job = shell(f"trace sh -c '{inner}; echo $?; trace sh -c \"exit 7\"; echo $?'")
    pid = trace.folder / "pid"
    wait_until(lambda: (trace.folder / "ready").exists() and pid.exists() and pid.read_text())
    send(trace.folder, [int(pid.read_text())], signal.SIGTERM)
    assert finish(job).stdout.split() == ["143", "7"]
    assert trace.report().value("SELECT signal FROM processes WHERE program = 'subject'") == 15
    assert warnings(trace.report()) == ["cut-short"]


@pytest.mark.parametrize("meanwhile", ["kill -9 $!", "trace touch go"])
def test_options_that_reach_beyond_their_command_are_a_warning(trace, shell, meanwhile):
    script = f"trace --delay 999 subject touch on await go & subject await on; {meanwhile}; wait"
    assert "inner `trace`" in finish(shell(f"trace sh -c '{script}'")).stderr
    assert "inner-trace" in warnings(trace.report())


def test_an_inner_name_gets_one_warning(trace, shell):
    said = finish(shell("trace -o out mpiexec.mpich -n 2 trace -o a subject plain 1")).stderr
    [warning] = [line for line in said.splitlines() if "warning" in line]
    assert "ignores -o" in warning and f"{trace.folder}/out.sqlite" in warning
    assert plain_ranges(trace.report("out")) == 2


@pytest.mark.parametrize("launcher", ["mpiexec.mpich", "mpirun.openmpi"])
@pytest.mark.parametrize("own", ["", "$PMI_RANK$PMIX_RANK"], ids=["shared", "per rank"])
def test_each_call_in_a_task_is_a_run_of_its_own(trace, shell, launcher, own):
    calls = f"trace -o a{own} subject plain 1; exec trace -o b{own} subject plain 2"
    finish(shell(f"{launcher} -n 2 sh -c '{calls}'"))

    def file(name, rank):
        return f"{name}{rank if own else ''}.ranks/rank-{rank}.sqlite"

    assert "different runs" in trace("merge", file("a", 0), file("b", 1), status=2).stderr
    for name, count in ("a", 2), ("b", 4):
        trace("merge", file(name, 0), file(name, 1), "-o", f"all-{name}")
        assert plain_ranges(trace.report(f"all-{name}")) == count


def test_tasks_share_a_name_although_one_has_made_another_run(trace, shell):
    calls = "test $PMI_RANK = 1 || trace -o setup true; trace -o a subject plain 1"
    finish(shell(f"mpiexec.mpich -n 2 sh -c '{calls}'"))
    assert plain_ranges(trace.report("a")) == 2
