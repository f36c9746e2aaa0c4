"""The corrections to messages' numbers that a collector hands to merge."""

import pytest
from merge.generated import MESSAGES_A_STEP, Size, ask, change

SIZE = Size(10, 20)
GENERATION = 1 << 40  # SEQUENCE_BITS of common/mpi_codes.h
PAIRS = "SELECT src_rank, dst_rank, tag, send_start, recv_end FROM messages ORDER BY 1, 2, 3, 4"


def restart_counters(table, is_receive, period):
    """As if the collector had let each channel's counter go after so many messages."""
    return f"""
        INSERT INTO _mpi_shift
        SELECT 1, 0, comm, peer, tag, {is_receive}, sequence / {period} * {GENERATION} + {period},
               {period}
        FROM {table} WHERE sequence % {period} = {period} - 1 ORDER BY event_id DESC;
        UPDATE {table} SET sequence = sequence / {period} * {GENERATION} + sequence % {period};"""


# The larger index is kept in a file.
@pytest.mark.parametrize("other_tags", [1, 420_000])
def test_counters_that_were_let_go_are_added_up_again(trace, generate, other_tags):
    folder = generate(trace.folder, "run", SIZE)
    trace("merge", "run", "-o", "plain")
    change(
        folder / "rank-1.sqlite",
        restart_counters("_mpi_isend", 0, 3)
        + restart_counters("_mpi_receive", 1, 7)
        + f"""WITH tags(tag) AS (SELECT 9 UNION ALL SELECT tag + 1 FROM tags LIMIT {other_tags})
              INSERT INTO _mpi_shift SELECT 1, 0, 0, 2, tag, 0, 1, 1 FROM tags""",
    )
    pairs = ask(trace, "run", PAIRS)
    assert len(pairs) == SIZE.ranks * SIZE.steps * MESSAGES_A_STEP
    assert pairs == ask(trace, "plain", PAIRS)


def test_a_send_that_was_taken_back_is_no_message_and_later_ones_move_up(trace, generate):
    folder = generate(trace.folder, "run", SIZE)
    change(folder / "rank-1.sqlite", "INSERT INTO _mpi_shift VALUES (1, 0, 0, 2, 0, 0, 5, -1)")
    report = trace.merged("run")
    sends, receives = (
        report.column(f"SELECT event_id FROM events JOIN {table} USING (event_id) WHERE {where}")
        for table, where in [
            ("_mpi_isend", "rank = 1 AND tag = 0 ORDER BY 1"),
            ("_mpi_receive", "rank = 2 AND tag = 0 ORDER BY 1"),
        ]
    )
    assert len(sends) == SIZE.steps
    assert report.rows(
        "SELECT send_event, recv_post_event FROM messages WHERE src_rank = 1 AND tag = 0 ORDER BY 2"
    ) == list(zip([*sends[:5], *sends[6:], None], receives))
