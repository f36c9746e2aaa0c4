"""A call from a script has the script's functions and lines."""

import json

from mpi.libraries import each_library

from paths.places import SOURCES

SCRIPT = SOURCES / "script.py"
FRAMES = """WITH RECURSIVE up AS (
                SELECT *, 0 AS depth FROM stack_frames WHERE stack_id = ?
                UNION ALL
                SELECT f.*, depth + 1 FROM up JOIN stack_frames f ON f.stack_id = up.caller_id)
            SELECT function, line FROM up WHERE file = ? ORDER BY depth DESC"""


@each_library
def test_paths_are_those_of_pythons_own_tracebacks(trace, mpi):
    python, _ = mpi.mpi4py("traffic_mpi4py.py")
    output = trace("-s", "none", *mpi.launch(1, python, SCRIPT)).stdout
    truth = [json.loads(line) for line in output.splitlines()]
    report = trace.report()
    paths = report.rows(
        """SELECT stack_id, stack, function, file, line FROM events JOIN call_paths USING (event_id)
           WHERE name = 'MPI_Barrier' ORDER BY start"""
    )
    assert len(paths) == len(truth) == 5
    for (stack_id, stack, function, file, line), frames in zip(paths, truth):
        got = report.rows(FRAMES, stack_id, str(SCRIPT))
        assert [[name.removeprefix("Ocean."), number] for name, number in got] == frames
        assert ([function, line], file) == (frames[-1], str(SCRIPT)) and "PyEval" not in stack
