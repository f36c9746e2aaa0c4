"""The files of a job's ranks: how they get their name, and what merge makes of bad ones."""

import random
import shutil

import pytest
from harness import finish
from launcher.launch_site import traced


def ranks_of(program, count, without=None):
    return [(0, rank, program) for rank in range(count) if rank != without]


def outputs(site):
    return sorted(path.name for path in site.folder.iterdir() if path.name[0] in ".r")


def test_many_ranks_take_one_free_name(slurm):
    slurm.run("srun -n1 trace -o r ./prog1")
    said = slurm.run("srun -N3 -n30 trace -o r ./prog2").stderr
    assert said.count("this run is r-2") == 1
    assert slurm.traced("r") == ranks_of("prog1", 1)
    assert slurm.traced("r-2") == ranks_of("prog2", 30)
    assert outputs(slurm) == ["r-2.ranks", "r-2.sqlite", "r.ranks", "r.sqlite"]


def test_many_ranks_overwrite_the_earlier_run_once(slurm):
    for program, count in ("prog1", 30), ("prog2", 24):
        assert "warning" not in slurm.run(f"srun -N3 -n{count} trace -f -o r ./{program}").stderr
        assert slurm.traced("r") == ranks_of(program, count)
    assert outputs(slurm) == ["r.ranks", "r.sqlite"]


def test_late_rank_does_not_overwrite_its_own_run(slurm):
    late = "test $SLURM_PROCID = 0 || until test -e r.sqlite; do sleep 0.02; done"
    slurm.script("task.sh", late, "exec trace -f -o r ./prog1")
    slurm.run("srun -N3 -n3 ./task.sh")
    assert slurm.traced("r") == ranks_of("prog1", 3)


def test_launches_at_once_are_not_mixed(slurm):
    jobs = [
        slurm.cluster.start(
            ["srun", "-N3", "-n9", slurm.trace.path, "-o", "r", f"./prog{number}"], slurm.folder
        )
        for number in (1, 2, 3)
    ]
    for job in jobs:
        finish(job)
    found = sorted(slurm.traced(name) for name in ("r", "r-2", "r-3"))
    assert found == [ranks_of(f"prog{number}", 9) for number in (1, 2, 3)]


def overwrite_tail(content):
    return content[:2048] + random.Random(1).randbytes(len(content) - 2048)


DAMAGES = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "overwritten": overwrite_tail,
    "text": lambda content: b"not a report\n",
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_file_is_named_and_the_rest_are_merged(slurm, damage):
    slurm.run("trace -o r srun -N3 -n3 ./prog1")
    path = slurm.folder / "r.ranks/rank-1.sqlite"
    path.write_bytes(content := DAMAGES[damage](path.read_bytes()))
    assert "rank-1.sqlite" in slurm.trace("merge", "r", "-f").stderr
    assert slurm.traced("r") == ranks_of("prog1", 3, without=1)
    codes = "SELECT code FROM diagnostics WHERE severity != 'info' ORDER BY 1"
    assert slurm.trace.report("r").column(codes) == ["damaged-file", "missing-ranks"]
    assert path.read_bytes() == content


def test_missing_file_is_named_and_the_rest_are_merged(slurm):
    slurm.run("trace -o r srun -N3 -n3 ./prog1")
    (slurm.folder / "r.ranks/rank-2.sqlite").unlink()
    # The report that has the rank is not replaced behind the user's back.
    count = slurm.trace("sql", "r", "SELECT count(*) FROM processes", "--format", "csv")
    assert count.stdout.split()[-1] == "3"
    assert "lacks rank 2" in slurm.trace("merge", "r", "-o", "rest").stderr
    assert slurm.traced("rest") == ranks_of("prog1", 2)


@pytest.mark.parametrize("line", ["trace -o {} srun -n2 ./prog1", "srun -n2 trace -o {} ./prog1"])
def test_files_of_different_runs_are_not_merged(slurm, line):
    for name in "ab":
        slurm.run(line.format(name))
    refused = slurm.trace("merge", "a.ranks/rank-0.sqlite", "b.ranks/rank-1.sqlite", status=2)
    assert "different runs" in refused.stderr
    assert not (slurm.folder / "merged.sqlite").exists()

    shutil.copy(slurm.folder / "b.ranks/rank-1.sqlite", slurm.folder / "a.ranks")
    assert "different runs" in slurm.trace("merge", "a", status=2).stderr
    assert traced(slurm.trace.report("a")) == ranks_of("prog1", 2)
