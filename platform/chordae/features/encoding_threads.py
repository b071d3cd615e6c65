"""Encodes recordings on this machine's cores, in threads, which start at once where Ray's workers do not."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from chordae.encoders.encoder import Encoder
from chordae.encoders.layers import sharing_weights
from chordae.features.encoding import repeatable

Result = TypeVar("Result")


def map_in_threads(
    function_of: Callable[[Encoder], Callable[[str, Path], Result]],
    encoder: Encoder,
    left: dict[str, Path],
    count: int,
    seconds_to_start: float,
) -> Iterator[tuple[str, Result]]:
    """Takes recordings out of `left`, until processes would save the seconds that they need to start."""
    own, clock = threading.local(), _Clock(count)

    def run(source: str, path: Path) -> tuple[str, Result]:
        # A network may keep state during a call, as one that is cut short by a hook does.
        if not hasattr(own, "function"):
            own.function = function_of(replace(encoder, model=sharing_weights(encoder.model)))
        return source, own.function(source, path)

    running: set[Future[tuple[str, Result]]] = set()
    # Some of these settings are the whole process's, so no thread may put them back while another runs.
    with repeatable(), ThreadPoolExecutor(count) as threads:
        while left and clock.seconds_lost(len(left)) < seconds_to_start:
            source = next(iter(left))
            running.add(threads.submit(run, source, left.pop(source)))
            if len(running) > count:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                clock.count(len(done))
                yield from (each.result() for each in done)
        yield from (each.result() for each in running)


class _Clock:
    """Measures how long threads wait, which is mostly for the interpreter's lock."""

    def __init__(self, threads: int) -> None:
        self._threads, self._done, self._idle_at_start = threads, 0, 0.0

    def count(self, done: int) -> None:
        self._done += done
        if self._done <= 2 * self._threads:  # the first say little, since they include compiling
            self._idle_at_start = self._idle()

    def seconds_lost(self, left: int) -> float:
        """That so many more recordings would take longer than if no thread waited."""
        measured = self._done - 2 * self._threads
        return (
            max(0, self._idle() - self._idle_at_start) * left / measured
            if measured >= 4 * self._threads
            else 0
        )

    def _idle(self) -> float:
        return time.monotonic() - time.process_time() / self._threads
