"""Command lines that were written for `nsys profile` run."""

import re

import pytest
from cuda.gpu import need_collector
from harness import run


def test_a_usual_line_runs_without_a_warning(trace, subject):
    line = """profile --trace=cuda,nvtx --force-overwrite true --export=sqlite --mpi-impl=openmpi
              --cuda-memory-usage=true -s none --cpuctxsw=none -b none -w true -x true
              --gpu-metrics-devices=none --nic-metrics=false -o out.nsys-rep"""
    assert "nsys" not in trace(*line.split(), subject, "plain", "3").stderr
    assert trace.report("out").value("SELECT count(*) FROM NVTX_EVENTS") == 3


def test_what_has_no_meaning_is_named_and_the_job_runs(trace):
    flags = """--gpu-video-device=all --cudabacktrace=all --python-sampling=true --export=hdf
               --python-backtrace=cuda --backtrace=lbr --capture-range=hotkey
               --cuda-graph-trace=node:host-and-device --gpuctxsw""".split()
    done = trace("-t", "nvtx,cublas", *flags, "sh", "-c", "echo ran; exit 3", status=3)
    assert done.stdout == "ran\n"
    for name in ["cublas", *(flag.split("=")[0] for flag in flags)]:
        assert re.search(rf"warning: .*{name}.* nsys's own", done.stderr), name


def test_every_flag_of_the_real_nsys_is_known(trace, nsys):
    text = run([nsys, "profile", "--help"], trace.folder).stdout
    flags = set(re.findall(r"^\t(?:-\w, )?(--[a-z-]+[a-z])(?:=|$)", text, re.M)) - {"--help"}
    assert len(flags) > 50
    for flag in flags:
        assert "unknown or ambiguous" not in trace(f"{flag}=true", status=2).stderr


@pytest.mark.parametrize("source", ["cuda-sw", "cuda-hw"])
def test_each_way_to_trace_cuda_means_cuda(trace, prefix, source):
    need_collector(prefix)
    done = trace("-t", f"nvtx,{source}", "--capture-range=cudaProfilerApi", "env")
    assert "\nCUDA_INJECTION64_PATH=" in done.stdout and "nsys" not in done.stderr


def test_every_source_of_the_real_nsys_is_known(trace, nsys):
    text = run([nsys, "profile", "--help"], trace.folder).stdout
    sources = re.findall(r"'([\w-]+)'", re.search(r"--trace=\s+Possible[^.]*", text)[0])
    assert len(sources) > 15
    trace("-t", ",".join(sources), "true")


def test_variables(trace):
    done = trace("-e", "A=0,1,B=x=y,C=", "-e", "D=4", "sh", "-c", 'echo "$A|$B|${C-unset}|$D"')
    assert done.stdout == "0,1|x=y||4\n"


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_the_command_line_wins_over_the_command_file(trace, subject, ending):
    text = '\ufeff# mine\r\n--trace=nvtx\r\n\t-o "from file"\r\n-e A=1\r\n'
    (trace.folder / "flags").write_bytes(text.replace("\r\n", ending).encode())
    trace("--command-file", "flags", subject, "plain", "2")
    assert trace.report("from file").value("SELECT count(*) FROM events") == 2
    trace("-o", "given", "-t", "none", "--command-file=flags", subject, "plain", "2")
    assert trace.report("given").value("SELECT count(*) FROM events") == 0


@pytest.mark.parametrize(
    "words, file, cure",
    [
        ("--no-such-flag", "", "--help"),
        ("-e 5", "", "write A=B"),
        ("--command-file missing", "", "No such file"),
        ("--command-file flags", "-o 'open", "not closed"),
        ("--command-file flags", "-t nvtx ./program", "is no option"),
        ("--command-file flags", "-\0t\0", "UTF-8"),
    ],
)
def test_bad_input(trace, words, file, cure):
    (trace.folder / "flags").write_text(file)
    done = trace(*words.split(), "echo", "ran", status=2)
    assert cure in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
