"""Uses several cores for work that holds the interpreter's lock, without importing anything again."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from chordae.core.environment import owns_process
from chordae.core.errors import ClusterError, ending_of
from chordae.core.resources import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def can_fork() -> bool:
    """A fork would inherit any lock that another thread holds, and macOS's libraries survive none."""
    return owns_process() and sys.platform == "linux" and threading.active_count() == 1


def map_in_forks(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """In order, with a share of the items for each core."""

    def apply(share: Sequence[Item]) -> list[Result]:
        return list(map(function, share))

    count = min(usable_cores(), len(items))
    if count < 2 or not can_fork():
        return apply(items)
    shares = call_in_forks([partial(apply, items[first::count]) for first in range(count)], count)
    return [shares[index % count][index // count] for index in range(len(items))]


def call_in_forks(calls: Sequence[Callable[[], Result]], at_once: int) -> list[Result]:
    """Their results, in order. An error in one interrupts the others, as Ctrl-C would, and is raised here."""
    waiting, running, results = deque(enumerate(calls)), dict[Any, tuple[int, Any]](), {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                (index, call), (ours, theirs) = waiting.popleft(), multiprocessing.Pipe(duplex=False)
                with theirs:
                    fork = multiprocessing.get_context("fork").Process(target=_answer, args=(call, theirs))
                    fork.start()
                running[ours] = index, fork
                os.setpgid(fork.pid or 0, 0)  # so that it gets each Ctrl-C once, from here
            for connection in wait(list(running)):
                index, fork = running.pop(connection)
                results[index] = _result_of(fork, connection)
    finally:
        _interrupt(running)
    return [results[index] for index in range(len(calls))]


def _answer(call: Callable[[], object], connection: Connection) -> None:
    os.setpgid(0, 0)  # as its parent does, since either may come first
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    with suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            connection.send((call(), None))
        except Exception as error:
            error.add_note("".join(traceback.format_exception(error)))  # which pickling would lose
            connection.send((None, error))


def _end_with_the_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os.killpg(0, signal.SIGKILL)


def _result_of(fork: Any, connection: Any) -> Any:
    try:
        result, error = connection.recv()
    except EOFError:
        fork.join()
        raise ClusterError(f"one of chordae's processes {ending_of(fork.exitcode)}.") from None
    finally:
        connection.close()
    fork.join()
    if error:
        raise error
    return result


def _interrupt(running: dict[Any, tuple[int, Any]]) -> None:
    """Each keeps what is finished. A second interrupt kills them."""
    for number in (signal.SIGINT, signal.SIGKILL):
        with suppress(KeyboardInterrupt):
            for connection, (_, fork) in running.items():
                connection.close()
                if fork.is_alive():
                    with suppress(ProcessLookupError):
                        os.killpg(fork.pid, number)
            for _, fork in running.values():
                fork.join()
