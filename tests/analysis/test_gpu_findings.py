"""Faults in the use of a GPU, from logs recorded on one. What needs two is made by editing them."""

from pathlib import Path

import pytest
from analysis.planted import analyze, edited, of_kind, sql, verdict
from harness import ROOT

LOGS = Path(__file__).parent / "logs"
MS = 1_000_000


@pytest.fixture
def recorded(trace):
    def merged(folder):
        trace("merge", *(LOGS / folder).glob("*.log"), "-o", "report1")
        return trace.report()

    return merged


@pytest.mark.parametrize("name", ["healthy", "streams"])
def test_a_busy_gpu_gets_no_alarm(trace, recorded, name):
    recorded(name)
    assert analyze(trace)["findings"] == []


@pytest.mark.parametrize(
    "name, kind, words",
    [
        ("serial", "gpu-idle", 'range "boundary"'),
        ("pageable", "gpu-pageable-copy", "2.68 GB"),
        ("pinned", "gpu-sync-copy", "10 synchronous copies"),
    ],
)
def test_the_cause_and_its_cost(trace, recorded, name, kind, words):
    recorded(name)
    [finding] = analyze(trace)["findings"]
    assert verdict(finding) == (kind, [0], [0]) and words in finding["text"]
    truth = int((LOGS / name / "truth.txt").read_text())
    assert finding["cost_ns"] == pytest.approx(truth, rel=0.05)


def test_empty_kernels_are_bound_by_their_launches(trace, recorded):
    gaps = recorded("launches").value("SELECT max(end) - min(start) - sum(duration) FROM kernels")
    [finding] = analyze(trace)["findings"]
    assert finding["kind"] == "gpu-launch-bound"
    assert finding["cost_ns"] == pytest.approx(gaps, rel=0.1)


def test_an_error_comes_before_a_leak(trace, recorded):
    recorded("errors")
    error, leak = analyze(trace)["findings"]
    assert error["kind"] == "gpu-error" and "4096 threads per block" in error["text"]
    assert leak["kind"] == "gpu-leak" and "268 MB" in leak["text"]


def test_a_kernel_that_never_ends(trace, recorded):
    recorded("endless")
    [finding] = analyze(trace)["findings"]
    assert finding["kind"] == "gpu-hang" and "cudaDeviceSynchronize" in finding["text"]
    assert sql(trace, finding["query"])[0]["kernel"] == "smooth(long long)"


def test_the_path_follows_an_event_from_stream_to_stream(trace, recorded):
    recorded("streams")
    query = "SELECT name, sum(duration) AS ns FROM critical_path WHERE source = 'gpu' GROUP BY 1"
    assert {row["name"]: row["ns"] for row in sql(trace, query)} == pytest.approx(
        {"solve(long long)": 200 * MS, "smooth(long long)": 100 * MS}, rel=0.01
    )


@pytest.mark.parametrize(
    "name, old, source, new, cost_ns",
    [
        ("serial", "boundary", "mpi", "MPI_Sendrecv", 200 * MS),
        ("streams", "smooth(long long)", "gpu", "ncclDevKernel_AllReduce", 100 * MS),
    ],
)
def test_communication_that_nothing_overlaps(trace, recorded, name, old, source, new, cost_ns):
    renamed = f"UPDATE _names SET source = '{source}', name = '{new}' WHERE name = '{old}'"
    [finding] = analyze(trace, name=edited(recorded(name), trace, renamed))["findings"]
    assert finding["kind"] == "gpu-no-overlap"
    assert finding["cost_ns"] == pytest.approx(cost_ns, rel=0.05)


def test_ranks_share_a_gpu_while_another_idles(trace, recorded):
    report = recorded(ROOT / "tests/cuda/logs/halo")
    second = """INSERT INTO _cuda_device(process_id, device, uuid)
                SELECT process_id, 1, 'GPU-other' FROM _cuda_device"""
    [only] = of_kind(analyze(trace, "--threshold", 0), "gpu-shared")
    assert only["cause_ranks"] == [0, 1] and "ran no kernel" not in only["text"]
    answer = analyze(trace, "--threshold", 0, name=edited(report, trace, second))
    [finding] = of_kind(answer, "gpu-shared")
    busy = report.column("SELECT sum(duration) FROM kernels GROUP BY rank")
    assert (finding["ranks"], finding["cost_ns"]) == ([0, 1], min(busy))
    assert "1 of its GPUs ran no kernel" in finding["text"]
