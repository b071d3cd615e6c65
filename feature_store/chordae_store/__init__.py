"""A content-addressed store of arrays: a cache that is safe to share, to interrupt and to delete."""

from chordae_store.directories import Directory, StorageError, is_s3
from chordae_store.entries import DamagedEntryError, Entry, MissingEntryError
from chordae_store.keys import key_of
from chordae_store.locations import directory_at, store_at
from chordae_store.store import Pruned, Store

__all__ = [
    "DamagedEntryError",
    "Directory",
    "Entry",
    "MissingEntryError",
    "Pruned",
    "StorageError",
    "Store",
    "directory_at",
    "is_s3",
    "key_of",
    "store_at",
]
