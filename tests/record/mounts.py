"""Small file systems for a test, in a mount namespace of its own."""

import os

import pytest
from harness import run


def on_small_disk(trace, folder, size, script, *words, **options):
    """Runs a script with a tmpfs on the folder. Its $0 is `trace`."""
    if os.geteuid() != 0:
        pytest.skip("mounting needs root")
    mounted = f"mkdir -p {folder} && mount -t tmpfs -o size={size} none {folder} && {script}"
    command = ["unshare", "--mount", "sh", "-c", mounted, trace.path, *words]
    return run(command, trace.folder, **options)
