"""The ring and the log under sanitizers. FUZZ_SCALE=100 makes the fuzzing that much longer."""

import os

from harness import run, sanitized_program

DECODERS = ["common/fact.c", "tracer/log/*.c", "tracer/record/stream.c", "tracer/convert/*.c"]
BOTH_ENDS = ["collectors/core/[cprtw][!h]*.c", "collectors/core/thread.c", "tracer/*/stream.c"]


def test_the_ring_has_no_race(build_folder, tmp_path):
    checked = [*BOTH_ENDS, "tracer/log/packer.c"]
    program = sanitized_program(build_folder, "log/ring_race.c", checked, "thread")

    assert run(["setarch", "-R", program], tmp_path, timeout=600).stdout == "600000\n"


def test_no_damage_makes_a_decoder_misbehave(build_folder, trace, subject, ranks_program):
    script = '"$0" numbered 30 threads 1 push open; "$1" calls 40'
    trace("--no-merge", "sh", "-c", script, subject, ranks_program)
    program = sanitized_program(build_folder, "log/fuzz_log.c", DECODERS, "address,undefined")
    rounds = 200 * int(os.environ.get("FUZZ_SCALE", 1))
    env = {"ASAN_OPTIONS": "detect_leaks=0:hard_rss_limit_mb=1024"}

    done = run(
        [program, "report1.ranks/local.log", 0, rounds], trace.folder, env=env, timeout=rounds
    )

    assert rounds / 4 < int(done.stdout) < rounds
