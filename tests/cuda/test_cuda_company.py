"""CUDA on a real GPU together with MPI, NCCL, PyTorch and other profilers."""

import importlib.util
import sys
from pathlib import Path

import pytest
from analysis.planted import analyze
from cuda.gpu import SOURCES, build, complaints, counts, link_with, mpi_flags, needs_gpu
from cuda.known import check_halo, check_starved
from harness import Report, need, run

pytestmark = needs_gpu


def training(*words):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    return [sys.executable, SOURCES / "training.py", *words]


def test_two_ranks_with_mpi_and_nvtx(trace, workloads):
    job = [need("mpirun"), "-n", 2, build(workloads, "halo.cu", *mpi_flags())]
    assert trace("-t", "cuda,mpi,nvtx", *job).stdout == run(job, trace.folder).stdout
    check_halo(trace.report())


@pytest.mark.parametrize("launches_before", [0, 3])
def test_a_program_that_subscribes_itself(trace, workloads, launches_before):
    program = build(workloads, "own_profiler.cu", *mpi_flags(), *link_with("libcupti"))
    done = trace("-t", "cuda,mpi", need("mpirun"), "-n", 1, program, launches_before)
    report = trace.report()
    assert done.stdout == "5\n"
    assert "cuptiSubscribe" in complaints(report)["cupti-conflict"]
    assert report.value("SELECT count(*) FROM kernels") == launches_before
    assert report.value("SELECT count(*) FROM events WHERE name = 'MPI_Barrier'") == 1


def test_pytorchs_profiler_sees_what_it_sees_untraced(trace):
    command = training("profiler")
    assert trace("-t", "cuda", *command).stdout == run(command, trace.folder).stdout != "0\n"
    assert "cupti-conflict" in complaints(trace.report())
    assert trace.report().value("SELECT count(*) FROM kernels") > 0


@pytest.mark.alone
@pytest.mark.parametrize("options", [[], ["--pytorch=autograd-nvtx"]])
def test_an_idle_gpu_is_told_with_its_python_line(trace, options):
    pytest.importorskip("torch")
    done = trace(*options, sys.executable, SOURCES / "starved.py")
    check_starved(analyze(trace)["findings"], int(done.stdout))


@pytest.mark.parametrize("scene", ["training", "graph", "streams"])
def test_agreement_with_nsys(trace, workloads, scene):
    command = training() if scene == "training" else [build(workloads, "work.cu"), scene]
    options = "-t cuda -s none --cpuctxsw=none --cuda-graph-trace=node --export=sqlite -o peer"
    run([need("nsys"), "profile", *options.split(), *command], trace.folder)
    trace("-t", "cuda", *command)
    peer, report = Report(trace.folder / "peer.sqlite"), trace.report()
    sums = "SELECT count(*), sum(end - start) FROM "
    [(kernels, kernel_ns)] = report.rows(sums + "kernels")
    [(peer_kernels, peer_ns)] = peer.rows(sums + "CUPTI_ACTIVITY_KIND_KERNEL")
    copies = report.value("SELECT count(*) FROM gpu_copies")
    print(f"{scene}: {kernels} kernels, {copies} copies, {kernel_ns} ns against {peer_ns} ns")
    assert kernels == peer_kernels
    assert kernel_ns == pytest.approx(peer_ns, rel=0.03)
    if peer.rows("SELECT 1 FROM sqlite_master WHERE name = 'CUPTI_ACTIVITY_KIND_MEMCPY'"):
        copies -= peer.value("SELECT count(*) FROM CUPTI_ACTIVITY_KIND_MEMCPY")
    assert copies == 0
    assert complaints(report) == {}


def test_nccl_operations_and_their_kernels(trace, workloads):
    flags = link_with("libnccl", Path(sys.prefix))
    trace("-t", "cuda,nccl", build(workloads, "collectives.c", *flags))
    report = trace.report()
    assert report.rows(
        "SELECT name, bytes, datatype, peer, comm_rank, comm_size FROM nccl_operations"
    ) == [
        ("ncclAllReduce", 4000, "float32", None, 0, 1),
        ("ncclBcast", 80, "int64", 0, 0, 1),
        ("ncclSend", 4000, "float64", 0, 0, 1),
        ("ncclRecv", 4000, "float64", 0, 0, 1),
    ]
    assert report.value("SELECT count(DISTINCT comm_id) FROM nccl_operations") == 2
    kernels = counts(report, "nccl_kernels", "operation")
    assert kernels == {"ncclAllReduce": 1, "ncclSend": 1, "ncclRecv": 1}


def test_nccl_under_pytorch(trace):
    trace("-t", "cuda,nccl", *training("nccl"))
    assert trace.report().rows(
        "SELECT o.bytes, c.bytes FROM nccl_operations o "
        "JOIN gpu_copies c ON c.operation_event = o.launch_event"
    ) == [(4000, 4000)]
    assert trace.report().value("SELECT count(*) FROM gpu_allocations WHERE site LIKE 'c10::%'")
