"""Two locks a model: a long one for training and judging, and a short one for moving the champion.

They are apart so that a rollback never waits for a retrain.
"""

import hashlib
import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from chordae.errors import BusyError
from chordae.life_cycle.journal import Journal
from chordae.life_cycle.lease import leased
from chordae.tracking import server

Held = AbstractContextManager[Callable[[], None]]  # yields a function that raises if the lock was lost


def judging(journal: Journal) -> Held:
    return _locked(journal, "retrain", patience=0)


def moving(journal: Journal) -> Held:
    return _locked(journal, "move", patience=120)


@contextmanager
def _locked(journal: Journal, purpose: str, patience: float) -> Iterator[Callable[[], None]]:
    """The kernel frees a file's lock as its holder dies. A server's other clients need a lease as well."""
    path = journal.workspace.state / "locks" / f"{purpose}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path).acquire(timeout=patience)
    except Timeout:
        raise BusyError(f"another {purpose} is under way in this workspace.") from None
    with lock:
        if server.STATED_URI:
            with leased(journal, purpose, _place(path.parent), patience) as require_held:
                yield require_held
        else:
            yield lambda: None


def _place(folder: Path) -> str:
    """The same only for processes that share these files: not for a copy, nor for a like-named container."""
    with FileLock(folder / "place.lock"):
        if not (mark := folder / "place").exists():
            mark.write_text(uuid.uuid4().hex)
        return hashlib.sha256(
            f"{socket.gethostname()} {folder.resolve()} {mark.read_text()}".encode()
        ).hexdigest()
