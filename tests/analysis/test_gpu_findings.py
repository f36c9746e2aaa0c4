"""Faults in the use of a GPU, from logs recorded on one. What needs two is made by editing them."""

import json
from pathlib import Path

import pytest
from analysis.planted import analyze, edited, of_kind, sql, verdict
from cuda.known import check_currents, check_loads, check_starved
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


def truth_of(name):
    return json.loads((LOGS / name / "truth.txt").read_text())


def test_an_idle_gpu_is_told_with_its_python_line(trace, recorded):
    recorded("starved")
    check_starved(analyze(trace)["findings"], truth_of("starved"))


def test_idleness_that_is_spread_over_many_ranges(trace, recorded):
    script = """INSERT INTO _names(name_id, source, kind, name)
                SELECT 1000 + event_id, source, kind, 'layer ' || event_id FROM events
                WHERE name = 'boundary';
                UPDATE _events SET name_id = 1000 + event_id
                WHERE 1000 + event_id IN (SELECT name_id FROM _names)"""
    name = edited(recorded("serial"), trace, script)
    [finding] = analyze(trace, "--threshold", 15, name=name)["findings"]
    assert finding["kind"] == "gpu-idle" and "none alone" in finding["text"]
    assert finding["cost_ns"] == pytest.approx(truth_of("serial"), rel=0.15)


def test_a_slow_construct_in_a_coupled_job(trace, recorded):
    recorded("currents")
    check_currents(trace, *truth_of("currents"))


def test_ranks_take_turns_and_none_is_blamed(trace, recorded):
    recorded("shared")
    assert list(map(verdict, analyze(trace)["findings"])) == [("gpu-shared", [0, 1], [0, 1])]


def test_counters_and_a_power_cap(trace, recorded):
    report = recorded("loads")
    check_loads(report, truth_of("loads"))
    [finding] = of_kind(analyze(trace), "gpu-throttled")
    assert finding["ranks"] == [0] and "(power cap)" in finding["text"]
    # The program's own process read the clock too, at other moments.
    [(start, end, mhz)] = report.rows(
        "SELECT start, end, avg(sm_mhz) FROM nvtx_ranges, gpu_metrics "
        "WHERE name = 'product' AND time BETWEEN start AND end"
    )
    assert finding["cost_ns"] == pytest.approx((end - start) * (1 - mhz / 1980), rel=0.15)
    assert start <= finding["end"] <= end
    assert "joules" in trace("stats", "report1").stdout
    assert not of_kind(analyze(trace, "--time", f"{end / 1e9 + 0.5:.3f}s/"), "gpu-throttled")


@pytest.mark.parametrize(
    "slow_kernels, mhz, is_told", [("%", 1980, True), ("adv%", 1980, False), ("adv%", 1400, True)]
)
def test_a_gpu_that_is_slower_than_its_peer(trace, recorded, slow_kernels, mhz, is_told):
    """Rank 1 gets a GPU of its own, on which the 40 long kernels take 2.5 ms instead of 2."""
    second = "process_id IN (SELECT process_id FROM processes WHERE rank = 1)"
    script = f"""UPDATE _cuda_device SET uuid = 'GPU-other' WHERE {second};
        UPDATE _cuda_metrics SET busy_percent = 50, sm_mhz = iif({second}, {mhz}, 1980);
        WITH k AS MATERIALIZED (SELECT event_id, rank, name FROM kernels)
        UPDATE _events SET duration = iif(k.name LIKE 'adv%', 2000000, 4000)
                                      * iif(k.rank AND k.name LIKE '{slow_kernels}', 5, 4) / 4
        FROM k WHERE k.event_id = _events.event_id"""
    report = recorded("shared")
    answer = analyze(trace, "--threshold", 1, name=edited(report, trace, script))
    told = [(verdict(each), each["cost_ns"]) for each in of_kind(answer, "gpu-slow")]
    assert told == [(("gpu-slow", [1], [1]), pytest.approx(40 * MS / 2, rel=0.01))] * is_told
