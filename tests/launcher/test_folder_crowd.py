"""The output folder under many tasks, which are started here with Slurm's variables.

TRACE_HOSTS sets their number; pytest's -rP shows the figures.
"""

import collections
import os
import re

from harness import need, run

TASKS = int(os.environ.get("TRACE_HOSTS", 100))
AT_ONCE = 100
LAUNCH = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0"}


def start_tasks(trace, name, count):
    task = f"env SLURM_PROCID=RANK {trace.path} --no-merge -o out/{name} true"
    line = f"seq {count} | xargs -P {AT_ONCE} -I RANK {task}"
    run(["sh", "-c", line], trace.folder, env=LAUNCH, timeout=3600)


def calls_of_one_more_task(trace, name):
    """Its calls that name a path in the output's folder, while another task still runs."""
    running = trace.folder / f"out/{name}.ranks/.run/running"
    running.mkdir(exist_ok=True)
    (running / "other").touch()
    strace = [need("strace"), "-f", "-y", "-o", "calls", "-e", "trace=%file,getdents64"]
    # The probes' own share is counted on simulated hosts. A chance sample would add a table.
    task = [trace.path, "--clock-probes", "false", "-s", "none", "-o", f"out/{name}", "true"]
    run([*strace, *task], trace.folder, env={**LAUNCH, "SLURM_PROCID": "0"})
    # One task of each host takes orders, however many tasks there are.
    calls = re.sub(r".*/.run/control.*", "", (trace.folder / "calls").read_text())
    naming = re.findall(r'^\d+ +(?!execve)(\w+)\([^"\n]*"(?:[^"\n]*/)?out[/"]', calls, re.M)
    return collections.Counter(naming + re.findall(r"(getdents64)\(\d+<[^>]*/out[/>]", calls))


def test_tasks_share_one_folder_and_none_pays_for_the_others(trace):
    (trace.folder / "out").mkdir()
    start_tasks(trace, "few", 1)
    start_tasks(trace, "many", TASKS)
    assert sorted(os.listdir(trace.folder / "out")) == ["few.ranks", "many.ranks"]
    assert len(list(trace.folder.glob("out/many.ranks/rank-*.log"))) == TASKS

    calls = calls_of_one_more_task(trace, "many")
    print(sum(calls.values()), dict(calls))
    assert calls == calls_of_one_more_task(trace, "few")
    assert 10 < sum(calls.values()) < 40 and "getdents64" not in calls


def test_of_tasks_that_start_at_once_one_drafts_the_folder(trace):
    """The file system is slow to rename, so every task looks before the folder is there."""
    (trace.folder / "out").mkdir()
    task = f"env SLURM_PROCID=RANK {trace.path} --no-merge -o out/r true"
    strace = [need("strace"), "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=mkdir,rename"]
    slow = ["-e", "inject=rename:delay_enter=300ms"]
    run(
        [*strace, *slow, "sh", "-c", f"seq 8 | xargs -P 8 -I RANK {task}"], trace.folder, env=LAUNCH
    )
    assert (
        len(re.findall(r'mkdir\("out/[^"]*/\.run/seen"', (trace.folder / "calls").read_text())) == 1
    )
    assert os.listdir(trace.folder / "out") == ["r.ranks"]
    assert len(list(trace.folder.glob("out/r.ranks/rank-*.log"))) == 8
