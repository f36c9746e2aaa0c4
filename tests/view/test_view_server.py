"""Who the server answers, what its SQL may do, and how it starts."""

import json
import os
import random
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
from view.client import Viewer

ENDLESS = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


def test_it_listens_on_loopback_only(view, story):
    port = f":{view(story).port:04X}"
    lines = [line for table in Path("/proc/net").glob("tcp*") for line in table.open()]
    listening = [words[1] for words in map(str.split, lines) if words[3] == "0A"]
    assert [address for address in listening if address.endswith(port)] == ["0100007F" + port]


def test_every_path_needs_the_secret(view, story, halo):
    viewer = view(story)
    near_miss = viewer.root[:-2] + ("0" if viewer.root[-2] != "0" else "1") + "/"
    for root in ("/", "//", near_miss, viewer.root[:-2] + "/", view(halo).root):
        for path in ("", "main.js", "api/v1/report"):
            status, answer, _ = viewer.fetch(root + path)
            assert status == 403 and b"secret" in answer
    assert viewer.fetch(viewer.root + "../../etc/passwd")[0] == 404


@pytest.mark.parametrize(
    "host, status",
    [
        ("localhost", 200),
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
        ("", 403),
        ("rebound.example", 403),
        ("localhost.rebound.example", 403),
        ("127.0.0.1.rebound.example:80", 403),
        ("localhost:80@rebound.example", 403),
    ],
)
def test_the_host_header_must_name_loopback(view, story, host, status):
    viewer = view(story)
    assert viewer.fetch(viewer.root, Host=host)[0] == status


def test_the_page_may_load_nothing_from_elsewhere(view, story):
    viewer = view(story)
    headers = viewer.fetch(viewer.root)[2]
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert headers["Referrer-Policy"] == "no-referrer"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM _events",
        "DROP VIEW events",
        "PRAGMA user_version = 9",
        "ATTACH '{folder}/made' AS other",
        "VACUUM INTO '{folder}/made'",
        "SELECT load_extension('{folder}/made')",
        "SELECT zeroblob(1000000000) || 'x'",
    ],
)
def test_sql_only_reads(view, story, tmp_path, sql):
    before = story.path.read_bytes()
    assert view(story).route("sql", sql.format(folder=tmp_path))[0] == 400
    assert story.path.read_bytes() == before and not list(tmp_path.iterdir())


def test_sql_has_limits_and_says_so(view, story):
    viewer = view(story, "--time-limit", "0.3s")
    status, answer = viewer.route("sql", ENDLESS)
    assert status == 503 and b"--time-limit" in answer

    [result] = view(story).ask("sql", "SELECT event_id, 1 << 60 FROM events")["results"]
    assert len(result["rows"]) == 1000 and result["has_more"]
    assert result["rows"][0][1] == str(1 << 60)
    assert viewer.route("sql", " " * 2**21) == (400, b"the query is longer than 1 MiB")


def test_no_value_is_so_long_that_one_call_outlasts_the_limit(view, story):
    viewer = view(story)
    search = "SELECT instr(hex(zeroblob({})), hex(zeroblob({})) || 'b')"
    assert viewer.ask("sql", search.format(40_000, 10))["results"][0]["rows"] == [[0]]
    for query, cause in [
        (search.format(100_000, 10), b"too big"),
        ("SELECT 'a' LIKE hex(zeroblob(501))", b"too complex"),
    ]:
        status, answer = viewer.route("sql", query)
        assert status == 400 and cause in answer


