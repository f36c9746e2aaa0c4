"""What the report of each scene must hold, whether it was made now or from recorded logs."""

import json

import pytest
from analysis.planted import edited
from nccl.scenes import SOURCE_OF, truths

WAITS = ("collective-wait", "late-sender", "late-receiver")


class Scene:
    def __init__(self, trace, folder, name):
        self.trace, self.name, self.folder = trace, name, folder
        self.source = SOURCE_OF[name.split("-")[0]]
        trace("merge", *folder.glob("*.log"), "-o", "merged")
        self.report = trace.report("merged")
        self.analysis = self.ask("analyze")
        self.first = next(iter(self.analysis["findings"]), None)

    def ask(self, command, *options):
        return json.loads(self.trace(command, "merged", "--format", "json", *options).stdout)

    def site(self, text):
        lines = (self.folder / "source").read_text().splitlines()
        [number] = [number for number, line in enumerate(lines, 1) if text in line]
        return f"{self.source}:{number}"

    def assert_blames(self, kinds, text):
        first = self.first
        assert first["kind"] in kinds and first["cause_ranks"] == [1], first
        assert f"{first['cause_file']}:{first['cause_line']}".endswith(self.site(text)), first


def check_counts(scene):
    report, way = scene.report, scene.name.partition("+")[2]
    for truth in truths(scene.folder):
        rows = report.rows(
            "SELECT name, count(*), sum(bytes) FROM nccl_operations WHERE rank = ? GROUP BY 1",
            truth["rank"],
        )
        assert {name: sums for name, *sums in rows} == truth["operations"]
    assert report.value("SELECT count(DISTINCT rank) FROM nccl_operations") == 2
    assert ("the user's plug-in" in (scene.folder / "output").read_text()) == (way == "own")
    assert bool(report.value("SELECT count(algorithm) FROM nccl_operations")) == (way != "own")
    assert report.rows("SELECT * FROM nccl_transfers WHERE wait_ns IS NULL") == []
    assert report.rows("SELECT * FROM nccl_mismatches") == []
    assert report.rows("SELECT * FROM blocked_calls") == []
    kernels = dict(report.rows("SELECT bytes, count(*) FROM nccl_kernels GROUP BY 1"))
    if scene.source == "exchange.c":
        # The graph's reduction is replayed 5 times. Only the plug-in sees the non-blocking launch.
        assert (kernels[4 * 777], kernels.get(4 * 555)) == (10, None if way == "own" else 2)
        # With two ranks, each byte of any of these crosses the link once.
        assert report.rows(
            "SELECT DISTINCT name, bus_bytes FROM nccl_transfers "
            "WHERE bytes IN (60, 160, 320, 1600) ORDER BY 1"
        ) == [
            ("group", 800),
            ("ncclAllGather", 160),
            ("ncclAllReduce", 320),
            ("ncclBroadcast", 160),
            ("ncclReduceScatter", 60),
        ]
    else:
        assert sum(kernels.values()) == report.value("SELECT count(*) FROM nccl_operations")


def check_on_two_gpus(scene):
    """The late rank's own GPU then idles meanwhile, which must not be told first, or twice."""
    apart = edited(scene.report, scene.trace, "UPDATE _cuda_device SET uuid = process_id")
    first, *others = json.loads(scene.trace("analyze", apart, "--format", "json").stdout)[
        "findings"
    ]
    early, _ = truths(scene.folder)
    assert first["text"] == scene.first["text"]
    assert (
        sum(each["cost_ns"] or 0 for each in others) < 2e9 * early["delay_s"] + first["cost_ns"] / 4
    )


def check_delay(scene, kind, cause, text):
    early, late = truths(scene.folder)
    delay_ns = pytest.approx(1e9 * (late["delay_s"] - early["delay_s"]), rel=0.1)
    scene.assert_blames([kind], text)
    assert (scene.first["ranks"], scene.first["cause"]) == ([0], cause)
    assert scene.first["cost_ns"] == delay_ns
    check_on_two_gpus(scene)
    if scene.source == "sums.py":
        assert scene.first["gain_ns"] is None
        return
    assert scene.first["gain_ns"] == delay_ns
    waited = (
        "SELECT sum(wait_ns) FROM {} WHERE rank = 0 AND event_id IN (SELECT event_id FROM kernels)"
    )
    assert scene.report.value(waited.format("waits")) == delay_ns
    assert scene.report.value(waited.format("nccl_transfers")) == delay_ns
    # The path runs through the late rank for the whole loop.
    [path] = scene.ask("sql", "SELECT sum(duration) AS ns FROM critical_path WHERE rank = 1")
    assert path["ns"] > 1e9 * late["delay_s"]


def check_healthy(scene):
    assert [each for each in scene.analysis["findings"] if each["kind"] in WAITS] == []
    assert not any(len(each["cause_ranks"]) == 1 for each in scene.analysis["findings"])


def check_skip(scene):
    scene.assert_blames(["hang"], "# the endless write")
    assert scene.site("# the usual reduction") in scene.first["text"]
    assert "gpu-hang" not in [each["kind"] for each in scene.analysis["findings"]]


def check_killed_skip(scene):
    check_skip(scene)
    assert "ncclAllReduce number 30, which lacks rank 1" in scene.trace("status", "merged").stdout


def check_timeout(scene):
    check_skip(scene)
    assert "crash" in [each["kind"] for each in scene.analysis["findings"]]


def check_mismatch(scene, difference, text):
    scene.assert_blames(["deadlock", "mismatch"], text)
    assert f"differ in the {difference} " in scene.first["text"]
    assert scene.site("# the usual reduction") in scene.first["text"]


def check_branch(scene):
    """Its next collective is one of autograd's, which has no line of Python."""
    assert scene.first["kind"] in ("deadlock", "mismatch") and scene.first["cause_ranks"] == [1]
    assert "as if it had left" in scene.first["text"]
    scene.assert_blames(["deadlock", "mismatch"], "# the usual reduction")


def check_crossed(scene):
    assert scene.first["kind"] == "hang" and scene.first["ranks"] == [0, 1]
    assert "rank 0 in ncclAllReduce" in scene.first["text"]
    assert scene.site("/* the barrier */") in scene.first["text"]


CHECKS = {
    "counts": [check_counts],
    "late": [check_delay, "collective-wait", "work", "the delay"],
    "graph": [check_delay, "collective-wait", "work", "the delay"],
    "sender": [check_delay, "late-sender", "work", "the delay"],
    "loader": [check_delay, "collective-wait", "work", "# the slow read"],
    "garbage": [check_delay, "collective-wait", "gc", "# the collection"],
    "even": [check_healthy],
    "healthy": [check_healthy],
    "skip": [check_killed_skip],
    "timeout": [check_timeout],
    "branch": [check_branch],
    "size": [check_mismatch, "size", "# another size"],
    "type": [check_mismatch, "datatype", "# another type"],
    "operation": [check_mismatch, "operation", "# another operation"],
    "crossed": [check_crossed],
}


def check(trace, folder, name):
    function, *arguments = CHECKS[name.partition("+")[0].split("-")[1]]
    function(Scene(trace, folder, name), *arguments)
