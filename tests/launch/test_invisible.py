"""A program that asks the loader whether a library is there gets the untraced answer."""

import pytest
from harness import need, run

EVERY_SOURCE = "cuda,openacc,mpi,nvtx,nccl,osrt,openmp"
WRAPPED = """MPI_Get_version MPI_Abi_get_version PMPI_Init mpi_comm_get_attr_ ncclAllReduce
    ncclCommInitRank GOMP_parallel GOMP_task omp_set_lock GOACC_wait cuptiSubscribe
    __isoc23_fscanf __xstat close_range""".split()
PLUGIN = ("-DPLUGIN", "-shared", "-fPIC")


def exported_names(prefix):
    """All but those of our own, which no other library has."""
    libraries = list((prefix / "lib" / "trace").glob("libtrace-*.so"))
    lines = run([need("nm"), "-D", "--defined-only", *libraries], prefix).stdout.splitlines()
    symbols = [line.split() for line in lines]
    names = {each[2].split("@")[0] for each in symbols if len(each) == 3 and each[1] != "A"}
    return sorted(name for name in names if not name.startswith("trace_"))


@pytest.mark.parametrize("choice", [("-t", EVERY_SOURCE), ("--select", f"other:{EVERY_SOURCE}")])
@pytest.mark.parametrize("flags", [("-fPIE", "-pie"), ("-Wl,-z,now", "-fno-plt")])
def test_every_answer_is_the_untraced_one(trace, prefix, workloads, choice, flags):
    plugins = [
        workloads.build("launch/asker.c", *PLUGIN, *more, name="plugin.so")
        for more in ((), ("-DNEEDS_MPI",))
    ]
    # Before glibc 2.36, RTLD_NEXT also finds hidden versions.
    names = [name for name in exported_names(prefix) if name != "__gmon_start__"]
    assert {"execve", "InitializeInjectionNvtx2", "ompt_start_tool"} <= set(names)
    command = [workloads.build("launch/asker.c", "-ldl", *flags), *plugins, *names, *WRAPPED]
    untraced = run(command, trace.folder).stdout
    assert "weak ncclAllReduce 0" in untraced and "undefined symbol: MPI_Finalize" in untraced
    assert trace(*choice, *command).stdout.splitlines() == untraced.splitlines()
