"""A folder with programs to launch, on this host or on the cluster."""

import pytest
from launcher.launch_site import Site


@pytest.fixture
def site(trace, workloads):
    return Site(trace, workloads.build("launcher/show.c"))


@pytest.fixture
def slurm(trace, workloads, cluster):
    return Site(trace, workloads.build("launcher/show.c"), cluster)
