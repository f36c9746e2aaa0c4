"""mock_launcher.py NAME WORD...: starts tasks on this host as the launcher of that name does.

Any other NAME is an unknown launcher, with the line `-n COUNT PROGRAM...`. Its tasks get the
variables in MOCK_VARIABLES, where %r is the rank, and only the first MOCK_LOCAL of them start.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile


def parse(words, values, flags=""):
    """Each option is its spellings, joined by commas."""
    parser = argparse.ArgumentParser()
    for option in values.split():
        parser.add_argument(*option.split(","))
    for option in flags.split():
        parser.add_argument(*option.split(","), action="store_true")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(words)
    options.command = options.command[options.command[0] == "--" :]
    return options


def run_all(tasks):
    started = [subprocess.Popen(words, env={**os.environ, **added}) for words, added in tasks]
    return max(abs(task.wait()) for task in started)


def pals(words, values, flags):
    """Runs a copy of each program, unless it is told not to."""
    sections = [[]]
    for word in words:
        sections.append([]) if word == ":" else sections[-1].append(word)
    sections = [parse(sections[0], values, flags), *(parse(own, "-n") for own in sections[1:])]
    commands = [section.command for section in sections for _ in range(int(section.n))]
    with tempfile.TemporaryDirectory() as spool:
        tasks = []
        for rank, (program, *arguments) in enumerate(commands):
            if not sections[0].stay:
                program = shutil.copy(shutil.which(program), spool)
            tasks.append(([program, *arguments], {"PALS_APID": spool, "PALS_RANKID": str(rank)}))
        return run_all(tasks)


def flux(words):
    subcommand, *words = words[words[0] == "--parent" :]
    if subcommand == "start":
        return subprocess.call(words)
    options = parse(words, "-n -N -o -t --env --job-name", "-x -l,--label-io")
    job = {"FLUX_JOB_ID": f"ƒ{os.getpid()}", "FLUX_JOB_SIZE": options.n}
    job["MARK"] = options.job_name or os.path.basename(options.command[0])
    ranks = range(int(options.n))
    return run_all([(options.command, {**job, "FLUX_TASK_RANK": str(rank)}) for rank in ranks])


def torchrun(words):
    options = parse(
        words, "--nproc-per-node --nnodes --node-rank --max-restarts", "--no-python --run-path"
    )
    local, nodes = int(options.nproc_per_node), int(options.nnodes or 1)
    command = ([] if options.no_python else [sys.executable, "-u"]) + options.command
    first = local * int(options.node_rank or 0)
    world = {"WORLD_SIZE": str(local * nodes), "GROUP_WORLD_SIZE": str(nodes)}
    world |= {"MASTER_ADDR": "node1", "MASTER_PORT": "29500", "TORCHELASTIC_RUN_ID": "none"}
    for attempt in range(int(options.max_restarts or 0) + 1):
        world["TORCHELASTIC_RESTART_COUNT"] = str(attempt)
        own = [{"RANK": str(first + index), "LOCAL_RANK": str(index)} for index in range(local)]
        if not run_all([(command, world | each) for each in own]):
            return 0
    return 1


def unknown(words):
    options = parse(words, "-n")
    variables = os.environ.get("MOCK_VARIABLES", "").split()
    return run_all(
        (options.command, dict(each.replace("%r", str(rank)).split("=") for each in variables))
        for rank in range(int(os.environ.get("MOCK_LOCAL", options.n)))
    )


def main(path, *words):
    name = os.path.basename(path)
    if name == "mpiexec" and "/pals/" in shutil.which(path):
        values = "-n --ppn,-ppn --depth --cpu-bind --env"
        return pals(words, values, "--stay,--no-transfer --envall --transfer")
    if name == "aprun":
        return pals(words, "-n -N -d -cc -e", "--stay,-b -q")
    return {"flux": flux, "torchrun": torchrun}.get(name, unknown)(list(words))


sys.exit(main(*sys.argv[1:]))
