"""The iterations of real programs, against their own counts. tools/check-iterations runs this."""

import pytest
from applications import cases
from iterations.loops import findings
from iterations.real import assert_counts, lammps_example, openfoam_example

CASES = {
    "lammps": lambda folder, _: cases.Lammps(folder),
    "lammps-balanced": lambda folder, _: cases.Lammps(folder, balanced=True),
    "openfoam": cases.OpenFoam,
    "oasis": lambda folder, _: cases.Oasis(folder),
    "oasis-2-2": lambda folder, _: cases.Oasis(folder, ranks=(2, 2)),
    "mpi4py": lambda folder, _: cases.Mpi4py(folder),
    "gromacs": lambda folder, _: cases.Gromacs(folder, ranks=2, pme_ranks=0, steps=100),
    "gromacs-pme": lambda folder, _: cases.Gromacs(folder, ranks=3, steps=100),
}


@pytest.mark.parametrize("name", CASES)
def test_case(trace, workloads, name):
    case = CASES[name](trace.folder, workloads)
    trace(*case.command, env=case.env, timeout=600)
    assert_counts(trace, case.steps)


@pytest.mark.parametrize(
    "name, ranks",
    [("melt", 4), ("peptide", 2), ("crack", 2), ("micelle", 2), ("indent", 2), ("colloid", 2)]
    + [("pour", 2), ("rigid", 2), ("shear", 3), ("obstacle", 2), ("friction", 4), ("dipole", 2)],
)
def test_lammps_example(trace, name, ranks):
    assert_counts(trace, lammps_example(trace, name, ranks, 300))


def test_openfoam_with_varying_time_steps(trace):
    case, tools = "multiphase/interFoam/laminar/damBreak/damBreak", ("blockMesh", "setFields")
    assert_counts(trace, openfoam_example(trace, case, "interFoam", "endTime 0.2;", tools=tools))


@pytest.mark.parametrize("options", [[], ["-t", "mpi,osrt"]])
def test_openfoam_output_is_named(trace, options):
    controls = "endTime 60; writeInterval 10; writeCompression on;"
    case = "incompressible/simpleFoam/pitzDaily"
    assert_counts(trace, openfoam_example(trace, case, "simpleFoam", controls, *options))
    [found] = [each for each in findings(trace, "report1") if each["cause"] == "io"]
    print(found["text"])
    assert found["text"].startswith("Every 10th step") and "write" in found["text"]
    assert not options or ".gz" in found["text"]
