"""Two locks a model: a long one for a retrain or a gate, and a short one for changing the champion.

They are apart so that a rollback never waits for a retrain.
"""

import hashlib
import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from chordae.core.errors import BusyError
from chordae.core.workspace import Workspace
from chordae.tracking import server

if TYPE_CHECKING:  # MLflow takes seconds to import, which a run with nothing to do must not spend
    from chordae.tracking.decisions.journal import Journal

Held = AbstractContextManager[Callable[[], None]]  # yields a function that raises if the lock was lost
_TIMEOUTS = {"retrain": 0, "move": 120}  # seconds


def retrain_lock(journal: "Journal") -> Held:
    return _locked(journal, "retrain")


def champion_lock(journal: "Journal") -> Held:
    return _locked(journal, "move")


def run_lock(workspace: Workspace) -> AbstractContextManager[object]:
    """Without a lease: a run spends no look, so it need wait for no other clone, nor for the server."""
    return _file_lock(workspace, "retrain")


@contextmanager
def _locked(journal: "Journal", purpose: str) -> Iterator[Callable[[], None]]:
    """The kernel frees a file's lock as its holder dies. A server's other clients need a lease as well."""
    with (
        _file_lock(journal.workspace, purpose),
        _lease(journal, purpose) if server.server_uri() else nullcontext(lambda: None) as require_held,
    ):
        yield require_held


def _file_lock(workspace: Workspace, purpose: str) -> AbstractContextManager[object]:
    try:
        return FileLock(workspace.lock(purpose)).acquire(timeout=_TIMEOUTS[purpose])
    except Timeout:
        what = "retrain or run" if purpose == "retrain" else purpose
        raise BusyError(f"another {what} is under way in this workspace.") from None


def _lease(journal: "Journal", purpose: str) -> Held:
    from chordae.tracking.decisions.lease import leased

    return leased(journal, purpose, _place(journal.workspace.lock(purpose).parent), _TIMEOUTS[purpose])


def _place(folder: Path) -> str:
    """The same only for processes that share these files: not for a copy, nor for a like-named container."""
    with FileLock(folder / "place.lock"):
        if not (mark := folder / "place").exists():
            mark.write_text(uuid.uuid4().hex)
        return hashlib.sha256(
            f"{socket.gethostname()} {folder.resolve()} {mark.read_bytes()!r}".encode()
        ).hexdigest()
