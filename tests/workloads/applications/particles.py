"""An mpi4py job with one slow line. The arguments give each rank's share of the particles.

Each rank writes its ns outside MPI to the file outside-RANK.
"""

import math
import sys
import time
from pathlib import Path

from mpi4py import MPI

STEPS = 40


def move(places):
    return [place + 0.01 for place in places]


def energy(places):
    total = 0.0
    for one in places:
        for other in range(100):
            total += math.exp(-abs(one - other)) * math.cos(one * other)  # the slow line
    return total


def main():
    world = MPI.COMM_WORLD
    places = [0.1 * index for index in range(int(float(sys.argv[1 + world.rank]) * 500))]
    outside = 0
    for _ in range(STEPS):
        began = time.monotonic_ns()
        places = move(places)
        own = energy(places)
        outside += time.monotonic_ns() - began
        world.allreduce(own)
    Path(f"outside-{world.rank}").write_text(f"{outside}\n")


main()
