"""Searches with builders' regular expressions, in a child process that ends itself if one runs away.

The sandbox's engine is not used because it differs from Python's: its `$` misses a final newline.
"""

import atexit
import json
import subprocess
import sys
import threading

from blueprint.runtime import limits

_CHILD = """
import json, re, signal, sys
for line in sys.stdin:
    pattern, text, seconds = json.loads(line)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    found = re.search(pattern, text)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(json.dumps(found and found.group()), flush=True)
"""


class PatternTooSlow(Exception):
    pass


class _Searcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        atexit.register(self._stop)

    def search(self, pattern: str, text: str) -> str | None:
        """The text that `re.search` finds, or None."""
        # A YAML block's last newline is formatting. Kept, it would make a forbidden pattern match nothing.
        pattern = pattern.rstrip("\n") or pattern
        with self._lock:
            if self._child is None or self._child.poll() is not None:
                self._child = subprocess.Popen(
                    [sys.executable, "-I", "-S", "-W", "ignore", "-c", _CHILD],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                    start_new_session=True,
                )
            assert self._child.stdout
            print(json.dumps([pattern, text, limits.PATTERN_SECONDS]), file=self._child.stdin, flush=True)
            answer = self._child.stdout.readline()
            if not answer:
                self._stop()
                raise PatternTooSlow(f"the pattern took more than {limits.PATTERN_SECONDS:g} seconds; simplify it")
            found: str | None = json.loads(answer)
            return found

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
            self._child = None


search = _Searcher().search
