"""The errors that a user is meant to see."""

import os
import signal
from collections.abc import Iterable

BAD_INPUT_STATUS = 2


class InputError(Exception):
    """Bad input. The message names the file, the row or key, and the cause."""


class ClusterError(Exception):
    """A machine or a service failed. What was finished is kept, and the same command resumes."""


class StageError(Exception):
    """A stage failed, and not for bad input. The message says which, why, and where its log is."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status  # for the command's exit


class BusyError(InputError):
    """Someone else is at work on this. The same command may succeed later."""


class NoWorkspaceError(InputError):
    """The current folder is in none, which some commands can do without."""


def error_for(status: int, message: str) -> Exception:
    """The error that a command's exit status stands for."""
    kinds = {BAD_INPUT_STATUS: InputError, os.EX_TEMPFAIL: BusyError}
    return kinds[status](message) if status in kinds else StageError(message, status)


def ending_of(status: int) -> str:
    """What became of a process."""
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"


def require_format(found: object, known: int, what: object) -> None:
    if found != known:
        advice = ": upgrade" if isinstance(found, int) and found > known else ""
        raise InputError(f"{what} has format {found}, and this release reads {known}{advice}.")


def first_few(items: Iterable[object], shown: int = 5) -> str:
    """'a, b, c and 4 more': keeps a message short however much is wrong."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - shown} more" if len(texts) > shown else ""
    return ", ".join(texts[:shown]) + rest
