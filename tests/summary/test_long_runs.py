"""Intervals widen, and the sums stay exact."""

import pytest
from harness import Report, run

NAMES = 20
CALLS = 7


@pytest.mark.usefixtures("without_asan")
def test_a_day_takes_the_room_of_a_minute(workloads, product_flags, tmp_path):
    program = workloads.build("summary/long_log.c", *product_flags, "-lstdc++")
    sizes = []
    for seconds, width in [(60, 1), (600, 16), (86_400, 2048)]:
        report = Report(tmp_path / f"{seconds}.sqlite")
        assert int(run([program, seconds, report.path], tmp_path).stdout) < 64 * 1024
        sizes.append(report.path.stat().st_size)
        expected = [
            (start, end, CALLS * (end - start), 10**6 * (end - start), CALLS * (end - start), end)
            for start in range(0, seconds, width)
            for end in [min(start + width, seconds)]
        ]
        found = report.rows(
            "SELECT start / 1e9, end / 1e9, calls, total_ns, bytes, max_ns FROM totals "
            "ORDER BY name, start"
        )
        assert found == expected * NAMES
    assert max(sizes) <= 2 * sizes[0]
