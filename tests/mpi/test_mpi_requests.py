"""What sends, receives, probes and requests meant."""

from collections import Counter

from mpi.libraries import OPEN_MPI
from mpi.scenes import Scenes, played

scenes = played("requests.c", 2)


def test_null_requests_are_no_completions(scenes):
    found = scenes.rows("null_requests", 1, "name, outcome", "mpi_completions")
    assert found == [("MPI_Waitall", "completed")]


def test_a_wildcard_gets_its_real_envelope_from_each_kind_of_wait(scenes):
    ends = ["MPI_Wait", "MPI_Waitany", "MPI_Waitall", "MPI_Test"]
    expected = [(0, 1, 10 + turn, 4 + 4 * turn, "MPI_Send", end) for turn, end in enumerate(ends)]
    assert scenes.messages("wildcards") == expected
    posted = scenes.rows("wildcards", 1, "peer, peer_kind, tag, bytes", "mpi_point_to_point")
    assert posted == [(None, "any", None, 400)] * 4


def test_failed_polls_are_folded(scenes):
    events = scenes.rows("polls", 0, "name, count, start, end", "events")
    counts = Counter()
    for name, count, *_ in events:
        counts[name] += count
    assert [counts[f"MPI_{name}"] for name in ("Iprobe", "Test", "Testany")] == [4000, 500, 3000]
    assert len(events) < 20  # 8, unless a long interrupt passed for work
    assert all(one[3] <= later[2] for one, later in zip(events, events[1:]))


def test_work_ends_a_loop_of_polls_and_sleep_does_not(scenes):
    assert scenes.rows("polls_amid_work", 0, "count", "events") == [(1,)] * 5
    counts = [count for (count,) in scenes.rows("polls_amid_sleep", 0, "count", "events")]
    assert sum(counts) == 20 and len(counts) < 10


def test_an_option_keeps_each_poll(trace, workloads):
    trace("--mpi-keep-polls", *OPEN_MPI.launch(2, OPEN_MPI.build(workloads, "requests.c")))
    found = Scenes(trace.report()).rows("polls", 0, "count", "events", "name = 'MPI_Test'")
    assert found == [(1,)] * 500


def test_a_cancelled_receive_is_no_message(scenes):
    assert scenes.rows("polls", 1, "outcome", "mpi_completions") == [("cancelled",)]
    assert scenes.messages("polls") == []


def test_a_matched_probe_takes_its_message(scenes):
    assert scenes.rows("probes", 1, "name, peer, tag, bytes", "mpi_probes") == [
        ("MPI_Probe", 0, 5, 4),
        ("MPI_Mprobe", 0, 5, 4),
        ("MPI_Improbe", 0, 5, 8),
    ]
    ends = [(size, end) for *_, size, _, end in scenes.messages("probes")]
    assert ends == [(4, "MPI_Mrecv"), (8, "MPI_Wait"), (12, "MPI_Recv")]


def test_refused_calls_are_errors_and_no_messages(scenes):
    for rank, words in enumerate([["rank", "type"], ["count", "trunc"]]):
        errors = scenes.rows("errors", rank, "code, lower(message)", "mpi_errors")
        assert len(errors) == 2
        assert all(code and word in text for (code, text), word in zip(errors, words))
    assert scenes.messages("errors") == [(0, 1, 0, n, "MPI_Send", "MPI_Recv") for n in (32, 12)]


def test_each_request_of_a_startall_has_its_own_end(scenes):
    turn = [(0, 1, 0, 4, "MPI_Waitall", "MPI_Waitall"), (0, 1, 1, 8, "MPI_Wait", "MPI_Wait")]
    assert scenes.messages("persistent") == 3 * turn


def test_a_freed_receive_still_takes_its_message(scenes):
    assert scenes.messages("freed") == [
        (0, 1, 0, 4, "MPI_Request_free", None),
        (0, 1, 0, 8, "MPI_Send", "MPI_Recv"),
    ]


def test_a_derived_type_counts_its_data(scenes):
    assert scenes.messages("derived") == [(0, 1, 0, 48, "MPI_Wait", "MPI_Wait")]


def test_a_reused_handle_has_its_new_types_size(scenes):
    sizes = [size for (size,) in scenes.rows("type_sizes", 0, "bytes", "mpi_point_to_point")]
    assert sizes == 2 * [1, 2, 2, 4, 4, 8, 8, 16, 12, 24]


def test_a_callbacks_barrier_is_nested_in_finalize(scenes):
    nested = scenes.report.rows(
        """SELECT i.rank, i.name FROM events o JOIN events i USING (process_id)
           WHERE i.start > o.start AND i.end < o.end
           AND o.name = 'MPI_Finalize' ORDER BY 1"""
    )
    assert nested == [(0, "MPI_Barrier"), (1, "MPI_Barrier")]
