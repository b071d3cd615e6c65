"""Opens a store or a directory from its location: `s3://BUCKET/PREFIX`, or a folder."""

from pathlib import Path

from chordae_store.directories import Directory, LocalDirectory, is_s3
from chordae_store.store import Store


def directory_at(location: str) -> Directory:
    if not is_s3(location):
        return LocalDirectory(Path(location).absolute())
    from chordae_store.s3_directory import S3Directory  # late, since s3fs is slow to import

    return S3Directory(location.rstrip("/"))


def store_at(location: str) -> Store:
    if not is_s3(location):
        return Store(Path(location))
    from chordae_store.s3_store import S3Directory, S3Store  # late, since s3fs is slow to import

    return S3Store(S3Directory(location.rstrip("/")))
