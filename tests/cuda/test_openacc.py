"""OpenACC with GCC: on the host anywhere, and offloaded where there is a GPU."""

import pytest
from cuda.gpu import OTHER_CUPTIS, build_offloaded, complaints, counts, line_of, needs_gpu
from cuda.known import check_currents, check_ocean
from harness import need, run

ON_HOST = ["-fopenacc", "-foffload=disable"]
PLACES = "SELECT DISTINCT file || ':' || line FROM openacc_events WHERE name = ? ORDER BY start"


@pytest.fixture
def ocean(workloads):
    return workloads.build("cuda/ocean.c", *ON_HOST, compiler="gcc")


def test_constructs_on_the_host(trace, ocean):
    assert trace("-t", "openacc", ocean).stdout == run([ocean], trace.folder).stdout
    report = trace.report()
    found = counts(report, "openacc_events WHERE end IS NOT NULL AND kind != 'device'")
    assert found == {
        "data": 1,
        "enter data": 1,
        "parallel": 15,
        "wait": 5,
        "update": 1,
        "exit data": 1,
    }
    assert counts(report, "openacc_events WHERE kind = 'compute' AND on_host", "function") == {
        "advect": 5,
        "mix": 10,
    }
    assert counts(report, "openacc_events WHERE queue = 1") == {"wait": 5}
    [place] = report.column(PLACES, "wait")
    assert place.endswith(line_of("ocean.c", "acc wait"))
    assert report.column(PLACES, "parallel")[0].endswith(line_of("ocean.c", "async(1)"))
    assert (
        report.value(
            "SELECT count(*) FROM openacc_events a, openacc_events region "
            "WHERE region.name = 'data' "
            "AND a.kind = 'compute' AND a.start > region.start AND a.end < region.end"
        )
        == 15
    )
    assert complaints(report) == {}


def test_fortran_on_the_host(trace, workloads):
    program = workloads.build("cuda/tide.f90", *ON_HOST, compiler="gfortran")
    assert trace("-t", "openacc", program).stdout == "6.0\n"
    assert counts(trace.report(), "openacc_events")["parallel"] == 3
    [place] = trace.report().column(PLACES, "parallel")
    assert place.endswith(line_of("tide.f90", "acc parallel"))


def test_an_unselected_program_runs_as_before(trace, ocean):
    done = trace("--select", "other:openacc", ocean)
    assert done.stdout == run([ocean], trace.folder).stdout
    assert trace.report().value("SELECT count(*) FROM events") == 0


@needs_gpu
def test_third_of_three_programs(trace, workloads):
    model = build_offloaded(workloads, "ocean.c", "-DWITH_MPI", compiler="mpicc")
    coupler = workloads.build("cuda/coupler.c", compiler="mpicc")
    job = ["-n", 1, coupler, 5, ":", "-n", 1, coupler, ":", "-n", 1, model, 5]
    trace(need("mpirun"), *job)
    check_ocean(trace.report())


@needs_gpu
@pytest.mark.parametrize("options", [[], *(["--cupti", folder] for folder in OTHER_CUPTIS)])
def test_fortran_on_the_gpu(trace, workloads, options):
    program = build_offloaded(workloads, "tide.f90", compiler="gfortran")
    assert trace(*options, program).stdout == "6.0\n"
    report = trace.report()
    assert (
        report.rows(
            "SELECT a.name, l.kernel = k.name, l.gangs = k.grid_x FROM kernels k "
            "JOIN openacc_events a ON a.event_id = k.operation_event "
            "JOIN openacc_events l ON l.kind = 'launch' "
            "AND k.launch_start BETWEEN l.start AND l.end"
        )
        == [("parallel", 1, 1)] * 3
    )


@needs_gpu
@pytest.mark.alone
def test_a_slow_construct_in_a_coupled_job(trace, workloads):
    """With half the sweeps, the second partner becomes the slowest, and limits the gain."""
    model = build_offloaded(workloads, "currents.f90", compiler="mpif90")
    partner = workloads.build("cuda/partner.c", compiler="mpicc")
    job = [need("mpirun"), "-n", 1, partner, 40, 5, ":", "-n", 1, partner, 40, 30, ":", "-n", 1]
    loop_ns = int(trace(*job, model, 40, 400_000).stdout)
    check_currents(trace, loop_ns, int(run([*job, model, 40, 200_000], trace.folder).stdout))


@needs_gpu
def test_a_whole_run_of_one_kernel(trace, workloads):
    """A long model, of which only one kernel matters."""
    model = build_offloaded(workloads, "ocean.c", "-DWITH_MPI", compiler="mpicc")
    coupler = workloads.build("cuda/coupler.c", compiler="mpicc")
    steps = 20000
    job = ["-n", 1, coupler, steps, ":", "-n", 1, coupler, ":", "-n", 1, model, steps]
    trace("-t", "cuda", "--cuda-kernels-only", "--kernel", "^advect", need("mpirun"), *job)
    assert counts(trace.report(), "kernels") == {"advect$_omp_fn$0": steps}
    assert trace.report().path.stat().st_size < 200 * steps
