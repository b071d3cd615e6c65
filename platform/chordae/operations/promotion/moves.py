"""The only place that moves the alias `champion`.

A move is begun in the journal, made by one write, and then finished. So a kill leaves one champion, and
`settle` can tell from the alias whether the move took place.
"""

import getpass
from contextlib import suppress

from chordae.core.errors import BusyError
from chordae.operations.promotion.journal import CHALLENGER, CHAMPION, KILLED, REFERENCE, RUNNING, Journal
from chordae.operations.promotion.locking import moving
from chordae.operations.promotion.pages import annotate
from chordae.operations.promotion.records import Action, Move
from chordae.tracking.provenance import git_user


def current_user(journal: Journal) -> str:
    return git_user(journal.workspace) or getpass.getuser()


def move_champion(journal: Journal, move: Move) -> None:
    with moving(journal) as require_held:
        _settle(journal)
        move = journal.begin(move)
        require_held()
        if (champion := journal.alias(CHAMPION)) != move.previous:
            journal.end(move, KILLED)
            raise BusyError(f"the champion became version {champion} meanwhile. Run the command again.")
        journal.set_alias(CHAMPION, move.version)
        _finish(journal, move)


def crown_first(journal: Journal, version: int, inputs: str | None = None) -> None:
    """Does nothing where there is a champion, or has been one."""
    if journal.alias(CHAMPION) is None and not journal.all(Move):
        why, who = "There was no champion to compare it with.", current_user(journal)
        with suppress(BusyError):  # another was first
            move_champion(
                journal, Move(action=Action.FIRST, version=version, who=who, why=why, inputs=inputs)
            )


def settle(journal: Journal) -> None:
    """Finish, or close, a move that a kill cut short."""
    if journal.all(Move, RUNNING):
        with moving(journal):
            _settle(journal)


def was_rolled_back(journal: Journal, version: int) -> bool:
    moves = [move for move in journal.all(Move) if version in (move.version, move.previous)]
    return bool(moves) and (moves[-1].action, moves[-1].previous) == (Action.ROLLBACK, version)


def _settle(journal: Journal) -> None:
    for move in journal.all(Move, RUNNING):
        if journal.alias(CHAMPION) == move.version:
            _finish(journal, move)
        else:
            journal.end(move, KILLED)


def _finish(journal: Journal, move: Move) -> None:
    if journal.alias(REFERENCE) is None:
        journal.set_alias(REFERENCE, move.previous or move.version)
    if journal.alias(CHALLENGER) == move.version:
        journal.client.delete_registered_model_alias(journal.name, CHALLENGER)
    moves = [*journal.all(Move), move]
    for version in filter(None, (move.version, move.previous)):
        annotate(journal, version, moves)
    journal.end(move)
