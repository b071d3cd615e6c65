"""One interface to the files in a folder, and to those under a prefix of an S3 bucket."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol, Self

from chordae_store import unfinished


class StorageError(OSError):
    """S3 stayed out of reach, or refused."""


class RefusedError(StorageError):
    """Another attempt would not help: a name, a key or a setting is wrong."""


class FileInfo(NamedTuple):
    size: int
    stamp: str  # changes whenever the content does


class Directory(Protocol):
    """A file is there whole or not at all."""

    def __truediv__(self, name: str) -> Self: ...

    def upload(self, name: str, content: BinaryIO) -> None: ...

    def download(self, name: str, into: BinaryIO) -> None:
        """Raises `FileNotFoundError`."""

    def listing(self) -> dict[str, FileInfo]:
        """Every file below this directory, by its relative name."""

    def remove(self, name: str) -> None: ...

    def clear(self) -> None: ...


@dataclass(frozen=True)
class LocalDirectory:
    path: Path

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.path / name)

    def __str__(self) -> str:
        return str(self.path)

    def upload(self, name: str, content: BinaryIO) -> None:
        with unfinished.writing(self.path / name, (self.path / name).parent) as file:
            shutil.copyfileobj(content, file)

    def download(self, name: str, into: BinaryIO) -> None:
        with (self.path / name).open("rb") as file:
            shutil.copyfileobj(file, into)

    def listing(self) -> dict[str, FileInfo]:
        whole = (path for path in self.path.rglob("*") if path.is_file() and path.suffix != ".partial")
        statuses = {path.relative_to(self.path).as_posix(): path.stat() for path in whole}
        return {name: FileInfo(each.st_size, str(each.st_mtime_ns)) for name, each in statuses.items()}

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def is_s3(location: object) -> bool:
    return str(location).startswith("s3://")
