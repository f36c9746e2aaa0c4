"""A Lennard-Jones melt in LAMMPS, whose MPI calls are the same in every run of as many steps."""

import re

from harness import need
from mpi.libraries import OPEN_MPI
from summary.figures import FROM_EVENTS, FROM_TOTALS, figures

MELT = """\
lattice fcc 0.8442
region box block 0 {cells} 0 {cells} 0 {cells}
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
thermo 100
timer timeout {limit}
run {steps}
"""


def melt(trace, name, cells, steps, *options, limit="off"):
    """Records a run on two ranks, and returns how many steps it made."""
    (trace.folder / "in.melt").write_text(MELT.format(cells=cells, steps=steps, limit=limit))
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
