"""`trace doctor`, with a file and without."""

import random
import re

import pytest
from harness import need
from launcher.launch_site import WEATHER_LINES

FIRST_TWO = WEATHER_LINES[:2]
LAST = "1,10,20,30,31"

# A last line as it was written, a part of the explanation, and the line as it was meant.
SLIPS = [
    (f"trace -o r {LAST} ./prog3", "before the rank list", f"{LAST} trace -o r ./prog3"),
    (
        f"trace --ranks 1,10 --delay 0 {LAST} ./gpu_round_robin.sh ./prog3 4 ./prog1",
        "before the rank list",
        f"{LAST} trace --ranks 1,10 --delay 0 ./gpu_round_robin.sh ./prog3 4 ./prog1",
    ),
    (f"{LAST} ./prog3 “a b” ‘c’", "typographic quotes", f"{LAST} ./prog3 'a b' 'c'"),
    (f"{LAST} ./prog3 -o=“r %t”", "typographic quotes", f"{LAST} ./prog3 -o='r '%t''"),
    (f'{LAST} ./prog3 "a b"', "double quotes", f"{LAST} ./prog3 'a b'"),
    (f"{LAST} ./prog3 'a b", "not closed", f"{LAST} ./prog3 'a b'"),
    (f"{LAST} ./prog3 –t a —name", "typographic dash", f"{LAST} ./prog3 -t a --name"),
    ("1,10,20,30–31 ./prog3", "typographic dash", "1,10,20,30-31 ./prog3"),
    (f"{LAST}\u00a0./prog3", "no-break space", f"{LAST} ./prog3"),
    ("1, 10, 20,30 - 31 ./prog3", "ends at a blank", "1,10,20,30-31 ./prog3"),
    (f"{LAST} ./prog3 r_%q{{A}}", "drops a %", f"{LAST} ./prog3 r_\\%q{{A}}"),
    (f"{LAST} ./prog3 \\\r\nmore", "Windows line end", f"{LAST} ./prog3 more"),
    (f"{LAST} ./prog3 \\\n  more", "an empty argument", f"{LAST} ./prog3 more"),
    ("1-3,10,20,30,31 ./prog3", "ranks 2-3 named twice, first on line 2", "1,10,20,30-31 ./prog3"),
]


def diagnose(site, *lines, status=1):
    site.write("file.conf", *lines)
    return site.run("trace doctor file.conf", status=status).stdout


@pytest.mark.parametrize("written, explanation, meant", SLIPS)
def test_slip_is_explained_once_and_corrected(site, written, explanation, meant):
    said = diagnose(site, *FIRST_TWO, written)
    assert re.match(f"file.conf:3: fault: .*{explanation}", said)
    assert said.endswith(f"The corrected line:\n    {meant}\nfile.conf: 1 fault\n")
    assert diagnose(site, *FIRST_TWO, meant, status=0) == "file.conf: no faults, for 40 tasks\n"


@pytest.mark.parametrize(
    "lines, explanation",
    [
        (FIRST_TWO, "no line is for ranks 1,10,20,30-31"),
        (["# nothing"], "no line names a rank"),
        (["* ./prog1", "0 ./prog2"], "must be the last"),
        (["3-0 ./prog1"], "runs backwards"),
        (["0-99999999999999999999 ./prog1"], "beyond any job"),
        (["./prog1"], "not a list of ranks"),
        (["0"], "no program"),
        (["0 ./prog4"], "./prog4 is missing"),
        (["0 ./gpu_round_robin.sh ./prog4"], "./prog4 is missing"),
        (["0 trace -o out/r -t mpi ./gpu_round_robin.sh ./prog4"], "./prog4 is missing"),
        (["0 ./prog1", "1-4 ./prog%t"], "./prog4 is missing"),
        (["0 ./file.conf"], "not executable"),
        (["0 A=1 ./prog1"], "/usr/bin/env"),
        (["0 ./prog1 \\", "", "a"], "joins this line"),
        (["0 ./prog1 'a \\", "b'"], "rest of a quotation"),
        (["0 ./prog1" + " a" * 127], "first 127 of these 128 words"),
        (["0 ./prog1 " + "a" * 17000], "on a line"),
    ],
)
def test_fault_is_named(site, lines, explanation):
    assert explanation in diagnose(site, *lines)


def test_script_saved_on_windows(site):
    site.script("gpu_round_robin.sh", "#!/bin/bash\r", 'exec "$@"\r')
    assert "dos2unix ./gpu_round_robin.sh" in diagnose(site, *WEATHER_LINES)


