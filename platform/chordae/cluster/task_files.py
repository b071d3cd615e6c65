"""Files that travel with a task, since a cluster's workers cannot see the workspace."""

import fcntl
import os
import shutil
import socket
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from chordae.core.errors import InputError
from chordae.core.shared_storage import on_cluster
from chordae_store.cache import node_folder


@dataclass(frozen=True)
class TaskFiles:
    origin: Path
    files: dict[str, np.ndarray] | None  # bytes, which Ray does not copy, by path. None on one machine

    @classmethod
    def of(cls, origin: Path, paths: Iterable[Path]) -> Self:
        """These files and folders, which lie below `origin`."""
        if not on_cluster():
            return cls(origin.absolute(), None)
        files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
        return cls(origin, {os.path.relpath(file, origin): np.fromfile(file, np.uint8) for file in files})

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """A folder that stands for `origin`."""
        if self.files is None:
            yield self.origin
            return
        with _scratch() as folder:
            for name, content in self.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content.data)
            try:
                yield Path(folder)
            except InputError as error:
                error.args = (str(error).replace(folder, str(self.origin)),)
                raise

    @contextmanager
    def as_working_folder(self) -> Iterator[None]:
        with self.opened() as folder, chdir(folder):
            yield


@contextmanager
def _scratch() -> Iterator[str]:
    """A worker that is killed leaves a patient's file behind, which the next one on its node removes."""
    # Nodes may share a home, and NFS does not share the lock on a folder.
    (parent := node_folder() / "scratch" / socket.gethostname()).mkdir(parents=True, exist_ok=True)
    for folder in parent.iterdir():
        with suppress(BlockingIOError, FileNotFoundError):
            if any(folder.iterdir()):  # or its owner may be just about to lock it
                with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder, ignore_errors=True)
    scratch = tempfile.mkdtemp(dir=parent)
    with _locked(scratch, fcntl.LOCK_EX):
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch)


@contextmanager
def _locked(folder: Path | str, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
