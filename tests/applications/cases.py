"""Real programs that nobody annotated, set up in a folder, with their own timers.

A case has `command`, to run in its folder with `env`, and `steps`. After a run, `timers(output)`
gives what the program measured itself. A test is skipped if its program is not installed.
"""

import gzip
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import ROOT, need, run

WORKLOADS = ROOT / "tests/workloads/applications"


@dataclass
class Timers:
    loop_s: float  # the main loop, or the whole run
    lost_s: float  # the gap between the ranks' times outside communication, summed over the ranks


def mpirun(ranks):
    launcher = shutil.which("mpirun.openmpi") or need("mpirun")
    return [launcher, "-n", ranks]


def installed(path):
    return Path(path) if Path(path).exists() else pytest.skip(f"{path} is not installed")


def substitute(text, *changes):
    """Applies pairs of a pattern and its replacement, each of which must match."""
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
        assert count, pattern
    return text


def timers_from_files(folder):
    outside = [int(path.read_text()) / 1e9 for path in folder.glob("outside-*")]
    return Timers(max(outside), sum(max(outside) - each for each in outside))


class Lammps:
    """A slab of atoms, most of which lie in rank 0's half of the box, unless it is `balanced`."""

    env = {}
    INPUT = """processors 2 1 1
lattice fcc 0.8442
region box block 0 24 0 12 0 12
create_box 1 box
region slab block 0 15 0 12 0 12
create_atoms 1 region slab
mass 1 1.0
velocity all create 0.7 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
dump d all custom 200 dump.txt id x y z vx vy vz fx fy fz
thermo 200
"""

    def __init__(self, folder, balanced=False, steps=600):
        balance = "fix 2 all balance 100 1.02 shift x 20 1.02\n" if balanced else ""
        (folder / "in.slab").write_text(f"{self.INPUT}{balance}run {steps}\n")
        self.command = [*mpirun(2), need("lmp"), "-in", "in.slab", "-log", "none"]
        self.steps = steps

    def timers(self, output):
        rows = re.findall(r"^(?:Pair|Neigh|Modify) +\| (\S+) +\| \S+ +\| (\S+)", output, re.M)
        loop_s = float(re.search(r"Loop time of (\S+)", output)[1])
        return Timers(loop_s, sum(float(most) - float(least) for least, most in rows))


class OpenFoam:
    """The cavity with 25,600 cells, of which rank 0 has `share`. Every 20th step is written."""

    env = {"WM_PROJECT_DIR": "/usr/share/openfoam"}
    SIDE = 160
    HEADER = "FoamFile {{ version 2.0; format ascii; class {}; object {}; }}\n"

    def __init__(self, folder, workloads, share=0.2, steps=40):
        examples = installed("/usr/share/doc/openfoam-examples/examples")
        shutil.copytree(
            examples / "incompressible/icoFoam/cavity/cavity", folder, dirs_exist_ok=True
        )
        for name, *changes in [
            ("blockMeshDict", (r"\(20 20 1\)", f"({self.SIDE} {self.SIDE} 1)")),
            ("controlDict", (r"0\.005;", "0.00002;"), (r" 0\.5;", f" {steps * 0.00002:g};")),
            ("fvSolution", ("PCG;", "GAMG;"), ("preconditioner +DIC;", "smoother GaussSeidel;")),
        ]:
            path = folder / "system" / name
            path.write_text(substitute(path.read_text(), *changes))
        cells = self.SIDE**2
        owners = " ".join("01"[cell >= share * cells] for cell in range(cells))
        (folder / "constant/owners").write_text(
            f"{self.HEADER.format('labelList', 'owners')}{cells}({owners})\n"
        )
        (folder / "system/decomposeParDict").write_text(
            self.HEADER.format("dictionary", "decomposeParDict")
            + 'numberOfSubdomains 2; method manual; manualCoeffs { dataFile "owners"; }\n'
        )
        for tool in ("blockMesh", "decomposePar"):
            run([need(tool)], folder, env=self.env)
        timer = workloads.build(
            "applications/mpi_timer.c", "-shared", "-fPIC", compiler="mpicc.openmpi"
        )
        self.command = [*mpirun(2), "env", f"LD_PRELOAD={timer}", need("icoFoam"), "-parallel"]
        self.folder = folder
        self.steps = steps

    def timers(self, output):
        assert len(re.findall("^Time = ", output, re.M)) == self.steps
        return timers_from_files(self.folder)


