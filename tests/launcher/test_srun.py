"""srun's lines on a real cluster: traced tasks start just as plain ones do."""

import random
import re
import shutil

import pytest

TWO_OF_PROG1 = [(0, 0, "prog1"), (0, 1, "prog1")]


@pytest.mark.parametrize(
    "line",
    [
        "srun -n2 -N 2 ./prog1 -n 7 '' 'a b' --",
        "srun -Ouln2 -J prog2 -- ./prog1",
        "srun --ntasks 2 --part=all --kill --exclusive --cpus-per-t 1 -K -k ./prog1",
        "srun -n 2 -K1 --nice=0 --comment : ./prog1",
        "srun -n2 --export=NONE ./prog1",
        "srun -n2 --export=MARK=set ./prog1",
        "srun -n2 prog1",
        "/usr/bin/srun -n2 ./gpu_round_robin.sh ./prog1",
    ],
)
def test_options_in_every_spelling(slurm, line):
    slurm.compare(line)
    assert slurm.traced() == TWO_OF_PROG1


@pytest.mark.parametrize(
    "line",
    [
        "srun -n2 --chdir=other ./prog1",
        "srun -n2 -D other prog1",
        "srun -n2 --export=PATH={folder}/other prog1",
    ],
)
def test_program_is_found_where_the_task_would_find_it(slurm, line):
    (slurm.folder / "other").mkdir()
    shutil.copy(slurm.folder / "prog1", slurm.folder / "other")
    assert "/other/prog1" in slurm.compare(line.format(folder=slurm.folder)).stdout
    assert slurm.traced() == TWO_OF_PROG1


def test_task_keeps_the_name_that_slurm_gives_it(slurm):
    slurm.compare("srun -n1 ./gpu_round_robin.sh cat /proc/self/cmdline")
    slurm.compare("srun -n1 cat /proc/self/cmdline")
    assert "printenv" in slurm.compare("srun -n1 printenv SLURM_JOB_NAME").stdout


def test_every_option_in_the_help_is_known(slurm):
    options = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)(=?)", slurm.run("srun --help").stdout, re.M)
    special = {"--help", "--usage", "--version", "--bcast", "--container", "--multi-prog"}
    assert len(options) > 80
    for name, takes_value in options:
        # The help shows these as if the value could not be left out.
        optional = name in ("--bcast", "--compress", "--send-libs")
        if name not in special:
            words = [name, "word"] if takes_value and not optional else [name]
            shown = slurm.trace("--dry-run", "srun", *words, "./prog1").stdout
            assert " prog1 " in shown, name


@pytest.mark.parametrize(
    "line, programs",
    [
        ("srun -n1 ./prog1 a : -n2 ./prog2 b", ["prog1", "prog2", "prog2"]),
        ("srun -n1 : -n2 ./prog2 b", ["prog2", "prog2", "prog2"]),
        ("salloc -N2 -n4 srun -n1 ./prog1 : -n1 ./prog3", ["prog1", "prog3"]),
        ("salloc -n1 : -n2 srun --het-group=0,1 ./prog1", ["prog1", "prog1", "prog1"]),
    ],
)
def test_heterogeneous_job_is_one_step(slurm, line, programs):
    slurm.compare(line)
    assert slurm.traced() == [(0, rank, name) for rank, name in enumerate(programs)]


def test_multi_prog_file_is_copied_and_never_changed(slurm):
    conf = slurm.write(
        "file.conf",
        "# a comment that goes on \\",
        "0 ./never",
        "",
        "  3,0\t./prog1 task=%t offset=%o 'as %t is' a\\ b\r",
        "1 ./gpu_round_robin.sh \\",
        "./prog2 continued",
        "* prog3 %o",
    )
    before = conf.read_bytes(), conf.stat().st_mtime_ns
    result = slurm.compare("srun -n5 --multi file.conf more", "-o 'a b%%c'")
    assert "[task=0]\t[offset=1]\t[as %t is]\t[a b]\t[more]" in result.stdout
    names = [name for _, _, name in slurm.traced("a b%c")]
    assert names == ["prog1", "prog2", "prog3", "prog1", "prog3"]
    assert (conf.read_bytes(), conf.stat().st_mtime_ns) == before


def random_command(generator):
    pieces = ["a", "é", "%t", "%o", "%%", "%q", "\\ ", "\\'", "\\\\x", "\\%", "''", "'x %t\\y'"]
    pieces += ['"', "#", ":", " ", " ", "\t", " \\\n", "\\\nb", " \\\n  c", "'d\\\ne'"]
    return "./prog1 " + "".join(generator.choices(pieces, k=12)) + "z"


@pytest.mark.parametrize("most_words", [2, 126, 140])
def test_random_commands_are_split_as_by_slurm(slurm, most_words):
    """With no room on a line for the wrapper, the tasks split their lines themselves."""
    generator = random.Random(most_words)
    lines = [f"{30 + rank},{rank} {random_command(generator)}" for rank in range(1, 30)]
    slurm.write("file.conf", "0,30 ./prog2" + " w" * (most_words - 1), *lines)
    slurm.compare("srun --multi-prog file.conf", "--ranks 0,1")
    assert slurm.traced() == [(0, 0, "prog2"), (0, 1, "prog1")]


def test_multi_prog_file_near_the_size_limit(slurm):
    lines = [f"{rank} ./prog1{' ' * 5000}%t" for rank in range(11)]
    conf = slurm.write("file.conf", *lines, f"* ./prog2{' ' * 4850}%o")
    assert 59900 < conf.stat().st_size <= 60000
    slurm.compare("srun -n13 --multi-prog file.conf", "--select prog2")
    assert slurm.traced() == [(0, 11, "prog2"), (0, 12, "prog2")]


def test_faulty_multi_prog_file_fails_as_ever_and_is_explained(slurm):
    slurm.write("file.conf", "0 ./prog1", "nsys profile 1 ./prog2")
    result = slurm.run("trace srun -n2 --multi-prog file.conf", status=1)
    assert "Invalid task range specification (nsys)" in result.stderr
    assert "trace doctor file.conf" in result.stderr


def test_broadcast_program_runs_untraced_with_a_warning(slurm):
    result = slurm.compare("srun -n1 --bcast /bin/echo ran")
    assert "bcast" in result.stderr


def test_line_without_tasks_is_no_step(slurm):
    slurm.script("job.sh", "srun --version", "srun -n2 ./prog1")
    slurm.compare("./job.sh")
    assert slurm.traced() == TWO_OF_PROG1


@pytest.mark.parametrize("program", ["own-cat", "./own-cat", "tools/own-cat"])
def test_program_in_the_working_folder_keeps_its_argv0(slurm, program):
    (slurm.folder / "tools").mkdir()
    shutil.copy("/bin/cat", slurm.folder / program)
    slurm.write("file.conf", f"0 {program} /proc/self/cmdline")
    slurm.compare("srun -n1 --multi-prog file.conf")


def test_multi_prog_file_above_the_limit_of_old_releases(slurm):
    lines = [f"{rank} ./prog1{' ' * 10000}%t" for rank in range(7)]
    assert slurm.write("file.conf", *lines).stat().st_size > 60000
    said = slurm.run("trace srun --multi-prog file.conf").stdout
    assert sorted(re.findall(r"\[(\d)\]", said)) == list("0123456")
    assert slurm.traced() == [(0, rank, "prog1") for rank in range(7)]
