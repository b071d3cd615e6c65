"""Work on files side by side, in threads."""

import os
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(
    function: Callable[[Item], Result], items: Collection[Item], most: int | None = None
) -> Iterator[Result]:
    """In order. By default with a thread for each core, since more would only queue for the interpreter."""
    if (threads := min(most or os.cpu_count() or 1, len(items))) <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items)
