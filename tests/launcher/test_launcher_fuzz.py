"""The parsers of multi-prog files, launcher lines and scripts, under the sanitizers."""

import pytest
from fuzzing import build_fuzzer, fuzz

SOURCES = ["tracer/launchers/*.c", "base/rank_list.c", "common/choice.c"]
SOURCES += ["common/launcher_names.c", "common/script.c"]


@pytest.mark.parametrize("kind", ["multi-prog", "lines", "scripts"])
def test_any_input_is_wrapped_faithfully_or_refused(workloads, product_flags, tmp_path, kind):
    fuzzer = build_fuzzer(workloads, "launcher/fuzz_launchers.c", SOURCES, *product_flags)
    for name in "srun", "orterun", "prterun", "mpiexec.hydra", "prog", "job.sh":
        (tmp_path / name).write_text("#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "conf").write_text("0-1 ./prog\n")
    counts = fuzz([fuzzer, kind], tmp_path, 2000)
    assert counts["accepted"] > 200
    assert counts["refused"] > 200 or kind == "scripts"
