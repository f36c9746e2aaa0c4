"""Whether this build and this host can sample, found out without asking the product."""

import sys

import pytest
from harness import run

# perf_event_open of a CPU clock that counts this process's time outside the kernel, on x86-64.
PROBE = """
import ctypes, struct
SYS_PERF_EVENT_OPEN, SOFTWARE, EXCLUDE_KERNEL_AND_HYPERVISOR = 298, 1, 0b1100000
event = struct.pack("IIQQQQQ16x", SOFTWARE, 64, 0, 0, 0, 0, EXCLUDE_KERNEL_AND_HYPERVISOR)
own = [ctypes.c_long(word) for word in (0, -1, -1, 0)]
print(ctypes.CDLL(None).syscall(SYS_PERF_EVENT_OPEN, event, *own) >= 0)
"""


def need_sampler(trace):
    if not (trace.path.parent.parent / "lib/trace/trace-sampler").exists():
        pytest.skip("built without the sampler")


def need_perf(trace, **user):
    """`user` has the arguments of Popen with which the test drops root."""
    need_sampler(trace)
    if run([sys.executable, "-c", PROBE], trace.folder, **user).stdout != "True\n":
        pytest.skip("perf_event_open is forbidden here")