class Oasis:
    """OASIS3-MCT's tutorial, five times as long. In each step model1 sleeps 60 ms and model2
    120 ms, divided by its ranks. Messages go by TCP, as between nodes; with `is_eager` none needs
    its sender to come back to MPI. `multi.conf` has the job for `srun --multi-prog`."""

    steps = {"model1": 30, "model2": 60}
    WORK = """subroutine {model}_physics(ranks)
  use iso_c_binding
  integer :: ranks, status
  interface
    integer(c_int) function usleep(us) bind(c)
      import
      integer(c_int), value :: us
    end function
  end interface
  status = usleep({us} / ranks)
end subroutine
"""

    def __init__(self, folder, ranks=(1, 3), is_eager=False, work_ms=(60, 120)):
        tutorial = installed("/usr/share/doc/liboasis3-doc/examples/tutorial")
        for path in (tutorial / "data_oasis3").glob("*.nc.gz"):
            (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        (folder / "namcouple").write_text(
            substitute(
                (tutorial / "data_oasis3/namcouple_TP").read_text(),
                ("^  21600$", "  108000"),
                ("^  10$", "  0"),
                (r"\.nc EXPOUT", ".nc EXPORTED"),
            )
        )
        for model, ms in zip(self.steps, work_ms):
            self.build(folder, tutorial, model, ms)
        first, second = ranks
        (folder / "multi.conf").write_text(
            f"0-{first - 1} ./model1\n{first}-{first + second - 1} ./model2\n"
        )
        self.command = [*mpirun(first), "./model1", ":", "-n", second, "./model2"]
        self.env = {"OMPI_MCA_btl": "tcp,self"}
        if is_eager:
            self.env["OMPI_MCA_btl_tcp_eager_limit"] = "1000000"

    def build(self, folder, tutorial, model, ms):
        source = substitute(
            gzip.decompress((tutorial / f"{model}.F90_TP.gz").read_bytes()).decode(),
            (r"(il_nb_time_steps = )\d+", rf"\g<1>{self.steps[model]}"),
            (r"^ *INTEGER +:: +ib$", r"\g<0>\n  DOUBLE PRECISION :: t_loop, t_get = 0, t_start"),
            (r"^ *DO ib=1.*", r"  t_loop = MPI_Wtime()\n\g<0>"),
            (
                r"^ *CALL oasis_get\(.*",
                r"    t_start = MPI_Wtime()\n\g<0>\n    t_get = t_get + MPI_Wtime() - t_start\n"
                f"    CALL {model}_physics(npes)",
            ),
            (
                r"^ *CALL oasis_terminate \(",
                rf"  PRINT *, '{model} loop', MPI_Wtime() - t_loop, 'get', t_get\n\g<0>",
            ),
        )
        (folder / f"{model}.F90").write_text(source + self.WORK.format(model=model, us=ms * 1000))
        others = [path for path in tutorial.glob("*.F90") if not path.name.startswith("model")]
        flags = "-g -O1 -w -fno-inline -fallow-argument-mismatch -ffree-line-length-none"
        flags += " -DUSE_DOUBLE_PRECISION -DDECOMP_APPLE -I/usr/include -I/usr/include/psmile.MPI1"
        libraries = "-lpsmile.MPI1 -lmct -lmpeu -lscrip -lnetcdff -lnetcdf"
        words = [*flags.split(), "-o", model, f"{model}.F90", *others, *libraries.split()]
        run([need("mpif90.openmpi"), *words], folder)

    def timers(self, output):
        """`lost_s` is the time of model1's ranks in oasis_get."""
        rows = re.findall(r"(model.) loop +(\S+) +get +(\S+)", output)
        loop_s = max(float(loop) for _, loop, _ in rows)
        return Timers(loop_s, sum(float(get) for model, _, get in rows if model == "model1"))


class Mpi4py:
    """Two ranks of a script with one slow line, with these shares of its particles."""

    env = {}
    steps = 40
    script = WORKLOADS / "particles.py"

    def __init__(self, folder, shares=(1, 3), python="/usr/bin/python3"):
        self.command = [*mpirun(2), python, self.script, *shares]
        self.folder = folder

    def timers(self, output):
        return timers_from_files(self.folder)


class Gromacs:
    """A box of 41,472 atoms of water. `pme_ranks` of the ranks do the long-range forces."""

    env = {"OMP_NUM_THREADS": "1"}
    TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
SOL 13824
"""

    def __init__(self, folder, ranks=16, pme_ranks=1, steps=500):
        gmx = need("gmx_mpi")
        (folder / "topol.top").write_text(self.TOPOLOGY)
        (folder / "grompp.mdp").write_text(
            f"nsteps = {steps}\ndt = 0.001\ncoulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\n"
            "fourierspacing = 0.09\n"
            "tcoupl = v-rescale\ntc-grps = System\ntau-t = 0.1\nref-t = 300\n"
        )
        run([gmx, *"solvate -cs -box 1.86206 -maxsol 216 -o box.gro".split()], folder)
        run([gmx, *"genconf -nbox 4 4 4 -f box.gro -o conf.gro".split()], folder)
        run([gmx, "grompp"], folder)
        options = f"mdrun -npme {pme_ranks} -dlb no -notunepme -noconfout -nobackup".split()
        self.command = [*mpirun(ranks), gmx, *options]
        self.folder = folder
        self.steps = steps

    def timers(self, output):
        """`lost_s` is the time for which the other ranks waited for the PME ranks' forces."""
        log = (self.folder / "md.log").read_text()
        wait = re.search(r"^ Wait \+ Recv\. PME F +(\d+) +\d+ +\d+ +(\S+)", log, re.M)
        loop_s = float(re.search(r"^ +Time: +\S+ +(\S+)", log, re.M)[1])
        return Timers(loop_s, int(wait[1]) * float(wait[2]))
