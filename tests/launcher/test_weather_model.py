"""A model of three programs on 40 tasks, of which one is traced: a batch script runs a driver,
which runs a script, which calls `srun --multi-prog` and then fails."""

import shutil

import pytest
from harness import Tracer, wait_until
from launcher.launch_site import WEATHER_LINES, Site, traced

PROG3 = [(0, rank, "prog3") for rank in (1, 10, 20, 30, 31)]
REDUCTIONS = 'SELECT rank, count("end") FROM events WHERE name = ? GROUP BY 1 ORDER BY 1'

# The batch script's command, and the file's last line.
STYLES = {
    "outer": ("trace -o model --select prog3:cuda,openacc,mpi ./driver", WEATHER_LINES[2]),
    "on a line": (
        "./driver",
        "1,10,20,30,31 ./gpu_round_robin.sh trace -o model -t cuda,openacc,mpi ./prog3",
    ),
}


@pytest.fixture
def prepare(prefix, workloads, cluster):
    def prepare_in(folder, style):
        folder.mkdir(exist_ok=True)
        model = workloads.build("launcher/model.c", compiler="mpicc.openmpi")
        site = Site(Tracer(prefix / "bin" / "trace", folder), model, cluster)
        command, last_line = STYLES[style]
        shutil.copy(workloads.build("launcher/driver.c"), folder)
        site.write("file.conf", *WEATHER_LINES[:2], last_line)
        site.script("run_model.sh", "srun --mpi=pmix -O -n40 --multi-prog file.conf", "exit 1")
        site.script("job.sh", "#SBATCH -N3 -n3 -o job.out", command)
        return site

    return prepare_in


def check_report(site):
    assert "sum 780" in (site.folder / "job.out").read_text()
    report = site.trace.merged("model")
    assert traced(report) == PROG3
    assert report.column("SELECT DISTINCT program FROM processes") == ["prog3"]
    assert report.rows(REDUCTIONS, "MPI_Allreduce") == [(rank, 3) for _, rank, _ in PROG3]
    return report


@pytest.mark.parametrize("style", STYLES)
def test_only_the_chosen_program_is_traced(prepare, tmp_path, style):
    site = prepare(tmp_path, style)
    site.run("sbatch --wait job.sh", status=1)
    assert (tmp_path / "model.sqlite").exists() or style != "outer"
    assert check_report(site).column("SELECT DISTINCT exit_status FROM processes") == [0]


def test_time_limit_leaves_the_whole_report(prepare, tmp_path):
    """Slurm looks at the limits twice a minute, so both styles wait for it together."""
    jobs = {}
    for style in STYLES:
        site = prepare(tmp_path / style, style)
        job = site.run("sbatch --parsable -t 10 job.sh", env={"STALL_FILE": "stalled"}).stdout
        wait_until((site.folder / "stalled").exists, timeout=120)
        jobs[job.strip()] = site
    for job, site in jobs.items():
        site.run(f"scontrol update job={job} EndTime=now+1")
    for job, site in jobs.items():
        state = f"squeue --noheader --states=all --jobs={job} --format=%T"
        site.script("await.sh", f"until [[ $({state}) == TIMEOUT ]]; do sleep 0.5; done")
        site.run("./await.sh", timeout=180)
        report = check_report(site)
        assert report.value("SELECT count(*) FROM processes WHERE exit_status = 0") == 0
