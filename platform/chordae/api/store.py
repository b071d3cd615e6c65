"""The workspace's store of prepared arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from chordae.api import options
from chordae.api.arguments import (
    Option,
)
from chordae.api.decorators import in_this_process
from chordae.core.console import progress
from chordae.core.workspace import Workspace

if TYPE_CHECKING:
    from chordae_store import Entry, Pruned


@dataclass(frozen=True)
class StoreContents:
    location: str
    entries: list["Entry"]
    cited: set[str]
    other_formats: list[Path]


@in_this_process
def store_list(*, workspace: options.Workspace = None) -> StoreContents:
    """Show what the store holds, and how much of it the studies cite.

    Returns its `location`, its `entries`, and the keys that the studies have `cited`.
    """
    store = (found := Workspace.find()).store()
    return StoreContents(str(store), store.entries(), found.keys_in_use(), list(store.other_formats()))


@in_this_process
def store_verify(*, workspace: options.Workspace = None) -> dict[str, bool]:
    """Check every entry against its checksum, and remove the damaged ones.

    Returns whether each key was sound.
    """
    store = Workspace.find().store()
    keys = dict.fromkeys(store.keys(), True)
    with progress("Verifying", len(keys)) as advance:
        return keys | dict.fromkeys(store.verify(advance), False)


@in_this_process
def store_prune(
    *,
    dry_run: Annotated[bool, Option("Only show what would be removed.")] = False,
    workspace: options.Workspace = None,
) -> "Pruned":
    """Remove the entries that no study cites, and what interrupted writers left behind.

    Returns those `entries`, and their `size` in bytes.
    """
    found = Workspace.find()
    return found.store().prune(found.keys_in_use(), dry_run)
