"""The imbalance of a real application, against its own timing table."""

import re

import pytest
from analysis.planted import analyze
from harness import need

# Rank 0 gets four fifths of the box. `timer sync` makes LAMMPS time its waits apart from its work.
INPUT = """
processors 2 1 1
lattice fcc 0.8442
region box block 0 30 0 12 0 12
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
balance 1.0 x 0.8
timer sync
run 150
"""


@pytest.mark.alone
def test_an_uneven_decomposition(trace):
    (trace.folder / "in.uneven").write_text(INPUT)
    launch = [need("mpirun.openmpi"), "-n", 2, need("lmp"), "-in", "in.uneven", "-log", "none"]
    output = trace(*launch, timeout=600).stdout
    table = {
        name: [float(cell) for cell in cells]
        for name, *cells in re.findall(r"^(\w+) +\| (\S+) +\| (\S+) +\| (\S+) +\|", output, re.M)
        if name != "Section"
    }
    least, mean, most = (
        sum(table[section][column] for section in ("Pair", "Neigh", "Modify"))
        for column in range(3)
    )
    answer = analyze(trace)
    first = answer["findings"][0]
    balance = answer["efficiency"][0]["load_balance"]
    print(f"LAMMPS: {most - least:.3f} s, {mean / most:.3f}")
    print(f"trace:  {first['cost_ns'] / 1e9:.3f} s, {balance:.3f}")
    assert (first["ranks"], first["cause_ranks"]) == ([1], [0])
    # The table leaves out the set-up, and the time that rank 0 loses within MPI on a busy machine.
    runtime = answer["efficiency"][0]["runtime_ns"] / 1e9
    assert 0.85 * (most - least) <= first["cost_ns"] / 1e9 <= runtime - least
    assert balance == pytest.approx(mean / most, abs=0.05)
