"""Uses several cores for work that holds the interpreter's lock, without importing anything again."""

import ctypes
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import psutil

from chordae.core.environment import owns_process
from chordae.core.errors import ClusterError, ending_of
from chordae.core.resources import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_PR_SET_PDEATHSIG = 1


def can_fork() -> bool:
    """A fork would share connections and other threads' locks, and macOS's libraries survive none."""
    alone = owns_process() and sys.platform == "linux" and threading.active_count() == 1
    return alone and not psutil.Process().net_connections("inet")


def map_in_forks(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """In order, and in this process where it cannot fork."""
    if usable_cores() < 2 or not can_fork():
        return list(map(function, items))
    results = dict(as_forks_finish(function, items))
    return [results[index] for index in range(len(items))]


def as_forks_finish(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[tuple[int, Result]]:
    """Each result after its item's position, from a fork for each core."""
    cores, taken = usable_cores(), multiprocessing.get_context("fork").Value("q", 0)

    def take() -> int:
        with taken.get_lock():
            taken.value += 1
            return taken.value - 1

    def share() -> Iterator[tuple[int, Result]]:
        if torch := sys.modules.get("torch"):  # whose threads, if it had any, are not in the fork
            torch.set_num_threads(1)
        while (index := take()) < len(items):
            yield index, function(items[index])

    return run_in_forks([share() for _ in range(min(cores, len(items)))], cores)


def run_in_forks(
    tasks: Sequence[Iterator[Result]], at_once: int = 1, meanwhile: Iterable[Callable[[], object]] = ()
) -> Iterator[Result]:
    """What these generators yield. An error in one interrupts the others, and is raised here.

    This process does as much of `meanwhile` as it has time for.
    """
    waiting, running, chores = deque(tasks), dict[Any, Any](), deque(meanwhile)
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                running.update([_start(waiting.popleft())])
            if chores:
                chores.popleft()()
            for connection in wait(list(running), timeout=0 if chores else None):
                yield from _news_from(connection, running)
    finally:
        _interrupt(running)


def end_with_the_parent(parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGKILL)


def _start(task: Iterator[object]) -> tuple[Connection, Any]:
    ours, theirs = multiprocessing.Pipe(duplex=False)
    with theirs:
        fork = multiprocessing.get_context("fork").Process(target=_answer, args=(task, theirs, os.getpid()))
        fork.start()
    return ours, fork


def _answer(task: Iterator[object], connection: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, _interrupt_once)
    end_with_the_parent(parent)
    try:
        # A fork runs no finalisers at its exit, so it would leave whatever it keeps until then.
        with tempfile.TemporaryDirectory() as tempfile.tempdir:
            for result in task:
                connection.send((result, None))
    except KeyboardInterrupt as interrupt:
        connection.send((None, interrupt))
    except Exception as error:
        error.add_note("".join(traceback.format_exception(error)))  # which pickling would lose
        connection.send((None, error))


def _interrupt_once(*_: object) -> None:
    """A terminal's Ctrl-C comes again from the parent, and must not cut the tidying short."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _news_from(connection: Any, running: dict[Any, Any]) -> Iterator[Any]:
    """A result, or nothing from a fork that has finished."""
    try:
        result, error = connection.recv()
    except (EOFError, OSError):  # the second if it died while sending
        connection.close()
        (fork := running.pop(connection)).join()
        if fork.exitcode:
            raise ClusterError(f"one of chordae's processes {ending_of(fork.exitcode)}.") from None
        return
    if error:
        running.pop(connection).join()
        raise error
    yield result


def _interrupt(running: dict[Any, Any]) -> None:
    """Each keeps what is finished. A second interrupt kills them."""
    for number in (signal.SIGINT, signal.SIGKILL):
        with suppress(KeyboardInterrupt):
            for fork in running.values():
                if fork.is_alive():
                    os.kill(fork.pid, number)
            for connection, fork in running.items():
                while os.read(connection.fileno(), 2**16):  # or it could wait for ever to send
                    pass
                fork.join()
