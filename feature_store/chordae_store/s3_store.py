"""The store on S3, read through a bounded cache on each node."""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from chordae_store import unfinished
from chordae_store.cache import Cache
from chordae_store.entries import (
    FORMAT,
    DamagedEntryError,
    Entry,
    MissingEntryError,
    describe_entry,
    map_entry,
    write_entry,
)
from chordae_store.keys import is_key
from chordae_store.s3_directory import S3Directory
from chordae_store.store import Store

_DESCRIPTION_BYTES = 2**14


class S3Store(Store):
    """`root` is the cache. S3 alone says what the store holds."""

    def __init__(self, remote: S3Directory, cache: Cache | None = None) -> None:
        self.remote, self.cache = remote, cache or Cache.of_this_node()
        self._listed: dict[str, set[str]] = {}  # names, by the first two characters of their keys
        super().__init__(self.cache.folder)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker that receives the store uses the cache of its own node."""
        return S3Store, (self.remote,)

    def __str__(self) -> str:
        return str(self.remote)

    def __contains__(self, key: str) -> bool:
        """By a listing that is made once, since a request for each of 100,000 keys would take an hour."""
        if key[:2] not in self._listed:
            self._listed[key[:2]] = set(self._directory_of(key).listing())
        return self.path(key).name in self._listed[key[:2]]

    def intact(self, key: str) -> bool:
        """S3 holds whole files only. Fetching them all to one node would cost more than it could find."""
        return key in self

    def put(self, key: str, array: np.ndarray, about: Mapping[str, str]) -> None:
        write_entry(content := io.BytesIO(), key, array, about)
        self._directory_of(key).upload(self.path(key).name, content)
        self.path(key).unlink(missing_ok=True)
        self._listed.get(key[:2], set()).add(f"{key}.npy")

    def get(self, key: str, *, check: bool = True) -> np.ndarray:
        with suppress(MissingEntryError):
            array = super().get(key, check=check)
            self.cache.mark_used(self.path(key))
            return array
        return self._fetch(key)

    def remove(self, key: str) -> None:
        self._directory_of(key).remove(self.path(key).name)
        self._listed.get(key[:2], set()).discard(f"{key}.npy")
        super().remove(key)

    def keys(self) -> list[str]:
        return sorted(self._sizes())

    def entries(self) -> list[Entry]:
        def describe(key: str, size: int) -> Entry:
            end = (
                self._directory_of(key).read_from(f"{key}.npy", max(0, size - _DESCRIPTION_BYTES))
                if size
                else b""
            )
            return replace(describe_entry(io.BytesIO(end), key), size=size)

        sizes = dict(sorted(self._sizes().items()))
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(describe, sizes, sizes.values()))

    def _read_afresh(self, key: str) -> None:
        self._fetch(key)

    def _fetch(self, key: str) -> np.ndarray:
        with unfinished.writing(self.path(key), self._unfinished) as file:
            try:
                self._directory_of(key).download(f"{key}.npy", file)
                file.flush()
                # Before it has its name, under which another process could evict it.
                array = map_entry(Path(file.name), key)
            except FileNotFoundError:
                raise MissingEntryError(f"{self} has no entry {key}. The next run rebuilds it.") from None
            except DamagedEntryError:
                self.remove(key)
                raise DamagedEntryError(f"{self}: {key} was damaged. The next run rebuilds it.") from None
            self.cache.make_room(file.tell())
        return array

    def _directory_of(self, key: str) -> S3Directory:
        return self.remote / FORMAT / key[:2]

    def _sizes(self) -> dict[str, int]:
        listed = {Path(name): info.size for name, info in (self.remote / FORMAT).listing().items()}
        return {
            name.stem: size
            for name, size in listed.items()
            if is_key(name.stem) and name == Path(name.stem[:2], f"{name.stem}.npy")
        }
