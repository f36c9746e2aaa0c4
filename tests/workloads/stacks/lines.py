"""Goes from line to line within microseconds. Each line calls its own function of spinners.c.

The arguments are that library, and the seconds of CPU time to use.
"""

import ctypes
import sys
import threading
import time

spinners = ctypes.CDLL(sys.argv[1])
TURNS = 20000


def inner():
    spinners.spin_c(TURNS)


def outer():
    inner()  # the call of inner
    spinners.spin_d(TURNS)


def générateur_λ():
    spinners.spin_e(TURNS)
    yield 1


class Model:
    def __init__(self):
        spinners.spin_f(TURNS)


def loop():
    end = time.process_time() + float(sys.argv[2])
    while time.process_time() < end:
        for _ in range(20):
            spinners.spin_a(TURNS)
            spinners.spin_b(TURNS)
            outer()  # the call of outer
            sum(générateur_λ())
            Model()


def nap():
    time.sleep(0.3)  # the nap


def main():
    thread = threading.Thread(target=nap)
    thread.start()
    loop()  # the call of loop
    thread.join()


main()
