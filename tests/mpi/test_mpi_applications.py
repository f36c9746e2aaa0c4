"""Real applications keep their results, and every message is matched.

All but LAMMPS are large packages, and run only if TRACE_TEST_APPLICATIONS is set.
"""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import need, run

from mpi.libraries import OPEN_MPI

large = pytest.mark.skipif(
    not os.environ.get("TRACE_TEST_APPLICATIONS"), reason="TRACE_TEST_APPLICATIONS is not set"
)
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

SILICON = """&control pseudo_dir='/usr/share/espresso/pseudo', outdir='.' /
&system ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=18 /
&electrons /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 1 1 1
"""

WATER_BOX = "/usr/share/gromacs/top/spc216.gro"
WATER_TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
SOL 1728
"""

WATER_RUN = "nsteps = 50\ndt = 0.002\ncoulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\nnstlog = 10\n"


def compare(trace, ranks, command, results, **env):
    """Runs the command without and with `trace`. `results` reads a run's output."""
    launch = OPEN_MPI.launch(ranks, *command)
    options = {"env": {**ONE_THREAD, **env}, "timeout": 900}
    expected = results(run(launch, trace.folder, **options).stdout)
    assert expected
    assert results(trace(*launch, **options).stdout) == expected
    report = trace.report()
    [(messages, pairs, ordered)] = report.rows(
        "SELECT count(*), count(send_event + recv_event), total(send_start <= recv_end) "
        "FROM messages"
    )
    assert messages == pairs == ordered
    whole = report.column(
        """SELECT DISTINCT count(*) = size AND count(DISTINCT c.name) = 1 FROM collectives c
           LEFT JOIN communicators USING (comm_id) GROUP BY comm_id, instance"""
    )
    assert whole == [1]
    print(messages, "messages,", report.value("SELECT sum(count) FROM events"), "calls")
    return messages


def monitored(folder):
    """What Open MPI counted of the program's own messages: bytes and number for each pair."""
    lines = "".join(path.read_text() for path in folder.glob("monitor.*.prof"))
    found = re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", lines, re.MULTILINE)
    return Counter(tuple(map(int, row)) for row in found)


def test_lammps_agrees_with_open_mpis_own_count(trace):
    command = [need("lmp"), "-log", "none", "-in", "/usr/share/lammps/examples/melt/in.melt"]
    monitoring = {"enable": "2", "enable_output": "3", "filename": "monitor"}
    env = {f"OMPI_MCA_pml_monitoring_{name}": value for name, value in monitoring.items()}
    assert compare(trace, 4, command, lambda text: re.findall(r"Step.*?Loop", text, re.S), **env)
    pairs = "SELECT src_rank, dst_rank, sum(bytes), count(*) FROM messages GROUP BY 1, 2"
    assert Counter(trace.report().rows(pairs)) == monitored(trace.folder)


@large
def test_hpcc(trace):
    def results(_):
        output = trace.folder / "hpccoutf.txt"
        text = output.read_text()
        output.unlink()
        assert "Success=1" in text
        return re.findall(
            r"^(?:Success|HPL_Anorm1|PTRANS_residual|\w+_maxErr|\w+_Errors)=.*", text, re.M
        )

    need("hpcc")
    sample = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    (trace.folder / "hpccinf.txt").write_text(sample.replace("1000         Ns", "400 Ns"))
    assert compare(trace, 4, ["hpcc"], results)


@large
def test_gromacs(trace):
    gmx = need("gmx_mpi")
    (trace.folder / "topol.top").write_text(WATER_TOPOLOGY)
    (trace.folder / "grompp.mdp").write_text(WATER_RUN)
    run([gmx, *"genconf -nbox 2 2 2 -o conf.gro -f".split(), WATER_BOX], trace.folder)
    run([gmx, "grompp"], trace.folder)
    command = [gmx, *"mdrun -reprod -npme 1 -dlb no -notunepme".split()]
    assert compare(trace, 4, command, lambda _: (trace.folder / "confout.gro").read_text())


@large
def test_quantum_espresso(trace):
    (trace.folder / "si.in").write_text(SILICON)
    command = [need("pw.x"), "-nk", "2", "-in", "si.in"]
    compare(trace, 4, command, lambda text: re.findall(r"total energy += .*", text))
