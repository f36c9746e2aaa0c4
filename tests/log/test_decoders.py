"""The ring and the log under the sanitizers."""

from fuzzing import build_fuzzer, fuzz
from harness import ROOT, run

DECODERS = ["common/fact.c", "report/log/*.c", "tracer/recorder/stream.c", "report/convert/*.c"]
CORE = ["capture_range", "catch", "collector", "process", "texts", "thread", "writer"]


def test_the_ring_has_no_race(without_asan, workloads, product_flags, tmp_path):
    writer = [ROOT / f"collectors/core/{name}.c" for name in CORE]
    drain = [ROOT / "tracer/recorder/stream.c", ROOT / "report/log/packer.c"]
    shared = [ROOT / "common/ring.c", "-Wl,--wrap=mmap,--wrap=munmap"]
    flags = ["-fsanitize=thread", "-Wno-tsan", *writer, *drain, *shared, *product_flags]

    done = run(["setarch", "-R", workloads.build("log/ring_race.c", *flags)], tmp_path)

    assert done.stdout == "600000\n"


def test_no_damage_makes_a_decoder_misbehave(
    workloads, product_flags, trace, subject, ranks_program
):
    script = '"$0" numbered 30 threads 1 push open; "$1" calls 40'
    trace("--no-merge", "sh", "-c", script, subject, ranks_program)
    fuzzer = build_fuzzer(workloads, "log/fuzz_log.c", DECODERS, *product_flags)
    limits = "ASAN_OPTIONS=detect_leaks=0:hard_rss_limit_mb=1024"

    counts = fuzz(["env", limits, fuzzer, "report1.ranks/local.log"], trace.folder, 200)

    assert counts["reports"] > 50 and counts["refusals"] > 5
