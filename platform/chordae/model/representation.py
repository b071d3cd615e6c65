"""How recordings become the arrays that a model reads."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from chordae.model.drift_features import Summarise, summarise_any
from chordae_store import Store

if TYPE_CHECKING:  # it imports the decoders, which training has no use for
    from chordae.features.store_writer import Extraction


@dataclass(frozen=True)
class Representation:
    # (files by hash, names, the `prepare` section, store): stores whatever is missing or damaged
    store: Callable[[Mapping[str, Path], Sequence[str], Any, Store], "Extraction"]
    # (name, folder): writes all that a registered model needs to prepare raw files
    pack: Callable[[str, Path], None]
    # (folder, the `prepare` section): a function from a raw file to the array that the store would hold
    unpack: Callable[[Path, Any], Callable[[Path], np.ndarray]]
    # (the `prepare` section): a sentence for the model card
    describe: Callable[[Any], str]
    thread_safe: bool = False  # whether threads may prepare raw files side by side
    summarise: Summarise = summarise_any  # an array in a few named numbers, for `chordae drift`
    # (name, the `prepare` section): in place of `describe`, where the preparation depends on the name
    describe_named: Callable[[str, Any], str] | None = None

    def description(self, name: str, settings: Any) -> str:
        return self.describe_named(name, settings) if self.describe_named else self.describe(settings)


@dataclass(frozen=True, eq=False)
class StoredArrays(Mapping[str, np.ndarray]):
    """Arrays by the hash of their file. It holds keys alone, so it is cheap to send to a worker."""

    store: Store
    key_by_hash: dict[str, str]
    # The maps themselves are not kept, since a node's cache could not free their files.
    _checked: set[str] = field(default_factory=set, init=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process checks its own copies."""
        return StoredArrays, (self.store, self.key_by_hash)

    def __getitem__(self, sha256: str) -> np.ndarray:
        array = self.store.get(self.key_by_hash[sha256], check=sha256 not in self._checked)
        self._checked.add(sha256)
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(self.key_by_hash)

    def __len__(self) -> int:
        return len(self.key_by_hash)
