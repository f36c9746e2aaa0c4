"""Real programs that count their own steps."""

import re
import shutil

from applications.cases import OpenFoam, installed, mpirun
from harness import need, run
from iterations.loops import counts


def lammps_example(trace, name, ranks, steps):
    """Records an example with its first `run` cut to `steps`, and without the later ones."""
    shutil.copytree(
        installed("/usr/share/lammps/examples") / name, trace.folder, dirs_exist_ok=True
    )
    script = trace.folder / f"in.{name}"
    script.write_text(re.split(r"^run\b", script.read_text(), flags=re.M)[0] + f"run {steps}\n")
    command = [*mpirun(ranks), need("lmp"), "-in", script.name, "-log", "none"]
    output = trace(*command, env={"LAMMPS_POTENTIALS": "/usr/share/lammps/potentials"}).stdout
    return int(re.search(r"for (\d+) steps", output)[1])


def openfoam_example(trace, path, solver, controls, *options, tools=("blockMesh",)):
    folder, env = trace.folder, OpenFoam.env
    examples = installed("/usr/share/doc/openfoam-examples/examples")
    shutil.copytree(examples / path, folder, dirs_exist_ok=True)
    run(["gunzip", "-r", "."], folder, status=None)
    if (folder / "0.orig").exists():
        shutil.copytree(folder / "0.orig", folder / "0")
    control = folder / "system/controlDict"
    control.write_text(control.read_text().replace("\nfunctions", "\nunused") + controls)
    (folder / "system/decomposeParDict").write_text(
        OpenFoam.HEADER.format("dictionary", "decomposeParDict")
        + "numberOfSubdomains 2; method simple; coeffs { n (2 1 1); }\n"
    )
    for tool in (*tools, "decomposePar"):
        run([need(tool)], folder, env=env)
    output = trace(*options, *mpirun(2), need(solver), "-parallel", env=env, timeout=600).stdout
    return len(re.findall("^Time = ", output, re.M))


def assert_counts(trace, expected):
    """`expected` is a number, or one for each program."""
    found = counts(trace, "report1")
    print(f"\n{trace.folder.name}: {expected} steps; found {found}")
    expected = expected if isinstance(expected, dict) else dict.fromkeys(found, expected)
    assert found and found.keys() == expected.keys()
    for program, [count] in found.items():
        assert abs(count - expected[program]) <= 0.02 * expected[program]
