"""The readers of address files and probe packets, under the sanitizers."""

from clock.simulation import replacements
from fuzzing import build_fuzzer, fuzz
from harness import ROOT

SOURCES = ["tracer/probes/address_file.c", "tracer/probes/exchange.c"]


def test_any_packet_is_safe_and_none_counts_without_the_secret(workloads, product_flags, tmp_path):
    flags = [*product_flags, *replacements(ROOT / "tests/workloads/clock/fuzz_packets.c")]
    fuzzer = build_fuzzer(workloads, "clock/fuzz_packets.c", SOURCES, *flags)
    counts = fuzz([fuzzer], tmp_path, 4000)
    assert min(counts["answers"], counts["measurements"], counts["bad-address-files"]) > 500
