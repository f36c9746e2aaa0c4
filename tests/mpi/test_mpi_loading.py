"""However a program reaches MPI, each call is recorded once and the program is unharmed."""

import platform
import sys

import pytest
from harness import need, run
from mpi.libraries import BINDINGS, MPICH, OPEN_MPI, SOURCES, each_library

BARRIERS = ["MPI_Init", *["MPI_Barrier"] * 10, "MPI_Finalize"]
SHARED = ("-shared", "-fPIC")


def calls(trace):
    """The names that ranks 0 and 1 agree on."""
    query = "SELECT name FROM events WHERE rank = ? AND source = 'mpi' ORDER BY start"
    first, second = (trace.report().column(query, rank) for rank in (0, 1))
    assert first == second
    return first


def barrier_sites(trace):
    return trace.report().rows(
        """SELECT function, file, line, count(*) FROM call_sites JOIN events USING (event_id)
           WHERE name = 'MPI_Barrier' GROUP BY 1, 2, 3"""
    )


def marked_site(source):
    lines = (SOURCES / source).read_text().splitlines()
    return str(SOURCES / source), next(n for n, line in enumerate(lines, 1) if "the site" in line)


@each_library
@pytest.mark.parametrize("binding", BINDINGS)
def test_fortran(trace, workloads, mpi, binding):
    trace("--mpi-call-sites", *mpi.launch(2, mpi.build_fortran(workloads, "barriers.F90", binding)))
    others = "Comm_get_attr Type_match_size Allgatherv Allgather Cart_create Cart_rank Finalize"
    assert calls(trace) == BARRIERS[:-1] + [f"MPI_{name}" for name in others.split()]
    in_place = "SELECT send_bytes, recv_bytes FROM collectives WHERE name = 'MPI_Allgather'"
    assert trace.report().rows(in_place) == [(4, 8)] * 2
    [(function, *site)] = barrier_sites(trace)
    assert function in ("barriers", "MAIN__") and site == [*marked_site("barriers.F90"), 20]


@each_library
def test_cxx(trace, workloads, mpi):
    trace(*mpi.launch(2, mpi.build(workloads, "barriers.cpp")))
    assert [name for name in calls(trace) if name in BARRIERS] == BARRIERS


@each_library
def test_a_plugin_with_local_scope(trace, workloads, mpi):
    plugin = mpi.build(workloads, "barriers.c", *SHARED)
    trace("--mpi-call-sites", *mpi.launch(2, workloads.build("mpi/host.c", "-ldl"), plugin))
    assert calls(trace) == BARRIERS
    assert barrier_sites(trace) == [("meet", *marked_site("barriers.c"), 20)]


@each_library
@pytest.mark.parametrize("way", ["preloaded", "linked in"])
def test_beside_another_tool(trace, workloads, mpi, way):
    if way == "preloaded":
        tool = mpi.build(workloads, "other_tool.c", *SHARED)
        command = ["env", f"LD_PRELOAD={tool}", mpi.build(workloads, "barriers.c")]
    else:
        command = [mpi.build(workloads, "barriers.c", SOURCES / "other_tool.c")]
    assert trace(*mpi.launch(2, *command)).stdout.count("the tool saw 10") == 2
    assert calls(trace) == BARRIERS


@each_library
@pytest.mark.parametrize("way", ["preloaded", "linked"])
def test_a_tool_that_defines_pmpi_init(trace, workloads, mpi, way):
    tool = mpi.build(workloads, "profiler.c", *SHARED, name="libprofiler.so")
    if way == "preloaded":
        command = ["env", f"LD_PRELOAD={tool}", mpi.build(workloads, "barriers.c")]
    else:
        command = [mpi.build(workloads, "barriers.c", tool)]
    assert trace(*mpi.launch(2, *command)).stdout.count("the tool saw 20") == 2
    assert calls(trace) == BARRIERS
    meetings = "SELECT count(*) FROM collectives WHERE name = 'MPI_Barrier' GROUP BY instance"
    assert trace.report().column(meetings) == [2] * 10


def test_what_a_tool_does_for_our_files_is_no_loss(trace, workloads):
    tool = MPICH.build(workloads, "profiler.c", *SHARED, name="libprofiler.so")
    command = ["env", f"LD_PRELOAD={tool}", MPICH.build(workloads, "barriers.c")]
    trace("-t", "mpi,osrt", *MPICH.launch(2, *command))
    assert calls(trace) == BARRIERS
    assert trace.report().rows("SELECT * FROM diagnostics WHERE code = 'events-dropped'") == []


@pytest.mark.parametrize(
    "flags", [("-Wl,-z,now", "-fno-plt"), ("-fno-PIE", "-no-pie", "-Wl,-z,now"), ("-pg",)], ids=str
)
def test_any_way_of_linking(trace, workloads, flags):
    trace(*MPICH.launch(2, MPICH.build(workloads, "barriers.c", *flags)))
    assert calls(trace) == BARRIERS


def test_a_plugin_that_prefers_its_own_libraries_in_a_profiled_program(trace, workloads):
    plugin = MPICH.build(workloads, "barriers.c", *SHARED)
    host = workloads.build("mpi/host.c", "-ldl", "-DSCOPE=RTLD_DEEPBIND", "-pg")
    trace(*MPICH.launch(2, host, plugin))
    assert calls(trace) == BARRIERS
    assert (trace.folder / "gmon.out").exists()


