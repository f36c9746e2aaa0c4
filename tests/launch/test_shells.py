"""system() and popen() are followed even where the program has changed its environment."""

import sys

import pytest
from harness import run
from mpi.libraries import MPICH

DRIVER = """
import ctypes, os, sys
{change}
libc = ctypes.CDLL(None)
libc.popen.restype = ctypes.c_void_p
command = sys.argv[1].encode()
print({call})
"""
CHANGES = ["os.environ['LD_PRELOAD'] = 'libm.so.6'", "os.environ.pop('TRACE_SESSION', None)"]
CALLS = ["os.system(command)", "libc.pclose(ctypes.c_void_p(libc.popen(command, b'w')))"]


@pytest.mark.parametrize("change, call", list(zip(CHANGES, CALLS)))
def test_a_launcher_is_traced(trace, workloads, change, call):
    line = " ".join(map(str, MPICH.launch(2, MPICH.build(workloads, "barriers.c"))))
    trace(sys.executable, "-c", DRIVER.format(change=change, call=call), line)
    assert trace.report().value("SELECT count(*) FROM events WHERE name = 'MPI_Barrier'") == 20


@pytest.mark.parametrize("call", CALLS)
def test_the_command_means_what_it_did(trace, call):
    line = """echo "$0" $# 'it'\\''s' "${LD_PRELOAD%%:*}"\nexit 3"""
    command = [sys.executable, "-c", DRIVER.format(change=CHANGES[0], call=call), line]
    assert trace(*command).stdout == run(command, trace.folder).stdout
    assert run(command, trace.folder).stdout == f"sh 0 it's libm.so.6\n{3 << 8}\n"
