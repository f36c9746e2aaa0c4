"""Logs recorded on a real GPU must give the reports that a run on one gives."""

from pathlib import Path

import pytest
from cuda import known

LOGS = Path(__file__).parent / "logs"


@pytest.mark.parametrize("name", sorted(path.name for path in LOGS.iterdir() if path.is_dir()))
def test_recorded_log(trace, name):
    trace("merge", *(LOGS / name).glob("*.log"), "-o", name)
    getattr(known, f"check_{name}")(trace.report(name))
