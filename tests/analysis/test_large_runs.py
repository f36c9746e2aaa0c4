"""A generated run of several hosts: alone, in temporary files, in shards, and as a job."""

import json
import re

import pytest
from harness import Tracer, need, run

ANALYZE = ["analyze", "large", "--format", "json", "--threshold", 0]


@pytest.fixture(scope="module")
def large(prefix, build_folder, tmp_path_factory):
    trace = Tracer(prefix / "bin" / "trace", tmp_path_factory.mktemp("large"))
    generator = build_folder / "tools/benchmarks/scale/generate-run"
    run([generator, "large", "--ranks", 24, "--events", 300000], trace.folder)
    return trace


@pytest.fixture(scope="module")
def answer(large):
    return large(*ANALYZE).stdout


def test_the_slow_rank_is_found(answer):
    first = json.loads(answer)["findings"][0]
    assert (first["kind"], first["cause_ranks"]) == ("collective-wait", [1])
    assert len(first["ranks"]) >= 19 and 'range "compute"' in first["text"]


def test_a_query_for_many_ranks_is_short_and_finds_just_those(large, answer):
    first = json.loads(answer)["findings"][0]
    rows = json.loads(large("sql", "large", first["query"], "--format", "json").stdout)
    assert "BETWEEN" in first["query"] and {row["rank"] for row in rows} == set(first["ranks"])


def test_the_link_opens_a_wait_for_the_slow_rank_itself(large, answer):
    first = json.loads(answer)["findings"][0]
    query = f"SELECT late_rank FROM waits WHERE event_id = {first['event_id']}"
    assert json.loads(large("sql", "large", query, "--format", "json").stdout) == [{"late_rank": 1}]
    assert "until rank 1 called" in first["text"]


def test_temporary_files_change_nothing(large, answer, tmp_path):
    done = large(*ANALYZE, "--memory", "1M", env={"TMPDIR": str(tmp_path)})
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == (answer, "", [])


def test_without_room_for_them_it_warns_once(large, answer, tmp_path):
    done = large(*ANALYZE, "--memory", "1M", env={"TMPDIR": str(tmp_path / "absent")})
    assert done.stdout == answer and done.stderr.count("set TMPDIR") == 1


def check_job(done, large, answer):
    assert done.stdout == answer
    assert not list(large.folder.glob(".trace-partial-*"))
    own, total = re.search(r"3 tasks read .* did (\d+) of the (\d+) ", done.stderr).groups()
    return int(own), int(total)


def test_an_mpi_job_on_shards(large, answer):
    large("merge", "large", "--shards", "-o", "sharded")
    job = [need("mpiexec.mpich"), "-n", 3, large.path, "analyze", "sharded", *ANALYZE[2:]]
    check_job(run(job, large.folder), large, answer)


def test_three_nodes_share_the_reading(large, answer, cluster):
    job = ["srun", "-N", 3, "-n", 3, large.path, *ANALYZE]
    own, total = check_job(cluster.run(job, large.folder), large, answer)
    assert own < total
