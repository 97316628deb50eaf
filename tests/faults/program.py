# SPDX-License-Identifier: Apache-2.0
"""usage: program.py SCRIPT

An exec: meter. Before each row it does what the file SCRIPT says: `print WATTS`, `hang` or `die`.
It holds a lock on SCRIPT.lock while it lives.
"""

import fcntl
import os
import sys
import time

SIGKILL = 9

fcntl.flock(os.open(f"{sys.argv[1]}.lock", os.O_CREAT), fcntl.LOCK_SH)
print("time (s),power (W)", flush=True)
while True:
    with open(sys.argv[1]) as script:
        order, _, watts = script.read().partition(" ")
    if order == "die":
        os.kill(os.getpid(), SIGKILL)
    if order == "print":
        print(f"{time.time():.6f},{watts}", flush=True)
    time.sleep(0.025)
