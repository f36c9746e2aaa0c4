"""Options, bad input, and the names of runs."""

import os
import socket

import pytest
from harness import finish, run


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--frobnicate"], "'--frobnicate'"),
        (["-Z"], "'-Z'"),
        (["-t", "mpi,cude"], "unknown source 'cude'"),
        (["-t", ""], "unknown source"),
        (["-o", "missing/run"], "No such file or directory"),
        (["-o", "/proc/run"], "cannot write /proc/run"),
        (["-o", "run%z"], "unknown % code"),
        (["-o", "run%q{"], "unknown % code"),
        (["-o", "folder/"], "names no file"),
        (["--force-overwrite=maybe"], "neither true nor false"),
        (["--ranks", "3-1"], "no list of ranks"),
        (["--select", "bin/prog"], "without its folder"),
        (["--select", "prog:mpu"], "unknown source 'mpu'"),
        (["--keep-last", "soon"], "no length of time"),
        (["--keep-last", "-5"], "no length of time"),
        (["--duration", "1e30"], "no length of time"),
        (["--max-size", "12Q"], "no size"),
        (["--max-size", "200"], "at least 1M"),
        (["--buffer-size", "2G"], "64K to 1G"),
        (["--on-full", "block"], "wait or drop"),
        (["--kill", "gently"], "unknown signal"),
    ],
)
def test_bad_input_gets_one_line_before_the_job_starts(trace, words, cause):
    [line] = trace(*words, "touch", "started", status=2).stderr.splitlines()

    assert cause in line
    assert os.listdir(trace.folder) == []


@pytest.mark.parametrize("words", [[], ["-t", "mpi"], ["-o"], ["merge"], ["status"], ["task"]])
def test_a_missing_word_is_named(trace, words):
    assert len(trace(*words, status=2).stderr.splitlines()) == 1


def test_a_missing_program_overwrites_nothing(trace):
    trace("-o", "run", "true")
    before = trace.report("run").value("SELECT run_id FROM run")

    [line] = trace("-f", "-o", "run", "no-such-program", status=127).stderr.splitlines()

    assert "no-such-program" in line
    assert trace.report("run").value("SELECT run_id FROM run") == before


@pytest.mark.parametrize("kib", [0, 1, 200])
@pytest.mark.parametrize(
    "line, status, words",
    [
        ("ulimit -f {}; trace touch started", 2, "raise `ulimit -f`"),
        ("mpiexec.mpich -n 1 bash -c 'ulimit -f {}; trace touch started'", 0, "runs untraced"),
        ("trace bash -c 'ulimit -f {}; mpiexec.mpich -n 1 touch started'", 0, "traced: "),
    ],
)
def test_a_low_limit_on_file_size_is_explained(trace, kib, line, status, words):
    env = {"PATH": f"{trace.path.parent}:{os.environ['PATH']}"}
    assert words in run(["bash", "-c", line.format(kib)], trace.folder, status, env=env).stderr
    assert (trace.folder / "started").exists() == (status == 0)
    assert line.startswith("trace") or not list(trace.folder.glob("*.ranks"))


def test_a_source_that_only_nsys_has_is_a_warning(trace):
    assert "'cublas' is nsys's own" in trace("-t", "nvtx,cublas", "true").stderr


def test_a_switch_takes_only_true_or_false(trace):
    trace("-o", "run", "-f", "false", "--", "true")
    trace("-o", "run", "-f", "sh", "-c", "exit 4", status=4)

    assert trace.report("run").rows("SELECT program, exit_status FROM processes") == [("sh", 4)]


def test_the_codes_of_a_name(trace):
    job = trace.start("-o", "%q{WHO}-%h-%p-%n-%%.sqlite", "true", env={"WHO": "me%n"})
    finish(job)

    assert os.listdir(trace.folder) == [f"me%n-{socket.gethostname()}-{job.pid}-1-%.sqlite"]


def test_an_earlier_run_is_kept_unless_forced(trace, subject):
    trace("-o", "run", "mpirun.openmpi", "-n", "2", subject, "plain", 1)

    assert "run-2" in trace("-o", "run", subject, "plain", 3).stderr
    assert trace.report("run").value("SELECT count(*) FROM events") == 2
    trace("-o", "run", "-f", "true", subject, "plain", 5)
    assert trace.report("run").value("SELECT count(*) FROM events") == 5
    assert sorted(os.listdir(trace.folder)) == ["run-2.sqlite", "run.sqlite"]


def test_a_folder_of_the_users_is_never_overwritten(trace):
    (trace.folder / "run.ranks").mkdir()
    (trace.folder / "run.ranks" / "thesis").touch()

    assert "not the folder of a run" in trace("-f", "-o", "run", "true", status=2).stderr
    assert (trace.folder / "run.ranks" / "thesis").exists()


def test_runs_that_start_together_get_a_name_each(trace, subject):
    for job in [trace.start(subject, "plain", count) for count in range(1, 13)]:
        finish(job)

    counts = [trace.report(f"report{n}").value("SELECT count(*) FROM events") for n in range(1, 13)]
    assert sorted(counts) == list(range(1, 13))


def test_stats_are_printed_on_request(trace, subject):
    assert "plain" in trace("--stats", "true", subject, "plain", 5).stdout
