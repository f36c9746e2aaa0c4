"""Conversion holds 16,384 events back for their ends. An older event is updated afterwards."""


def test_an_end_reaches_a_row_that_was_already_written(trace, workloads):
    trace("-t", "nvtx", workloads.build("report/long_ranges.c"))
    report = trace.report()
    ends = report.rows(
        """SELECT last.name, next.name, e.end BETWEEN last.start AND next.start FROM events e
           JOIN events last ON last.event_id = e.event_id + 20000
           JOIN events next ON next.event_id = e.event_id + 20001 WHERE e.name = 'long'"""
    )
    assert ends == [("within", "after", 1)] * 3
    assert report.column("SELECT name FROM events WHERE end IS NULL") == ["endless"]
    assert report.value("PRAGMA integrity_check") == "ok"
