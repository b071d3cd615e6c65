"""Python's garbage collector, set for processes that import large libraries."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports make millions of lasting objects, which would be scanned over and over, and again at exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
