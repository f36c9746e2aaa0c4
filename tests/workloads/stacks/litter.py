"""Makes cycles of garbage, and prints the CPU time of their collection and of the whole, in ns."""

import gc
import time

collecting = 0


def count(phase, _):
    global collecting
    collecting += time.thread_time_ns() * (1 if phase == "stop" else -1)


def litter():
    kept = []
    while time.thread_time() < 0.6:
        kept = [[] for _ in range(100000)]
        for cycle in kept:
            cycle.append(cycle)


gc.callbacks.append(count)
litter()
gc.disable()
print(collecting, time.thread_time_ns())
