"""The workspace's store of prepared arrays."""

from dataclasses import dataclass
from pathlib import Path

from chordae.api.arguments import PathLike
from chordae.api.calls import in_this_process
from chordae.core.console import progress
from chordae.core.workspace import Workspace
from chordae_store import Entry, Pruned


@dataclass(frozen=True)
class StoreContents:
    location: str
    entries: list[Entry]
    cited: set[str]
    other_formats: list[Path]


@in_this_process
def store_list(*, workspace: PathLike | None = None) -> StoreContents:
    """What the store holds: its `location`, its `entries`, and the keys that the studies have `cited`."""
    store = (found := Workspace.find()).store()
    return StoreContents(str(store), store.entries(), found.keys_in_use(), list(store.other_formats()))


@in_this_process
def store_verify(*, workspace: PathLike | None = None) -> dict[str, bool]:
    """Check every entry against its checksum, and remove the damaged ones. Says which keys were sound."""
    store = Workspace.find().store()
    keys = dict.fromkeys(store.keys(), True)
    with progress("Verifying", len(keys)) as advance:
        return keys | dict.fromkeys(store.verify(advance), False)


@in_this_process
def store_prune(*, dry_run: bool = False, workspace: PathLike | None = None) -> Pruned:
    """Remove the entries that no study cites, and unfinished files. Returns their `entries` and `size`."""
    found = Workspace.find()
    return found.store().prune(found.keys_in_use(), dry_run)
