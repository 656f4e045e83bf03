"""Stop freshgraph just before or after its n-th write to a file or a store, whatever code makes it.

`python -m tests.model.crashes N ARGUMENT...` runs the command line and sends itself SIGKILL at point N.
With N = 0 it runs to the end, and the last line of stderr is the number of points.
"""

import atexit
import gc
import os
import runpy
import signal
import sys
from contextlib import contextmanager

FILE_WRITES = {"link", "rename", "replace", "unlink", "remove", "rmdir", "mkdir", "fsync"}
STORE_READS = {"query", "quads_for_pattern", "named_graphs", "contains_named_graph", "dump"}


class Crash(BaseException):
    pass


def is_write(function):
    owner = getattr(function, "__self__", None)
    if type(owner).__name__ == "Store":
        return function.__name__ not in STORE_READS
    if type(owner).__name__ in ("BufferedWriter", "TextIOWrapper"):
        return function.__name__ == "write" and owner not in (sys.stdout, sys.stderr)
    return getattr(function, "__module__", None) == "posix" and function.__name__ in FILE_WRITES


class Points:
    """A profile function that counts the places to crash at, and calls `stop` at one of them."""

    def __init__(self, at=0, stop=None):
        self.at, self.stop, self.passed = at, stop, 0

    def __call__(self, frame, event, function):
        if event in ("c_call", "c_return") and is_write(function):
            self.passed += 1
            if self.passed == self.at:
                self.stop()


@contextmanager
def crashing(at):
    """Raise Crash at point `at` of the block, and swallow it. With 0, only count the points."""

    def stop():
        raise Crash

    points = Points(at, stop)
    sys.setprofile(points)
    try:
        yield points
    except Crash:
        pass
    finally:
        sys.setprofile(None)


def release():
    """Close the stores that a crashed run's frames still hold, as the end of its process would."""
    gc.collect()


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    points = Points(int(sys.argv.pop(1)), lambda: os.kill(os.getpid(), signal.SIGKILL))
    atexit.register(lambda: print(points.passed, file=sys.stderr))
    sys.setprofile(points)
    runpy.run_module("freshgraph", run_name="__main__")
