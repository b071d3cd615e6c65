"""Files that travel with a task, since a cluster's workers cannot see the workspace."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from chordae.errors import InputError
from chordae.storage import on_cluster


@dataclass(frozen=True)
class Luggage:
    origin: Path
    files: dict[str, np.ndarray] | None  # bytes, which Ray does not copy, by path. None on one machine

    @classmethod
    def of(cls, origin: Path, paths: Iterable[Path]) -> "Luggage":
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
        with tempfile.TemporaryDirectory() as folder:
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
