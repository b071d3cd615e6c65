"""`chordae store`."""

from collections import defaultdict
from typing import TYPE_CHECKING

from typer import Typer

import chordae
from chordae.cli.signatures import command
from chordae.core.console import say

if TYPE_CHECKING:
    from chordae_store import Entry

app = Typer(name="store", help="List, verify and prune the workspace's store of prepared arrays.")


@command(app)
def store_list() -> None:
    store = chordae.store_list()
    entries, cited = store.entries, store.cited
    say(f"{store.location}: {_entries(len(entries))}, {_size(sum(entry.size for entry in entries))}")
    if entries:
        say(f"{'entries':>9}{'cited':>9}{'size':>11}  about")
    for about, group in _by_about(entries):
        in_use = sum(entry.key in cited for entry in group)
        say(f"{len(group):>9,}{in_use:>9,}{_size(sum(entry.size for entry in group)):>11}  {about}")
    if absent := cited - {entry.key for entry in entries}:
        say(f"Cited but absent: {_entries(len(absent))}. The next stage that needs one rebuilds it.")
    for folder in store.other_formats:
        say(f"{folder} holds another release's entries, which are left alone.")


@command(app)
def store_verify() -> None:
    checked = chordae.store_verify()
    damaged = [key for key, is_sound in checked.items() if not is_sound]
    say(f"Checked {_entries(len(checked))}: {len(damaged) or 'none'} damaged.")
    for key in damaged:
        say(f"  removed {key}")
    if damaged:
        say("The next stage that needs a removed entry rebuilds it.")


@command(app)
def store_prune(dry_run: bool) -> None:
    pruned = chordae.store_prune(dry_run=dry_run)
    verb = "Would remove" if dry_run else "Removed"
    say(f"{verb} {_entries(len(pruned.entries))}, freeing {_size(pruned.size)}.")
    for about, group in _by_about(pruned.entries):
        say(f"{len(group):>9,}  {about}")
    if pruned.abandoned_files:
        say(f"{pruned.abandoned_files:>9,}  unfinished, left by interrupted writers")


def _by_about(entries: list["Entry"]) -> list[tuple[str, list["Entry"]]]:
    groups = defaultdict(list)
    for entry in entries:
        shared = {name: value for name, value in (entry.about or {}).items() if name != "source"}
        about = ", ".join(f"{name}={value}" for name, value in shared.items())
        groups["illegible: run `chordae store verify`" if entry.about is None else about].append(entry)
    return sorted(groups.items())


def _entries(count: int) -> str:
    return f"{count:,} {'entry' if count == 1 else 'entries'}"


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
