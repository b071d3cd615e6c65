"""Applies a function to recordings: in forks or threads on one machine, and on every node of a cluster."""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from chordae.cluster.task_files import TaskFiles
from chordae.core.shared_storage import on_cluster
from chordae.recordings.array_rows import array_file_of, read_row
from chordae.recordings.files import files_of

if TYPE_CHECKING:
    from chordae.cluster.pool import Pool

Result = TypeVar("Result")

_WORTH_FORKING = 32  # recordings


@dataclass(frozen=True)
class PackedRecording:
    files: TaskFiles
    name: str

    @classmethod
    def of(cls, path: Path) -> "PackedRecording":
        if on_cluster() and (array := array_file_of(path)):  # the row alone, of a file of gigabytes
            np.save(content := io.BytesIO(), read_row(path)[None])
            files = {array.name: np.frombuffer(content.getvalue(), np.uint8)}
            return cls(TaskFiles(path.parent, files), f"{array.name}#0")
        return cls(TaskFiles.of(path.parent, files_of(path)), path.name)

    @contextmanager
    def opened(self) -> Iterator[Path]:
        with self.files.opened() as folder:
            yield folder / self.name


def map_recordings(
    function: Callable[[str, Path], Result], sources: Mapping[str, Path]
) -> Iterator[tuple[str, Result]]:
    """`function` takes a recording's hash and its file. Results come in any order."""
    if sources and on_cluster():
        from chordae.cluster.pool import worker_pool

        with worker_pool(len(sources)) as pool:
            yield from map_recordings_on(pool, function, sources)
        return
    from chordae.core.forks import as_forks_finish, can_fork

    # Small recordings keep threads queueing for the interpreter's lock, which only long calls release.
    if len(sources) >= _WORTH_FORKING and can_fork():
        hashes = list(sources)
        for index, result in as_forks_finish(lambda source: function(source, sources[source]), hashes):
            yield hashes[index], result
        return
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        yield from zip(sources, threads.map(function, sources, sources.values()), strict=True)


def map_recordings_on(
    pool: "Pool", function: Callable[[str, Path], Result], sources: Mapping[str, Path]
) -> Iterator[tuple[str, Result]]:
    def unpacking(item: tuple[str, PackedRecording]) -> Result:
        with item[1].opened() as path:
            return function(item[0], path)

    hashes = {path: source for source, path in sources.items()}
    for path, result in pool.map(unpacking, hashes, lambda path: (hashes[path], PackedRecording.of(path))):
        yield hashes[path], result
