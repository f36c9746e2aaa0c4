"""Calls MPI through a method, a generator and a callback from C, and prints its true stacks."""

import json
import traceback

from mpi4py import MPI


def here():
    print(json.dumps([[frame.name, frame.lineno] for frame in traceback.extract_stack()[:-1]]))


def meet(value=0):
    return here() or MPI.COMM_WORLD.Barrier() or value


def steps():
    for step in range(2):
        yield meet(step)


class Ocean:
    def advance(self):
        meet()
        meet()
        list(steps())
        sorted([1], key=meet)


Ocean().advance()
