# SPDX-License-Identifier: Apache-2.0
"""A simple Python recorder, for comparison.

usage: python_loop.py HZ OUTPUT FILE...

Each tick appends 64-bit integers to OUTPUT: the time, then each file's value. SIGINT ends it.
"""

import os
import signal
import sys
import time
from array import array


def poll(period_ns: int, output: str, fds: list[int]) -> None:
    with open(output, "wb") as out:
        while True:
            time.sleep((period_ns - time.clock_gettime_ns(time.CLOCK_BOOTTIME) % period_ns) / 1e9)
            row = [time.clock_gettime_ns(time.CLOCK_BOOTTIME)]
            row += [int(os.pread(fd, 32, 0)) for fd in fds]
            out.write(array("q", row))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        rate, output, *paths = sys.argv[1:]
        poll(round(1e9 / float(rate)), output, [os.open(path, os.O_RDONLY) for path in paths])
    except KeyboardInterrupt:
        pass
