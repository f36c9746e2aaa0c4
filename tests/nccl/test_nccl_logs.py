"""Logs recorded on a real GPU must give the answers that a run on one gives."""

from pathlib import Path

import pytest
from nccl import known

LOGS = Path(__file__).parent / "logs"


@pytest.mark.parametrize("name", sorted(path.name for path in LOGS.glob("*/")))
def test_recorded_log(trace, name):
    known.check(trace, LOGS / name, name)
