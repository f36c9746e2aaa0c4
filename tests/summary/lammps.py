"""A Lennard-Jones melt in LAMMPS, whose MPI calls are the same in every run of as many steps."""

import re

from harness import ROOT, need
from mpi.libraries import OPEN_MPI
from summary.figures import FROM_EVENTS, FROM_TOTALS, figures

MELT = ROOT / "tests/workloads/applications/in.melt"


def melt(trace, name, cells, steps, *options, limit="off"):
    """Records a run on two ranks, and returns how many steps it made."""
    script = f"variable cells equal {cells}\n{MELT.read_text()}timer timeout {limit}\nrun {steps}\n"
    (trace.folder / "in.melt").write_text(script)
    command = OPEN_MPI.launch(2, need("lmp"), "-in", "in.melt", "-log", "none")
    done = trace("-o", name, *options, *command, env={"OMP_NUM_THREADS": "1"}, timeout=None)
    return int(re.search(r"for (\d+) steps", done.stdout)[1])


def compare(summed, full):
    """Returns the figures, which the two reports must agree on."""
    expected = figures(full, FROM_EVENTS)
    assert all(expected.values())
    assert figures(summed, FROM_TOTALS) == expected
    assert summed.value("SELECT count(*) FROM events") == 0
    matrix = "SELECT * FROM communication_matrix ORDER BY 1, 2, 3, 4"
    assert summed.rows(matrix) == full.rows(matrix)
    return expected
