"""Spreads the statistics of a large cohort over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from chordae.core.resources import usable_cores

Item = TypeVar("Item")
Found = TypeVar("Found")

MANY_PATIENTS = 5000  # with fewer, sharing the work out costs more than it saves
MOST_THREADS = 4  # more would wait for the interpreter's lock, each holding its own item


def map_in_threads(function: Callable[[Item], Found], items: Iterable[Item]) -> Iterator[Found]:
    """In order. Unlike an executor's own `map`, it takes each item only shortly before its turn."""
    threads = min(usable_cores(), MOST_THREADS)
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Found]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from map(Future.result, pending)
