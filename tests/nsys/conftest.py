import shutil

import pytest
from harness import ROOT


@pytest.fixture(scope="session")
def nsys():
    """The real nsys, from the PATH or from where docs/testing.md puts it."""
    installed = ROOT.glob("build-deps/peers/nsight-compute-*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or next(installed, None) or pytest.skip("nsys is not installed")
