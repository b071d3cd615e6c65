"""Functions that end in each way that a child process of the Python interface can."""

import os
import signal
import time
from pathlib import Path

from chordae.api.arguments import PathLike
from chordae.api.decorators import in_own_process
from chordae.core.console import complain, progress, say
from chordae.core.files import atomic_file


@in_own_process
def environment():
    return dict(os.environ)


@in_own_process
def talk(text: str):
    with progress("Talking", 1):
        say(text)
    complain("a warning")
    return "done"


@in_own_process
def crash():
    return 1 / 0


@in_own_process
def die():
    os.kill(os.getpid(), signal.SIGKILL)


@in_own_process
def wait(folder: PathLike):
    try:
        with atomic_file(Path(folder, "pid")) as draft:
            draft.write_text(str(os.getpid()))
        time.sleep(120)
    finally:
        Path(folder, "cleaned").touch()