def test_it_prints_the_tunnel_and_keeps_a_private_index(trace, story, tmp_path):
    report = Path(shutil.copy(story.path, tmp_path))

    def visit():
        viewer = Viewer(trace.path, report, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
        events = viewer.ask("report")["events"]
        assert f"ssh -N -L {viewer.port}:127.0.0.1:{viewer.port} " in viewer.stop()
        return events

    events = story.value("SELECT count(*) FROM events")
    assert visit() == events
    [index] = tmp_path.glob("cache/trace/*.trace-index")
    made = index.stat()
    assert made.st_mode & 0o077 == 0
    assert visit() == events and index.stat().st_ino == made.st_ino

    os.truncate(index, made.st_size // 2)
    assert visit() == events

    with closing(sqlite3.connect(report)) as db, db:
        db.execute("DELETE FROM _events WHERE event_id = (SELECT max(event_id) FROM _events)")
    assert visit() == events - 1


def test_bad_starts_get_one_line(trace, story):
    (trace.folder / "text.sqlite").write_text("not a report\n" * 100)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, cure in [
            ([], "give one report"),
            (["missing"], "missing"),
            (["text.sqlite"], "text.sqlite"),
            ([story.path, "--port", "70000"], "up to 65535"),
            ([story.path, "--port", taken.getsockname()[1]], "give --port another"),
            ([story.path, "--cache", "text.sqlite/cache"], "give --cache another"),
        ]:
            [line] = trace("view", *words, status=2).stderr.splitlines()
            assert cure in line


ROUTES = {
    "report": [],
    "overview": [],
    "timeline": ["from", "to", "width", "track_ids"],
    "links": ["from", "to", "width", "track_ids"],
    "critical-path": ["from", "to", "width", "rank_ids"],
    "activity": ["from", "to", "width", "rank_ids", "rows"],
    "event": ["event_id"],
    "search": ["text", "start", "event_id", "backward", "rank_ids", "count"],
    "samples": ["from", "to", "width", "track_ids"],
    "stack": ["stack_id", "number"],
    "matches": ["from", "to", "width", "text", "track_ids", "rank_ids"],
    "durations": ["from", "to", "rank_ids", "name_id", "least_ns", "most_ns", "event_id"],
    "ranks": ["from", "to"],
    "waits": ["measure", "from", "to", "width", "rank_ids"],
    "iterations": ["width"],
    "iteration": ["loop_id", "iteration"],
    "statistics": ["from", "to", "rank_ids", "text"],
    "flame": ["of", "from", "to", "width", "rank_ids", "versus_ids", "tid", "zoom", "text"],
    "figure": ["figure", "from", "to", "rank_ids"],
    "opening": [],
    "glance": [],
}
EDGES = [
    0,
    1,
    2,
    -1,
    255,
    2048,
    8192,
    8193,
    2**31,
    2**61,
    -(2**61),
    2**63 - 1,
    -(2**63),
    2**64,
]
WORDS = [
    "",
    "0-3",
    "3-0",
    "0-99999999999999999999",
    ",",
    "1,,2",
    "events",
    "samples",
    "blame",
    "timeline",
    "heat",
    "iterations",
    "MPI",
    "%s%n",
]
WORDS += ["'", '"', "\0", "\udcff", "1e9", "x" * 5000]


def random_value(dice):
    choices = [dice.choice(EDGES), dice.randrange(10 ** dice.randrange(1, 11)), dice.choice(WORDS)]
    return quote(str(dice.choices(choices, [2, 4, 1])[0]), errors="surrogateescape")


def test_fuzzed_requests(view, story, halo):
    """tests/fuzzing.py describes the two settings."""
    dice = random.Random(int(os.environ.get("TRACE_FUZZ_SEED", 1)))
    statuses = []
    for _ in range(600 * int(os.environ.get("TRACE_FUZZ_FACTOR", 1))):
        viewer = view(dice.choice([story, halo]))
        route, names = dice.choice(list(ROUTES.items()))
        query = "&".join(f"{name}={random_value(dice)}" for name in names if dice.random() < 0.6)
        path = f"{viewer.root}api/v1/{route}?{query}"
        status, answer, headers = viewer.fetch(path)
        assert status in (200, 400, 404), (path, answer)
        if headers["Content-Type"] == "application/json":
            json.loads(answer)
        statuses.append(status)

        damaged = bytearray(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n".encode())
        damaged = damaged.replace(b"POST", b"GET") if dice.random() < 0.5 else damaged
        damaged += b"Content-Length: 8\r\nAccept-Encoding: zstd\r\n\r\nSELECT 1"
        for _ in range(dice.randrange(1, 4)):
            place = dice.randrange(len(damaged))
            damaged[place : place + dice.randrange(3)] = dice.randbytes(dice.randrange(3))
        with socket.create_connection(("127.0.0.1", viewer.port)) as link:
            link.sendall(damaged)
    assert min(statuses.count(200), statuses.count(400)) > len(statuses) / 10
    for report in (story, halo):
        assert view(report).ask("report")["events"] == report.value("SELECT count(*) FROM events")
