"""The imbalance of a real application, against its timing table and its arrivals at collectives."""

import re

import pytest
from analysis.planted import analyze, of_the_program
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
def test_an_uneven_decomposition(trace, workloads):
    (trace.folder / "in.uneven").write_text(INPUT)
    tool = workloads.build("analysis/arrivals.c", "-shared", "-fPIC", compiler="mpicc.openmpi")
    lammps = ["env", f"LD_PRELOAD={tool}", need("lmp"), "-in", "in.uneven", "-log", "none"]
    launch = [need("mpirun.openmpi"), "-n", 2, *lammps]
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
    slow, fast = (
        [*map(int, (trace.folder / f"arrivals-{rank}").read_text().split())] for rank in (0, 1)
    )
    waited_ns = sum(late - early for late, early in zip(slow, fast, strict=True))
    answer = analyze(trace)
    first = of_the_program(answer)[0]
    balance = answer["efficiency"][0]["load_balance"]
    print(f"LAMMPS: {most - least:.3f} s, {mean / most:.3f}; waited {waited_ns / 1e9:.3f} s")
    print(f"trace:  {first['cost_ns'] / 1e9:.3f} s, {balance:.3f}")
    assert (first["ranks"], first["cause_ranks"]) == ([1], [0])
    # The waits differ by more than the table's work does: rank 0 also has more atoms to set up and
    # to exchange, and may be late out of the previous barrier.
    assert first["cost_ns"] == pytest.approx(waited_ns, rel=0.03)
    assert balance == pytest.approx(mean / most, abs=0.05)
