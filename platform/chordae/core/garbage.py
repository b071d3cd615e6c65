"""Makes Python's garbage collector run less often, in chordae's own processes."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from chordae.core.environment import owns_process


def collect_seldom() -> None:
    """Imports make millions of lasting objects, which would be scanned over and over, and again at exit."""
    gc.set_threshold(20_000)
    atexit.register(_skip_last_collection)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For a block whose objects last until exit, as a loaded model's do. The collector never scans them."""
    if not owns_process():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _skip_last_collection() -> None:
    gc.freeze()
    if "triton" in sys.modules:  # which would list its frozen objects on the terminal, as leaks
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
