"""Builds and runs the fuzzers: programs that take SEED ROUNDS, and abort at a fault.

TRACE_FUZZ_SEED starts them elsewhere, and TRACE_FUZZ_FACTOR runs them so many times longer.
"""

import os

from harness import ROOT, run

SANITIZERS = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def build_fuzzer(workloads, source, patterns, *flags):
    """Compiles the product's files that match the patterns into it."""
    files = [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]
    return workloads.build(source, *SANITIZERS, *files, *flags)


def fuzz(command, folder, rounds):
    """Returns the fuzzer's counts, which show how deep its inputs got."""
    factor = int(os.environ.get("TRACE_FUZZ_FACTOR", 1))
    seed = os.environ.get("TRACE_FUZZ_SEED", 1)
    output = run([*command, seed, rounds * factor], folder, timeout=120 * factor).stdout
    print(output)
    return {name: int(count) for name, count in map(str.split, output.splitlines())}
