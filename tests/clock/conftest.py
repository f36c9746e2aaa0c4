"""Merge's fit, as a library for the simulations."""

import pytest
from clock.simulation import load


@pytest.fixture(scope="session")
def library(without_asan, workloads, product_flags):
    return load(workloads.build("clock/fitting.c", "-shared", "-fPIC", *product_flags))
