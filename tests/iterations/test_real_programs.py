"""The quick part of check_counts.py."""

import pytest
from iterations.real import assert_counts, lammps_example, openfoam_example


def test_lammps(trace):
    assert_counts(trace, lammps_example(trace, "melt", 2, 200))


@pytest.mark.alone
def test_openfoam(trace):
    case = "incompressible/icoFoam/cavity/cavity"
    assert_counts(trace, openfoam_example(trace, case, "icoFoam", "endTime 0.2;"))
