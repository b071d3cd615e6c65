"""The only place that moves the alias `champion`.

A change is begun in the journal, made by one write, and then finished. So a kill leaves one champion, and
the next command can tell from the alias whether the change took place.
"""

import getpass
from contextlib import suppress

from chordae.core.errors import BusyError
from chordae.tracking.decisions.journal import CHALLENGER, CHAMPION, KILLED, REFERENCE, RUNNING, Journal
from chordae.tracking.decisions.locks import champion_lock
from chordae.tracking.decisions.records import Action, ChampionChange
from chordae.tracking.decisions.version_pages import update_version_page
from chordae.tracking.git import git_user


def current_user(journal: Journal) -> str:
    return git_user(journal.workspace) or getpass.getuser()


def change_champion(journal: Journal, move: ChampionChange) -> None:
    with champion_lock(journal) as require_held:
        _finish_interrupted(journal)
        move = journal.begin(move)
        require_held()
        if (champion := journal.alias(CHAMPION)) != move.previous:
            journal.end(move, KILLED)
            raise BusyError(f"the champion became version {champion} meanwhile. Run the command again.")
        journal.set_alias(CHAMPION, move.version)
        _finish(journal, move)


def set_first_champion(journal: Journal, version: int, inputs: str | None = None) -> None:
    """Does nothing where there is a champion, or has been one."""
    if journal.alias(CHAMPION) is None and not journal.all(ChampionChange):
        why, who = "There was no champion to compare it with.", current_user(journal)
        with suppress(BusyError):  # another was first
            change_champion(
                journal, ChampionChange(action=Action.FIRST, version=version, who=who, why=why, inputs=inputs)
            )


def finish_interrupted_change(journal: Journal) -> None:
    """Finish, or close, a change that a kill cut short."""
    if journal.all(ChampionChange, RUNNING):
        with champion_lock(journal):
            _finish_interrupted(journal)


def was_rolled_back(journal: Journal, version: int) -> bool:
    moves = [move for move in journal.all(ChampionChange) if version in (move.version, move.previous)]
    return bool(moves) and (moves[-1].action, moves[-1].previous) == (Action.ROLLBACK, version)


def _finish_interrupted(journal: Journal) -> None:
    for move in journal.all(ChampionChange, RUNNING):
        if journal.alias(CHAMPION) == move.version:
            _finish(journal, move)
        else:
            journal.end(move, KILLED)


def _finish(journal: Journal, move: ChampionChange) -> None:
    if journal.alias(REFERENCE) is None:
        journal.set_alias(REFERENCE, move.previous or move.version)
    if journal.alias(CHALLENGER) == move.version:
        journal.client.delete_registered_model_alias(journal.name, CHALLENGER)
    moves = [*journal.all(ChampionChange), move]
    for version in filter(None, (move.version, move.previous)):
        update_version_page(journal, version, moves)
    journal.end(move)
