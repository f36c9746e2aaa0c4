"""The same figures from a report's events and from its totals."""

POLLS = "('test', 'test-all', 'poll', 'wait-any')"

# How often a program polls differs from run to run.
FROM_EVENTS = {
    "calls": f"SELECT rank, source, name, sum(count) FROM events WHERE role NOT IN {POLLS} "
    "AND end NOT NULL GROUP BY 1, 2, 3",
    "sent": "SELECT src_rank, name, dst_rank, count(*), sum(bytes) FROM messages "
    "JOIN events ON event_id = send_event GROUP BY 1, 2, 3",
    "received": "SELECT dst_rank, name, src_rank, sum(bytes) FROM messages "
    "JOIN events ON event_id = recv_post_event GROUP BY 1, 2, 3",
    "collectives": "SELECT rank, name, sum(send_bytes), sum(recv_bytes) FROM collectives "
    "WHERE send_bytes NOT NULL GROUP BY 1, 2",
}
FROM_TOTALS = {
    "calls": f"SELECT rank, source, name, sum(calls) FROM totals WHERE role NOT IN {POLLS} "
    "GROUP BY 1, 2, 3 HAVING sum(calls)",
    "sent": "SELECT rank, name, peer, sum(messages), sum(bytes) FROM totals "
    "GROUP BY 1, 2, 3 HAVING sum(messages)",
    "received": "SELECT rank, name, peer, sum(received_bytes) FROM totals "
    "WHERE peer NOT NULL AND received_bytes NOT NULL GROUP BY 1, 2, 3",
    "collectives": "SELECT rank, name, sum(bytes), sum(received_bytes) FROM totals "
    "WHERE peer IS NULL AND bytes NOT NULL GROUP BY 1, 2",
}


def figures(report, queries):
    return {name: sorted(report.rows(query)) for name, query in queries.items()}


def truth(folder, rank):
    """The numbers that a rank of steady.c has written."""
    path = folder / f"truth-{rank}"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [float(word) for line in lines for word in line.split()]
