# SPDX-License-Identifier: Apache-2.0
"""usage: marker.py REGIONS wait

Does with the Python package what fixtures/marker.c does with the header.
"""

import os
import sys
import threading

import railtrace

COUNT = int(os.environ["MARKER_THREADS"])


def mark_regions() -> None:
    for _ in range(int(sys.argv[1]) // COUNT):
        with railtrace.region(os.environ["MARKER_NAME"]):
            pass


while True:
    threads = [threading.Thread(target=mark_regions) for _ in range(COUNT)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(flush=True)
    if not sys.stdin.readline():
        break
