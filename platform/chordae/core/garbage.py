"""Makes Python's garbage collector run less often, in chordae's own processes."""

import atexit
import gc
import sys


def collect_seldom() -> None:
    """Imports make millions of lasting objects, which would be scanned over and over, and again at exit."""
    gc.set_threshold(20_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which would list its objects on the terminal, as leaks
        gc.freeze()
