"""The store: one file for each array, named by its key."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from chordae_store import unfinished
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


@dataclass(frozen=True)
class Pruned:
    entries: list[Entry]
    abandoned_files: int
    size: int


@dataclass(frozen=True)
class Store:
    root: Path

    def __post_init__(self) -> None:
        # A worker that receives the store may run in another directory.
        object.__setattr__(self, "root", Path(self.root).absolute())

    def __str__(self) -> str:
        return str(self.root)

    def __contains__(self, key: str) -> bool:
        """Whether an entry was written. `intact` also checks that it still reads."""
        return self.path(key).is_file()

    def path(self, key: str) -> Path:
        if not is_key(key):
            raise ValueError(f"{key!r} is not a key; make one with key_of.")
        return self.root / FORMAT / key[:2] / f"{key}.npy"

    def put(self, key: str, array: np.ndarray, about: Mapping[str, str]) -> None:
        """Write an entry, or replace it. Readers see the old one or the new one, never a part."""
        with unfinished.writing(self.path(key), self._unfinished) as file:
            write_entry(file, key, array, about)

    def get(self, key: str, *, check: bool = True) -> np.ndarray:
        """A read-only memory map of the array. A reader that has already checked its sum need not again."""
        return map_entry(self.path(key), key, check=check)

    def intact(self, key: str) -> bool:
        try:
            self.get(key)
        except MissingEntryError:
            return False
        return True

    def remove(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)

    def keys(self) -> list[str]:
        paths = (self.root / FORMAT).glob("??/*.npy")
        return sorted(path.stem for path in paths if is_key(path.stem) and path == self.path(path.stem))

    def entries(self) -> list[Entry]:
        entries = []
        for key in self.keys():
            with suppress(FileNotFoundError), self.path(key).open("rb") as file:  # or pruned meanwhile
                entries.append(describe_entry(file, key))
        return entries

    def other_formats(self) -> list[Path]:
        """The folders of other releases' entries, which this one neither reads nor removes."""
        return sorted(path for path in self.root.glob("v[0-9]*") if path.name != FORMAT)

    def verify(self, advance: Callable[[], object] = lambda: None) -> list[str]:
        """Read every entry, calling `advance` after each. Remove the damaged ones and return their keys."""
        damaged = []
        for key in self.keys():
            try:
                self._read_afresh(key)
            except DamagedEntryError:
                self.remove(key)
                damaged.append(key)
            except MissingEntryError:
                pass  # pruned meanwhile
            advance()
        return damaged

    def prune(self, keep: Collection[str], dry_run: bool = False) -> Pruned:
        """Remove the entries that are not in `keep`, and the files of writers that died."""
        kept = set(keep)
        unused = [entry for entry in self.entries() if entry.key not in kept]
        abandoned = unfinished.abandoned(self._unfinished)
        if not dry_run:
            for entry in unused:
                self.remove(entry.key)
            for path in abandoned:
                path.unlink(missing_ok=True)
        return Pruned(unused, len(abandoned), sum(entry.size for entry in unused) + sum(abandoned.values()))

    def _read_afresh(self, key: str) -> None:
        self.get(key)

    @property
    def _unfinished(self) -> Path:
        return self.root / FORMAT / "unfinished"
