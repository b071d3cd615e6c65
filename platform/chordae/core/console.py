"""What the user sees, kept apart from what libraries print."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from chordae.core.environment import RELAYED, in_job, owns_process

_SECONDS_BETWEEN_BARS, _SECONDS_BETWEEN_LINES = 0.1, 60
# The user's own streams, for as long as `noise_to` has taken over the process's.
_terminal: dict[str, TextIO] = {}


def user_streams() -> dict[str, TextIO]:
    return {"stdout": sys.stdout, "stderr": sys.stderr} | _terminal


def say(text: str = "") -> None:
    print(text, file=user_streams()["stdout"], flush=True)


def complain(text: str) -> None:
    print(text, file=user_streams()["stderr"], flush=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[..., None]]:
    """A bar on a terminal, or a line now and then in a job or a notebook. Yields `advance(steps=1)`."""
    if total <= 1:  # it would show nothing, and Rich is slow to start
        yield lambda steps=1: None
        return
    try:
        from rich import progress as bars
        from rich.console import Console
    except ModuleNotFoundError:  # an exported model does without
        yield lambda steps=1: None
        return

    relayed = RELAYED in os.environ  # Jupyter sets FORCE_COLOR, which passes a pipe off as a terminal
    console = Console(file=user_streams()["stderr"], force_terminal=False if relayed else None)
    with bars.Progress(
        bars.TextColumn("  {task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        auto_refresh=False,  # which takes a thread, beside which nothing may fork
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_terminal,
    ) as bar:
        task, told = bar.add_task(description, total=total), time.monotonic()
        drawn = 0.0

        def advance(steps: int = 1) -> None:
            nonlocal told, drawn
            bar.advance(task, steps)
            if time.monotonic() - drawn > _SECONDS_BETWEEN_BARS:
                drawn = time.monotonic()
                bar.refresh()
            if (in_job() or relayed) and time.monotonic() - told > _SECONDS_BETWEEN_LINES:
                told = time.monotonic()
                say(f"  {description}: {bar.tasks[0].completed:.0f} of {total}")

        yield advance


@contextmanager
def noise_to(log: Path) -> Iterator[None]:
    """Send all that libraries and child processes print to `log`, while `say` still reaches the user."""
    if not owns_process():  # the streams are the host program's, and so is the choice of what they show
        yield
        return
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("w") as sink,
        _diverted(1, sys.stdout, sink.fileno()) as out,
        _diverted(2, sys.stderr, sink.fileno()) as err,
    ):
        if _terminal:  # inside another diversion, which has the user's streams
            yield
            return
        _terminal.update(stdout=out, stderr=err)
        try:
            yield
        finally:
            _terminal.clear()


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """For a command whose standard output must hold its JSON alone."""
    with _diverted(1, sys.stdout, 2):
        yield


@contextmanager
def _diverted(descriptor: int, stream: TextIO, sink: int) -> Iterator[TextIO]:
    stream.flush()
    with os.fdopen(os.dup(descriptor), "w", errors="backslashreplace") as original:
        os.dup2(sink, descriptor)
        try:
            yield original
        finally:
            stream.flush()
            os.dup2(original.fileno(), descriptor)
