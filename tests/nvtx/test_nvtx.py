"""NVTX, as programs built with NVIDIA's headers use it."""

import csv
import io
import json

import pytest


@pytest.fixture
def play(trace, workloads):
    def played(scene):
        trace("-t", "nvtx", workloads.build("nvtx/annotated.c"), scene)
        return trace.report()

    return played


def test_each_domain_has_its_own_stack(play):
    report = play("domains")
    assert report.rows(
        "SELECT domain, name, kind FROM nvtx_annotations ORDER BY end NULLS LAST"
    ) == [
        (None, "inner", "push-pop"),
        (None, "outer", "push-pop"),
        (None, "between", "mark"),
        ("ocean", "tide", "push-pop"),
        (None, "never popped", "push-pop"),
    ]
    assert report.column("SELECT name FROM events WHERE end IS NULL") == ["never popped"]


@pytest.mark.parametrize(
    "option, kept",
    [
        ("--nvtx-domain-include=land,oc\\ean", {"ocean"}),
        ("--nvtx-domain-include=default,ocean\\,", {None}),
        ("--nvtx-domain-exclude=default", {"ocean"}),
        ("--nvtx-domain-exclude=\\default,ocean", {None}),
    ],
)
def test_domain_filters(trace, workloads, option, kept):
    trace("-t", "nvtx", option, workloads.build("nvtx/annotated.c"), "domains")
    rows = trace.report().column("SELECT domain FROM nvtx_annotations WHERE end NOTNULL")
    assert set(rows) == kept and len(rows) == (3 if None in kept else 1)


def test_only_one_domain_filter(trace):
    done = trace("--nvtx-domain-include=a", "--nvtx-domain-exclude=b", "true", status=2)
    assert "not both" in done.stderr


def test_strings_categories_and_colours(play):
    query = "SELECT domain, name, category, category_name, color FROM nvtx_marks ORDER BY start"
    assert play("attributes").rows(query) == [
        ("ocean", "registered", 7, "waves", 0xFF00FF00),
        (None, "\u00e5\u6d77\U0001f30a", 7, "second name", 0xFF00FF00),
        (None, "Xegistered", None, None, None),
        (None, "Yegistered", None, None, None),
        (None, "", None, None, None),
    ]


def test_payloads_keep_type_and_value(play):
    assert play("payloads").rows("SELECT payload_type, payload FROM nvtx_marks ORDER BY start") == [
        ("uint64", 2**62),
        ("int64", -(2**63)),
        ("double", 0.1),
        ("uint32", 4_000_000_000),
        ("int32", -5),
        ("float", 1.5),
    ]


def test_another_thread_ends_a_range(play):
    report = play("handover")
    assert (
        report.rows(
            """SELECT r.name, a.name, b.name FROM nvtx_ranges r
           JOIN nvtx_thread_names a ON a.tid = r.tid JOIN nvtx_thread_names b ON b.tid = r.end_tid
           WHERE r.duration > 0 ORDER BY r.end"""
        )
        == [("handed over", "opener", "closer"), ("kept", "opener", "opener")]
    )
    query = "SELECT identifier, name FROM nvtx_resources WHERE kind = 'handle'"
    assert report.rows(query) == [(42, "grid")]


def test_locks_of_the_programs_own_making(play):
    query = "SELECT kind FROM nvtx_annotations WHERE name = 'spin' AND end NOT NULL ORDER BY start"
    assert play("locks").column(query) == ["acquire", "acquire-failed", "acquire", "release"]


def test_a_child_does_not_end_its_parents_range(play):
    report = play("forked")
    names = report.column("SELECT name FROM nvtx_annotations WHERE end NOT NULL ORDER BY end")
    assert names == ["child's", "child ended", "parent's"]
    assert report.value("SELECT count(DISTINCT pid) FROM nvtx_ranges") == 2


def test_ten_thousand_domains_and_names_stay_apart(play):
    query = "SELECT domain, name FROM nvtx_annotations WHERE end > start ORDER BY end"
    expected = [(f"domain {number}", f"name {number}") for number in range(10_000)]
    assert play("many-domains").rows(query) == expected


def test_ranges_nested_past_the_limit_are_told_of(play):
    report = play("deep")
    assert report.rows("SELECT count(*), count(end) FROM nvtx_ranges") == [(70_000, 65_536)]
    assert "nvtx-ends-lost" in report.column("SELECT code FROM diagnostics")


def test_odd_names_stay_distinct_in_every_reader(play, trace):
    query = "SELECT name FROM events ORDER BY start"
    names = play("odd-names").column(query)
    assert names[0] == 'say "it\'s", a\\b\nc'
    assert len(set(names)) == 5
    assert all(name.startswith("n" * 1000) and "cut from 100000" in name for name in names[3:])
    as_json = trace("sql", "report1", query, "--format", "json").stdout
    assert [row["name"] for row in json.loads(as_json)] == names
    as_csv = trace("sql", "report1", query, "--format", "csv").stdout
    assert [row["name"] for row in csv.DictReader(io.StringIO(as_csv))] == names


def test_structured_payloads_get_a_note_and_keep_ranges_paired(trace, workloads):
    done = trace("-t", "nvtx", workloads.build("nvtx/annotated.c"), "extension")
    if "no payload extension" in done.stdout:
        pytest.skip("these NVTX headers have no payload extension")
    assert trace.report().column("SELECT code FROM diagnostics") == ["nvtx-extension"]
    query = "SELECT name, kind FROM nvtx_annotations WHERE end NOT NULL ORDER BY end"
    assert trace.report().rows(query) == [
        ("[structured payload]", "push-pop"),
        ("[structured payload]", "mark"),
        ("outer", "push-pop"),
        ("[structured payload]", "start-end"),
    ]


def test_eight_threads_lose_none_of_a_million_ranges_each(play):
    report = play("crowd")
    counts = report.column("SELECT count(duration) FROM _events GROUP BY thread_id")
    size = report.path.stat().st_size
    problems = report.rows("SELECT * FROM diagnostics WHERE severity = 'error' OR lost > 0")
    report.path.unlink()
    assert (counts, problems) == ([1_000_000] * 8, [])
    assert size / 8_000_000 <= 28
