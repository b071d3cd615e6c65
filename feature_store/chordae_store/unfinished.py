"""Files that are still being written, and how to tell them from those whose writer has died.

A writer locks its file before the first byte and until it is renamed. The kernel releases the lock
however the writer ends, so a file that has bytes and no lock is abandoned.
"""

import fcntl
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

# An empty file's writer may be just about to lock it.
_EMPTY_GRACE_SECONDS = 3600


@contextmanager
def writing(destination: Path, folder: Path) -> Iterator[BinaryIO]:
    """A file in `folder` that becomes `destination` once it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{uuid.uuid4().hex}.partial"
    try:
        with path.open("xb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            # Network file systems report a full disk only now.
            os.fsync(file.fileno())
            destination.parent.mkdir(exist_ok=True)
            path.replace(destination)
    finally:
        path.unlink(missing_ok=True)


def abandoned(folder: Path) -> dict[Path, int]:
    """The files that no writer will finish, with their sizes."""
    sizes = {}
    for path in folder.glob("*.partial"):
        try:
            with path.open("rb") as file:
                # Size first: bytes prove that the writer took its lock before we ask for it.
                status = os.fstat(file.fileno())
                if status.st_size or time.time() - status.st_mtime > _EMPTY_GRACE_SECONDS:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    if path.exists():
                        sizes[path] = status.st_size
        except (BlockingIOError, FileNotFoundError):
            continue
    return sizes
