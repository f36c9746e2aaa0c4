"""Two programs joined by an inter-communicator, of which one is traced."""

import re
import shutil
from pathlib import Path

import pytest
from harness import MPI_FAMILIES, need
from launcher.launch_site import Site, traced

SAID = [
    "0: twin 2, others' sum 5",
    "1: twin 3, others' sum 5",
    "2: twin 0, others' sum 1",
    "3: twin 1, others' sum 1",
]


@pytest.mark.parametrize(
    "family, line",
    [
        ("openmpi", "trace --select prog2 srun --mpi=pmix -N3 --multi-prog file.conf"),
        ("openmpi", "{launcher} -n 2 ./prog1 : -n 2 trace ./prog2"),
        ("mpich", "trace --select prog2 {launcher} -n 2 ./prog1 : -n 2 ./prog2"),
    ],
)
def test_job_ends_normally_and_the_report_names_the_ranks_it_lacks(
    request, trace, workloads, family, line
):
    compiler, launcher = MPI_FAMILIES[family]
    cluster = request.getfixturevalue("cluster") if "srun" in line else None
    site = Site(trace, workloads.build("launcher/coupled.c", compiler=compiler), cluster)
    site.write("file.conf", "0-1 ./prog1", "2-3 ./prog2")
    assert sorted(site.run(line.format(launcher=need(launcher))).stdout.splitlines()) == SAID

    report = trace.merged()
    assert traced(report) == [(0, 2, "prog2"), (0, 3, "prog2")]
    assert "lacks ranks 0-1" in report.value(
        "SELECT message FROM diagnostics WHERE code = 'missing-ranks'"
    )
    assert report.rows(
        "SELECT src_rank, dst_rank, send_event IS NULL, recv_event IS NULL FROM messages "
        "ORDER BY 1"
    ) == [(0, 2, 1, 0), (1, 3, 1, 0), (2, 0, 0, 1), (3, 1, 0, 1)]


def test_world_larger_than_an_unknown_launcher_shows_is_a_warning(trace, workloads):
    """Hydra is unknown under another name, and its second section cannot reach the session."""
    compiler, launcher = MPI_FAMILIES["mpich"]
    site = Site(trace, workloads.build("launcher/coupled.c", compiler=compiler))
    shutil.copy(need(launcher), site.folder / "starter")
    (site.folder / "hydra_pmi_proxy").symlink_to(Path(need("hydra_pmi_proxy")).resolve())
    said = site.run("trace ./starter -n 2 ./prog1 : -env TRACE_SESSION /none -n 2 ./prog2").stderr
    line = re.search(r"warning: .* lacks ranks 2-3: .* the program: (.*)", said)[1]
    assert sorted(site.run(line).stdout.splitlines()) == SAID
    assert [rank for _, rank, _ in site.traced("report2")] == [0, 1, 2, 3]
