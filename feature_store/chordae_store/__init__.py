"""A content-addressed store of arrays: a cache that is safe to share, to interrupt and to delete."""

from chordae_store.entries import DamagedEntryError, Entry, MissingEntryError
from chordae_store.keys import key_of
from chordae_store.store import Pruned, Store

__all__ = ["DamagedEntryError", "Entry", "MissingEntryError", "Pruned", "Store", "key_of"]
