"""The table of calls agrees with the installed headers."""

import re
import sys

from harness import ROOT, run
from mpi.libraries import each_library

sys.path.insert(0, str(ROOT / "tools" / "generate"))
from mpi_calls import read_calls  # noqa: E402

CALLS = {call.name: call for call in read_calls(ROOT / "mpi" / "calls.def")}


def declared(mpi, folder):
    """The parameters of each function that the library lets a tool intercept."""
    (folder / "all.c").write_text("#include <mpi.h>\n")
    flags = ["-E", "-P", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"]
    text = run([mpi.tool("mpicc"), *flags, "all.c"], folder).stdout
    found = re.findall(r"\bPMPI_(\w+)\s*\(([^()]*)\)", text)
    return {name: [] if text == "void" else text.split(",") for name, text in found}


@each_library
def test_no_call_is_missed_or_misdescribed(mpi, tmp_path):
    functions = declared(mpi, tmp_path)
    assert len(functions) > 400
    assert functions.keys() - CALLS.keys() == set()
    wrapped = {name: CALLS[name] for name in functions if CALLS[name].before and name != "Pcontrol"}
    for name, call in wrapped.items():
        assert len(call.parameters) == len(functions[name]), name
        for ours, theirs in zip(call.parameters, functions[name]):
            for role, c_type in [
                ("comm", "MPI_Comm"),
                ("type", "MPI_Datatype"),
                ("win", "MPI_Win"),
            ]:
                assert (
                    call.is_only_timed
                    or not ours.endswith(role)
                    or c_type in theirs
                    or ours == "split_type"
                    or ours == "lock_type"
                ), name
            if ours.endswith(("count", "counts")) and re.search(rf"\b{ours}\b", call.before):
                assert ("MPI_Count" in theirs) == call.is_large, name
