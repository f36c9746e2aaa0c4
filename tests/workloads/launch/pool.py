"""A fork pool, whose workers leave by _exit. Prints how many marks each worker made."""

import collections
import ctypes
import json
import multiprocessing
import os
import sys

library = ctypes.CDLL(sys.argv[1])


def work(_):
    library.mark()
    return os.getpid()


library.mark()
with multiprocessing.get_context("fork").Pool(4) as pool:
    pids = pool.map(work, range(400), chunksize=1)
    pool.close()
    pool.join()
print(json.dumps(collections.Counter([os.getpid(), *pids])))
