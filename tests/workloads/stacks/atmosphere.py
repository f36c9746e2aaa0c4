"""Half of a job that hangs, with ocean.f90. Arguments: the rank that never comes, and why."""

import sys
import threading

from mpi4py import MPI


def sleeps():
    threading.Event().wait()  # stuck asleep


def spins():
    any(iter(int, 1))  # stuck spinning


def main():
    if MPI.COMM_WORLD.rank == int(sys.argv[1]):
        globals()[sys.argv[2]]()
    MPI.COMM_WORLD.Barrier()  # the others wait here


main()
