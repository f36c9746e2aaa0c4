"""The module file, and what the packages' descriptions must have in common with the build."""

import re
from pathlib import Path

import pytest
from harness import ROOT, run

MODULE_SYSTEMS = ["/usr/share/modules/init/bash", "/usr/share/lmod/lmod/init/bash"]


@pytest.fixture(params=MODULE_SYSTEMS, ids=["modules", "lmod"])
def shell(request, tmp_path):
    if not Path(request.param).exists():
        pytest.skip(f"there is no {request.param}")
    clean = ["env", "-i", "PATH=/usr/bin:/bin", f"HOME={tmp_path}"]
    return lambda script: run([*clean, "bash", "-c", f". {request.param}; {script}"], tmp_path)


def site_module(prefix, tmp_path):
    """The installed module file, and its place among a site's own."""
    [installed] = (prefix / "share/modulefiles/trace").iterdir()
    (tmp_path / "site/trace").mkdir(parents=True)
    return installed, tmp_path / "site/trace" / installed.name


def test_a_linked_module_finds_its_prefix_and_unloads(shell, prefix, tmp_path):
    installed, link = site_module(prefix, tmp_path)
    link.symlink_to(installed)

    done = shell("module use site; module load trace; type -P trace; module rm trace; echo $PATH")

    assert done.stdout.split() == [str(prefix / "bin/trace"), "/usr/bin:/bin"]


def test_a_copied_module_says_what_to_do(shell, prefix, tmp_path):
    installed, copy = site_module(prefix, tmp_path)
    copy.write_text(installed.read_text())

    done = shell("module use site; module load trace; echo $PATH")

    assert "set the prefix in" in done.stderr
    assert done.stdout.split() == ["/usr/bin:/bin"]


def test_the_debian_package_has_the_version_of_the_program(trace):
    version = re.match(r"trace \((.*?)\)", (ROOT / "debian/changelog").read_text())[1]

    assert trace("--version").stdout.split() == ["trace", version]
