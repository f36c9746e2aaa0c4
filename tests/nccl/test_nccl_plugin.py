"""Whose profiler plug-in NCCL gets, when it looks for one as it does."""

import shutil
import sys

import pytest

SCRIPT = """
import ctypes, sys
nccl, *network = map(ctypes.CDLL, sys.argv[1:])
nccl.ncclCommDestroy(None)
nccl.find_profiler.restype = ctypes.c_char_p
assert not hasattr(ctypes.CDLL(None), "ncclProfiler_v5")
print(nccl.find_profiler())
"""


@pytest.fixture
def found(trace, workloads):
    flags = ["-shared", "-fPIC", "-Wl,-z,lazy,-rpath,$ORIGIN/own"]
    nccl = shutil.copy(workloads.build("cuda/pretend_nccl.c", *flags), trace.folder / "libnccl.so")
    cuda = trace.folder / "launches.c"
    cuda.write_text("void launch(void) {} void run(void) {}")
    stub = workloads.build(str(cuda), "-shared", "-fPIC")

    def find(*libraries, options=(), **env):
        command = [sys.executable, "-S", "-c", SCRIPT, nccl, *libraries]
        return trace(*options, *command, env={"LD_PRELOAD": str(stub), **env}).stdout.strip()

    return find


@pytest.fixture
def own(trace, workloads):
    def put(folder):
        (trace.folder / folder).mkdir()
        plugin = workloads.build("nccl/own_plugin.c", "-shared", "-fPIC")
        return str(shutil.copy(plugin, trace.folder / folder / "libnccl-profiler.so"))

    return put


def test_ours_if_there_is_no_other(found):
    assert found() == "b'trace'"
    assert found(options=["-t", "cuda"]) == "None"


def test_one_that_the_variable_names(found, own):
    assert found(NCCL_PROFILER_PLUGIN=own("elsewhere")) == "b'own'"


def test_one_on_the_library_path(found, own, trace):
    own("site")
    assert found(LD_LIBRARY_PATH=str(trace.folder / "site")) == "b'own'"


def test_one_that_only_nccl_would_find(found, own):
    own("own")
    assert found() == "b'own'"


def test_one_in_a_network_plugin_but_not_in_any_library(found, own, workloads):
    network = workloads.build("nccl/own_plugin.c", "-shared", "-fPIC", "-DIS_NETWORK")
    assert found(network) == "b'own'"
    assert found(shutil.move(own("unused"), network.parent / "libother.so")) == "b'trace'"
