"""Imports what later stages need, while this process only waits for Ray's workers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread

_wanted: list[str] = []


@contextmanager
def importing_later(modules: Iterable[str]) -> Iterator[None]:
    """In the first `importing_meanwhile` within, if there is one."""
    _wanted.extend(modules)
    try:
        yield
    finally:
        _wanted.clear()


@contextmanager
def importing_meanwhile() -> Iterator[None]:
    """Around a block that only waits, since two threads that import at once can see half-made modules."""
    (importer := Thread(target=_import_wanted, daemon=True)).start()
    try:
        yield
    finally:
        _wanted.clear()
        importer.join()


def _import_wanted() -> None:
    with suppress(Exception):  # the stage that needs the module imports it again, and reports any fault
        while _wanted:
            import_module(_wanted.pop(0))
