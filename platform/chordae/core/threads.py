"""Work side by side, in threads. Results come in order."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_SLOW, _SLOW_IN_A_ROW = 0.002, 2  # seconds, and items


def map_in_threads(
    function: Callable[[Item], Result], items: Collection[Item], most: int | None = None
) -> Iterator[Result]:
    """By default with a thread for each core."""
    if (threads := min(most or os.cpu_count() or 1, len(items))) <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items)


def map_in_threads_once_slow(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Threads help with videos or a distant disk. With small local files, they fight for the interpreter."""
    waiting, slow = iter(items), 0
    for item in waiting:
        started = time.perf_counter()
        result = function(item)
        slow = slow + 1 if time.perf_counter() - started > _SLOW else 0
        yield result
        if slow == _SLOW_IN_A_ROW:
            with ThreadPoolExecutor() as pool:
                yield from pool.map(function, waiting)
