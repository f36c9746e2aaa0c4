"""Real runs whose times are replaced by made-up ones, so that every figure is known exactly."""

import pytest
from analysis.planted import ROUNDS, analyze, edited, sql, verdict

MS = 1_000_000
RANKS = 4
START, SOLVE, REFINE, TRANSFER = 10 * MS, 30 * MS, 120 * MS, 2 * MS
SLOW = 2


def retimed(run, trace, round_ns, round_of):
    """round_of(rank) gives the rank's events in each round: names, and times within the round."""
    report = run.trace.report()
    rounds = range(START, START + ROUNDS * round_ns, round_ns)
    end = rounds[-1] + max(round_of(rank)[-1][2] for rank in range(RANKS))
    script = [f"UPDATE {table} SET start = 0, end = {end}" for table in ("_processes", "_tasks")]
    script += [f"DELETE FROM {table}" for table in ("_core_wait", "_sample", "_blocked_sample")]
    for rank in range(RANKS):
        wished = [("MPI_Init", 0, START)]
        wished += [(name, START, START) for name in ("MPI_Comm_rank", "MPI_Comm_size")]
        for base in rounds:
            wished += [(name, base + first, base + last) for name, first, last in round_of(rank)]
        wished += [("MPI_Finalize", end, end)]
        found = report.rows("SELECT event_id, name FROM events WHERE rank = ? ORDER BY 1", rank)
        assert [name for _, name in found] == [name for name, _, _ in wished]
        script += [
            f"UPDATE _events SET start = {first}, duration = {last - first} WHERE event_id = {key}"
            for (key, _), (_, first, last) in zip(found, wished)
        ]
    return edited(report, trace, ";".join(script))


@pytest.fixture
def relay(scene, trace):
    """The ranks solve one after another, and each hand-over takes TRANSFER."""
    turn = SOLVE + TRANSFER

    def round_of(rank):
        now = rank * turn
        events = [("MPI_Recv", 0, now)] * (rank > 0) + [("solve", now, now + SOLVE)]
        now += SOLVE
        if rank + 1 < RANKS:
            events.append(("MPI_Send", now, now + TRANSFER))
            now += TRANSFER
        return events + [("MPI_Allreduce", now, RANKS * turn)]

    return retimed(scene("relay"), trace, RANKS * turn, round_of)


def uneven(scene, trace, lingering_ns=0):
    """One rank also refines, and leaves each reduction `lingering_ns` after the others."""
    round_ns = SOLVE + REFINE + TRANSFER + lingering_ns

    def round_of(rank):
        if rank != SLOW:
            return [("solve", 0, SOLVE), ("MPI_Allreduce", SOLVE, round_ns)]
        late = lingering_ns
        return [
            ("solve", late, late + SOLVE),
            ("refine", late + SOLVE, late + SOLVE + REFINE),
            ("MPI_Allreduce", late + SOLVE + REFINE, round_ns + late),
        ]

    return retimed(scene("slow-rank"), trace, round_ns, round_of)


def efficiency(trace, name):
    [row] = sql(trace, "SELECT * FROM efficiency", name)
    return [row[key] for key in ("load_balance", "serialisation", "transfer", "parallel")]


def test_the_path_goes_through_the_ranks_in_turn(trace, relay):
    pieces = sql(trace, "SELECT rank, name, start, end FROM critical_path", relay)
    starts = [START + turn * (SOLVE + TRANSFER) for turn in range(ROUNDS * RANKS)]
    assert [tuple(piece.values()) for piece in pieces if piece["name"] == "solve"] == [
        (turn % RANKS, "solve", start, start + SOLVE) for turn, start in enumerate(starts)
    ]
    assert all(one["end"] == next["start"] for one, next in zip(pieces, pieces[1:]))
    path = analyze(trace, name=relay)["critical_path"]
    assert {row["name"]: row["total_ns"] for row in path["names"]}["solve"] == len(starts) * SOLVE
    assert path["total_ns"] == START + len(starts) * (SOLVE + TRANSFER)


def test_taking_turns_is_serialisation(trace, relay):
    transfer = SOLVE / (SOLVE + TRANSFER)
    assert efficiency(trace, relay) == pytest.approx([1, 1 / RANKS, transfer, transfer / RANKS])


def test_more_work_on_one_rank_is_imbalance(scene, trace):
    most = SOLVE + REFINE
    balance, transfer = (SOLVE + REFINE / RANKS) / most, most / (most + TRANSFER)
    found = efficiency(trace, uneven(scene, trace))
    assert found == pytest.approx([balance, 1, transfer, balance * transfer])


@pytest.mark.parametrize("lingering_ns", [0, 15 * MS])
def test_an_imbalance_costs_all_that_the_others_waited(scene, trace, lingering_ns):
    """That is more than the difference in work if the slow rank is also late out of its calls."""
    first = analyze(trace, name=uneven(scene, trace, lingering_ns))["findings"][0]
    assert verdict(first) == ("collective-wait", [0, 1, 3], [SLOW])
    assert first["cost_ns"] == (RANKS - 1) * ROUNDS * (REFINE + lingering_ns)