@pytest.mark.parametrize(
    "mpi, library, way",
    [
        (OPEN_MPI, "libmpi.so.40", "global"),
        (MPICH, "libmpich.so.12", "local"),
        (MPICH, "libmpich.so.12", "reloaded"),
    ],
    ids=["global", "local", "reloaded"],
)
def test_functions_from_a_handle(trace, workloads, mpi, library, way):
    done = trace(*mpi.launch(2, workloads.build("mpi/by_handle.c", "-ldl"), library, way))
    assert done.stdout == f"/{library} {int(way == 'global')}\n" * 2
    assert calls(trace) == ["MPI_Initialized"] * (6 if way == "reloaded" else 1) + BARRIERS


def test_ctypes_after_a_probe(trace):
    """mpi4py's wheels probe in this way."""
    script = """if True:
        from ctypes import CDLL
        assert not hasattr(CDLL(None), "MPI_Get_version")
        mpi = CDLL("libmpich.so.12")
        assert not hasattr(CDLL(None), "MPI_Get_version")
        mpi.MPI_Init(None, None)
        for _ in range(10):
            mpi.MPI_Barrier(0x44000000)
        mpi.MPI_Finalize()"""
    trace(*MPICH.launch(2, sys.executable, "-c", script))
    assert calls(trace) == BARRIERS


def test_dlmopen_is_named(trace, workloads):
    if tuple(map(int, platform.libc_ver()[1].split("."))) < (2, 35):
        pytest.skip("glibc lists its namespaces from 2.35 on")
    need(MPICH.compiler)
    trace(workloads.build("mpi/by_handle.c", "-ldl"), "libmpich.so.12", "dlmopen")
    reason = trace.report().value("SELECT message FROM diagnostics WHERE code = 'not-intercepted'")
    assert "libmpich.so.12" in reason and "dlmopen" in reason


def test_open_mpi_over_ucx(trace, workloads):
    if "ucx" not in run([need("ompi_info")], trace.folder).stdout:
        pytest.skip("Open MPI was built without UCX")
    choice = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
    trace(
        *OPEN_MPI.launch(2, OPEN_MPI.build(workloads, "streams.c"), "plain", 500),
        env={f"OMPI_MCA_{name}": value for name, value in choice.items()},
    )
    assert trace.report().value("SELECT count(send_event + recv_event) FROM messages") == 500


@pytest.mark.parametrize("flags", [("-fPIE", "-pie"), ("-fno-PIE", "-no-pie"), ("-Wl,-z,now",)])
def test_a_weak_reference_stays_null(trace, workloads, flags):
    program = workloads.build("mpi/weak.c", *flags)
    assert trace(program).stdout == run([program], trace.folder).stdout == "absent -1\n"


def test_an_unknown_mpi_runs_untraced(trace, workloads):
    library = workloads.build("mpi/strange.c", "-DLIBRARY", *SHARED, name="libstrange.so")
    result = trace("-t", "mpi", workloads.build("mpi/strange.c", library), status=7)
    assert result.stdout == "started\nsent 1 2 3 4 5\n"
    message = trace.report().value("SELECT message FROM diagnostics WHERE code = 'mpi-unknown'")
    assert "libstrange.so" in message


def test_a_library_without_start_files_is_named(trace, workloads):
    flags = ("-DLIBRARY", *SHARED, "-nostartfiles")
    library = workloads.build("mpi/strange.c", *flags, name="libbare.so")
    script = f"import ctypes; ctypes.CDLL('{library}').MPI_Init(0, 0)"
    trace(sys.executable, "-c", script)
    reason = trace.report().value("SELECT message FROM diagnostics WHERE code = 'not-intercepted'")
    assert "libbare.so" in reason and "start files" in reason


def test_while_other_threads_load_and_unload(trace, workloads):
    stub = workloads.build("mpi/strange.c", "-DLIBRARY", *SHARED, name="libstrange.so")
    others = [stub, "libgomp.so.1", workloads.build("mpi/weak.c", *SHARED)]
    plugin = MPICH.build(workloads, "barriers.c", *SHARED)
    command = MPICH.launch(2, workloads.build("mpi/crowded.c", "-ldl"), plugin, *others)
    trace("-t", "mpi,openmp", *command)
    assert calls(trace) == BARRIERS
    assert trace.report().column("SELECT message FROM diagnostics WHERE severity = 'error'") == []


def test_a_library_that_is_linked_for_the_top_of_memory(trace, workloads):
    """As the vDSO is under gVisor and Linux 3.10."""
    plugin = MPICH.build(workloads, "barriers.c", *SHARED, "-Wl,-Ttext-segment=0x7ffffffff0000000")
    trace(*MPICH.launch(2, workloads.build("mpi/host.c", "-ldl"), plugin))
    assert calls(trace) == BARRIERS


def test_a_static_mpi_is_named(trace, workloads):
    shown = run([need(MPICH.compiler), "-show"], trace.folder).stdout.split()
    flags = [word for word in shown if word.startswith(("-I", "-L"))]
    flags += "-l:libmpich.a -l:libhwloc.so.15 -l:libucp.so.0 -l:libucs.so.0 -lm".split()
    done = trace(*MPICH.launch(2, workloads.build("mpi/barriers.c", *flags)))
    assert "MPI is linked statically into barriers" in done.stderr
    codes = "SELECT code FROM diagnostics WHERE code GLOB '*mpi*'"
    assert trace.report().column(codes) == ["mpi-static"] * 2
