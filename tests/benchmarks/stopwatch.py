"""Runs a command, and prints its seconds, CPU seconds, peak megabytes and exit status.

It is a small process of its own because on Linux a child's peak memory is never reported as less than its parent's.
"""

import os
import sys
import time

if __name__ == "__main__":
    silence = (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[silence]), 0)
    seconds = time.perf_counter() - started
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print([seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, os.waitstatus_to_exitcode(status)])
