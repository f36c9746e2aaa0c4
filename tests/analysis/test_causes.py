"""The cause of a wait, in programs without annotations."""

import pytest
from analysis.planted import analyze, edited, of_kind, of_the_program, verdict
from harness import ROOT, need, run
from sample.allowed import need_perf
from stats.runs import event, make

MS = 1_000_000


@pytest.fixture
def job(workloads):
    program = workloads.build("analysis/unannotated.c", compiler="mpicc.openmpi")
    return [
        need("mpirun.openmpi"),
        "--mca",
        "btl",
        "tcp,self",
        "--mca",
        "btl_tcp_if_include",
        "lo",
        "-n",
        2,
        program,
    ]


@pytest.mark.alone
@pytest.mark.parametrize("scene", ["sender", "receiver", "collective"])
def test_a_transfer_that_stands_still_is_the_fault_of_the_side_outside_mpi(trace, job, scene):
    waited_ns = int(trace(*job, scene).stdout)
    first = analyze(trace)["findings"][0]
    assert (*verdict(first), first["cause"]) == ("late-progress", [1], [0], "no-progress")
    assert first["cost_ns"] == pytest.approx(waited_ns, rel=0.05)
    assert ("eager limit" in first["advice"]) == (scene != "collective")


def transfer(trace, comes_back_ms, ends_ms, size, between=()):
    """Rank 0 begins a send at 0 and waits for it later. Rank 1 is in MPI_Recv until it ends."""
    sender = [
        event("mpi", "MPI_Isend", 0, 1000),
        *between,
        event("mpi", "MPI_Wait", int(comes_back_ms * MS), int(max(comes_back_ms, ends_ms) * MS)),
    ]
    receiver = [event("mpi", "MPI_Recv", 0, int(ends_ms * MS))]
    report = make(trace, ("p", sender), ("p", receiver), end=200 * MS)
    message = f"""INSERT INTO _mpi_messages (bytes, send_event, recv_event, done_distance,
                  post_distance) VALUES ({size}, 1, {len(sender) + 1}, {len(sender) - 1}, 0)"""
    return of_kind(analyze(trace, name=edited(report, trace, message)), "late-progress")


def test_it_costs_the_time_until_that_side_came_back(trace):
    [finding] = transfer(trace, 100, 101, 1 << 20)
    assert (*verdict(finding), finding["cost_ns"]) == ("late-progress", [1], [0], 100 * MS)


@pytest.mark.parametrize(
    "comes_back_ms, ends_ms, size, between",
    [
        pytest.param(150, 100, 1 << 20, [], id="it ended by itself"),
        pytest.param(60, 100, 1 << 20, [], id="it went on for long"),
        pytest.param(100, 101, 1 << 30, [], id="most of it must have moved before"),
        pytest.param(100, 101, 8, [], id="it needed no answer"),
        pytest.param(100, 101, 1 << 20, [event("mpi", "MPI_Recv", MS, 99 * MS)], id="in MPI"),
        pytest.param(150, 100, 1 << 20, [event("mpi", "MPI_Send", 98 * MS, 99 * MS)], id="chance"),
    ],
)
def test_a_slow_transfer_is_nobodys_fault(trace, comes_back_ms, ends_ms, size, between):
    assert transfer(trace, comes_back_ms, ends_ms, size, between) == []


@pytest.mark.alone
def test_samples_name_the_function_that_the_slow_rank_has_more_of(trace, job):
    need_perf(trace)
    trace("-o", "sampled", *job, "work")
    first = of_the_program(analyze(trace, name="sampled"))[0]
    assert (first["cause_ranks"], first["cause"]) == ([0], "work")
    source = ROOT / "tests/workloads/analysis/unannotated.c"
    assert (first["cause_function"], first["cause_file"]) == ("extra_work", str(source))
    assert "SPIN(0.14)" in source.read_text().splitlines()[first["cause_line"] - 1]
    assert "extra_work (unannotated.c:" in first["text"] and "extra_work" in first["advice"]


def test_what_came_after_the_waits_does_not_explain_them(trace):
    late = [
        event("nvtx", "solve", 0, 100 * MS),
        event("mpi", "MPI_Send", 100 * MS, 101 * MS),
        event("osrt", "sem_wait", 101 * MS, 900 * MS, kind="wait"),
    ]
    report = make(trace, ("p", late), ("p", [event("mpi", "MPI_Recv", 0, 101 * MS)]), end=900 * MS)
    name = edited(report, trace, "INSERT INTO _mpi_messages (send_event, recv_event) VALUES (2, 4)")
    [finding] = analyze(trace, name=name)["findings"]
    assert 'spent 100 ms more than rank 1 in range "solve"' in finding["text"]


def test_ranks_without_recorded_communication_are_a_limit(trace):
    work = [event("nvtx", "step", 0, 500)]
    make(trace, ("p", work), ("p", work))
    assert any("no communication" in limit for limit in analyze(trace, name="made")["limits"])


def test_names_are_short_and_as_their_authors_write_them(workloads, product_flags, tmp_path):
    names = {
        "solve": "solve",
        "solve.constprop.0.isra.0": "solve",
        "__m_transfer_MOD_isend_.part.0": "m_transfer::isend_",
        "_QMoceanPadvect": "ocean::advect",
        "solve_._omp_fn.0": "solve",
        "inner.3": "inner",
        "ocean_mp_advect_": "ocean::advect",
        "LAMMPS_NS::PairLJCut::compute(int, int)": "LAMMPS_NS::PairLJCut::compute",
        "Foam::lduMatrix::Amul(Foam::Field<double>&) const [clone .cold]": "Foam::lduMatrix::Amul",
        "std::pair<int, int> ns::find<std::vector<int> >(char const*)": "ns::find",
        "(anonymous namespace)::Grid<3>::operator()(int) const": "Grid::operator()",
        "bool ns::operator< <int>(ns::A<int> const&)": "ns::operator<",
        "ns::run()::{lambda(int)#1}::operator()(int) const": "ns::run::{lambda#1}::operator()",
        "libm.so.6+0x1234": "libm.so.6+0x1234",
    }
    program = workloads.build("analysis/short_names.c", *product_flags)
    assert run([program, *names], tmp_path).stdout.splitlines() == [*names.values()]
