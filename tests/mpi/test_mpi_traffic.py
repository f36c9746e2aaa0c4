"""Random traffic that logs its own truth agrees with `messages`, row for row."""

import os

import pytest
from mpi import traffic
from harness import Report
from mpi.libraries import BINDINGS, OPEN_MPI, each_library

SEED = int(os.environ.get("TRACE_TEST_SEED", "1"))
ROUNDS = int(os.environ.get("TRACE_TEST_ROUNDS", "12"))
LANGUAGES = ["C", *BINDINGS, "mpi4py"]


def program(mpi, workloads, language):
    if language == "C":
        return [mpi.build(workloads, "traffic.c")]
    if language == "mpi4py":
        return mpi.mpi4py("traffic_mpi4py.py")
    return [mpi.build_fortran(workloads, "traffic.F90", language)]


@each_library
@pytest.mark.parametrize("language", LANGUAGES)
def test_every_message_is_matched(trace, workloads, mpi, language):
    scripts = traffic.write_scripts(trace.folder, f"{SEED} {mpi.name} {language}", ROUNDS)
    trace(*mpi.launch(traffic.RANKS, *program(mpi, workloads, language)))
    sides = traffic.check(trace.report(), trace.folder, scripts)
    assert sides[1] == 0 and sides[2] > 20 * ROUNDS
    assert (
        trace.report().column(
            "SELECT count(*) FROM collectives WHERE name = 'MPI_Barrier' "
            "GROUP BY comm_id, instance"
        )
        == [traffic.RANKS] * 2 * ROUNDS
    )


@each_library
@pytest.mark.parametrize("language", LANGUAGES)
def test_half_untraced_and_one_pausing(trace, workloads, mpi, language):
    scripts = traffic.write_scripts(trace.folder, f"{SEED} {language} {mpi.name}", ROUNDS, [2])
    trace("--ranks", "1,2", *mpi.launch(traffic.RANKS, *program(mpi, workloads, language)))
    sides = traffic.check(trace.report(), trace.folder, scripts, [1, 2])
    assert sides[1] and sides[2]


@each_library
def test_several_ranks_pausing(trace, workloads, mpi):
    scripts = traffic.write_scripts(trace.folder, SEED, 2 * ROUNDS, [0, 1, 3])
    trace(*mpi.launch(traffic.RANKS, *program(mpi, workloads, "C")))
    sides = traffic.check(trace.report(), trace.folder, scripts)
    assert sides[1] and sides[2]
    assert trace.report().value(
        "SELECT count(*) FROM diagnostics WHERE code = 'one-sided-messages'"
    )


def test_a_ranks_own_file_lists_its_sides(trace, workloads):
    traffic.write_scripts(trace.folder, SEED, ROUNDS)
    trace(*OPEN_MPI.launch(traffic.RANKS, *program(OPEN_MPI, workloads, "C")))
    own = Report(trace.folder / "report1.ranks" / "rank-2.sqlite")
    for side, end, other in [
        ("src", "send_event", "recv_event"),
        ("dst", "recv_event", "send_event"),
    ]:
        query = (
            f"SELECT src_rank, dst_rank, tag, bytes, name FROM messages JOIN events "
            f"ON event_id = {end} WHERE {side}_rank = 2 ORDER BY 1, 2, 3, 4, 5"
        )
        assert own.rows(query) == trace.report().rows(query) != []
        assert own.value(f"SELECT count({other}) FROM messages WHERE {end} IS NOT NULL") == 0
