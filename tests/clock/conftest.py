"""The product's own objects, for the simulations to link."""

import pytest
from clock.simulation import load
from harness import ROOT


@pytest.fixture(scope="session")
def product_flags(build_folder):
    archives = [build_folder / "tracer/libtracer.a", build_folder / "common/libcommon.a"]
    return ["-I", ROOT, "-I", build_folder, *archives, "-lsqlite3", "-lm"]


@pytest.fixture(scope="session")
def library(workloads, product_flags):
    return load(workloads.build("clock/fitting.c", "-shared", "-fPIC", *product_flags))