@pytest.mark.parametrize(
    "arguments", ["'“a” %q $B \"c'", '{"a":1} it’s', "a–b.nc", "./new/file # c", "$HOME", "\\%p"]
)
def test_what_may_be_meant_is_no_fault(site, arguments):
    assert "corrected" not in diagnose(site, f"0 ./prog1 {arguments}", status=0)


def saved_forms():
    text = "0 ./prog1\n1-2 ./prog2\n"
    good = [text, text[:-1], text.replace("\n", "\r\n"), text.replace(" ", "\t"), "0,,1-2, ./prog1"]
    good += [f"\n \r\n  # “c”\n{text}\n\n", "1 ./prog1\n* ./prog2\n* ./prog3\n"]
    bad = ["\ufeff" + text, "\ufeff# c\n" + text, "# c \\\n" + text, text + "2 ./prog3\n"]
    bad += ["-2 ./prog1\n", text + "\u00a0\n", text.replace("\n", "\r"), "0-2 \\\r\n./prog1\r\n"]
    encoded = [text.encode("utf-16"), "0\u20132 ./prog1\n".encode("cp1252")]
    return [(form.encode(), 0) for form in good] + [
        (form, 1) for form in [*map(str.encode, bad), *encoded]
    ]


def test_verdict_on_saved_forms_agrees_with_slurm(slurm):
    for content, status in saved_forms():
        (slurm.folder / "file.conf").write_bytes(content)
        said = slurm.trace("doctor", "file.conf", status=status).stdout
        ran = slurm.run("srun -n3 --multi-prog file.conf", status=None)
        assert (ran.returncode != 0) == status, said + ran.stderr


def test_any_bytes_get_a_verdict(site):
    generator = random.Random(1)
    pieces = [*"0123,-* \t\n\r\\'\"%t#“”–\ufeff\u00a0", "./prog1", "trace", "\udc93"]
    for _ in range(200):
        text = "".join(generator.choices(pieces, k=generator.randrange(30)))
        (site.folder / "file.conf").write_bytes(text.encode(errors="surrogateescape"))
        result = site.trace("doctor", "file.conf", status=None)
        assert result.returncode == ("no faults" not in result.stdout), repr(text)


@pytest.mark.parametrize("words", ["missing.conf", ".", "a b", "--fix"])
def test_bad_arguments(site, words):
    assert len(site.run(f"trace doctor {words}", status=2).stderr.splitlines()) == 1


def test_host(site):
    site.script("bin/trace", "true")
    (site.folder / "bin/mpirun").symlink_to(need("mpiexec.mpich"))
    (site.folder / "bin/mpicc").symlink_to(need("mpicc.openmpi"))
    said = site.trace("doctor", env={"PATH": str(site.folder / "bin")}).stdout
    assert re.search(r"warning +trace +the first on the PATH is .*/bin/trace", said)
    assert re.search(r"ok +launcher +mpirun is hydra", said)
    assert re.search(r"ok +MPI +libmpi.so.40 is Open MPI v", said)
    assert "different MPIs" in said
    assert re.search(r"memory +/dev/shm has (only )?\d+ MiB", said)


def test_host_where_nothing_can_be_written(site):
    said = site.run("env --chdir=/proc trace doctor", status=1).stdout
    assert re.search(r"fault +output +cannot write in /proc", said)
    assert re.search(r"ok +trace ", said)


def test_large_file_is_a_fault_only_to_old_releases(site):
    site.write("file.conf", "0 ./prog1", *["#" * 99] * 600)
    said = site.trace("doctor", "file.conf").stdout
    assert "note: before Slurm 25.05.2 srun takes at most 60000 bytes" in said
    assert "no faults" in said


@pytest.mark.parametrize(
    "lines, kind",
    [
        (["-np 2 ./prog1", "-np 2 ./prog2"], "--app"),
        (["# ocean", "--host a -n 2 ./prog1"], "-configfile"),
        (["#!/bin/bash", "srun -n 2 ./prog1"], "a script"),
        (["node1 slots=4"], "a host file"),
        (None, "a program"),
    ],
)
def test_file_of_another_kind_is_named_and_not_corrected(site, lines, kind):
    result = site.trace("doctor", site.write("file", *lines) if lines else "prog1", status=1)
    [fault, summary] = result.stdout.splitlines()
    assert kind in fault and summary.endswith(": 1 fault")
