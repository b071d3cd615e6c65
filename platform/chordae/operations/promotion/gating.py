"""Makes a version the challenger, and the champion if the gate and the policy allow."""

from collections.abc import Callable
from contextlib import suppress

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.operations.gate.verdict import Verdict
from chordae.operations.promotion.journal import CHALLENGER, CHAMPION, Journal
from chordae.operations.promotion.locking import judging
from chordae.operations.promotion.moves import current_user, move_champion, settle, was_rolled_back
from chordae.operations.promotion.records import Action, Move, Ruling
from chordae.operations.promotion.ruling import rule
from chordae.operations.promotion.summary import Outcome, Summary
from chordae.operations.promotion.versioning import commit_history
from chordae.study.params import Study
from chordae.tracking.history.restoring import open_registry
from chordae.tracking.lookup import PREDICTIONS_TAG, run_tags


def challenge(workspace: Workspace, study: Study, version: int) -> Summary:
    """For a version that no retrain made, such as a recalibrated one."""
    journal = Journal.open(open_registry(workspace), workspace, study.name)
    with judging(journal) as require_held:
        settle(journal)
        summary = contend(journal, study, version, require_held)
        commit_history(journal)
        return summary


def contend(
    journal: Journal, study: Study, version: int, require_held: Callable[[], None], inputs: str | None = None
) -> Summary:
    """The caller holds `judging`."""
    name, champion = study.name, journal.alias(CHAMPION)
    if version == champion:
        return Summary(
            name, Outcome.UNCHANGED, f"the model is still version {version}, the champion.", (), champion
        )
    require_held()
    journal.set_alias(CHALLENGER, version)
    approve = f"awaits approval: `chordae promote {name}/{version}`."
    if champion is None:
        headline = f"there is no champion, and version {version} {approve}"
        return Summary(name, Outcome.AWAITING_APPROVAL, headline, challenger=version)
    ruling = rule(journal, study, version, champion)
    if ruling.verdict != Verdict.PASSED:
        return turned_down(name, ruling)
    if study.gate.approval or _returns_from_rollback(journal, version):
        history = "" if study.gate.approval else " was once rolled back. It"
        return told(
            name,
            ruling,
            Outcome.AWAITING_APPROVAL,
            f"version {version}{history} passed the gate, and {approve}",
        )
    require_held()
    who = f"the gate, run by {current_user(journal)}"
    move = Move(
        action=Action.PROMOTION,
        version=version,
        previous=champion,
        who=who,
        why=passed(ruling),
        inputs=inputs,
    )
    move_champion(journal, move)
    return promoted(name, move, ruling)


def _returns_from_rollback(journal: Journal, version: int) -> bool:
    """Also under another calibrator. Such a version cites the predictions of the one that it came from."""

    def origin(number: int) -> object:
        with suppress(InputError):  # deleted
            return run_tags(f"{journal.name}/{number}").get(PREDICTIONS_TAG, number)
        return number

    former = {move.previous for move in journal.all(Move) if move.previous}
    return origin(version) in {origin(each) for each in former if was_rolled_back(journal, each)}


def passed(ruling: Ruling) -> str:
    return f"It passed the gate against version {ruling.champion}, at look {ruling.look}."


def turned_down(name: str, ruling: Ruling) -> Summary:
    what = "refused" if ruling.verdict == Verdict.REFUSED else "is undecided on"
    headline = f"the gate {what} version {ruling.version}. The champion is still version {ruling.champion}."
    return told(name, ruling, Outcome(ruling.verdict), headline)


def promoted(name: str, move: Move, ruling: Ruling | None = None) -> Summary:
    instead = f", in place of version {move.previous}" if move.previous else ""
    return Summary(
        name,
        Outcome.PROMOTED,
        f"version {move.version} is the champion{instead}.",
        reasons=(move.why, *(ruling.reasons.splitlines() if ruling else ())),
        champion=move.version,
        previous_champion=move.previous,
        challenger=move.version,
        look=ruling.look if ruling else None,
        gate_run=ruling.run_id if ruling else None,
    )


def told(name: str, ruling: Ruling, outcome: Outcome, headline: str) -> Summary:
    return Summary(
        name,
        outcome,
        headline,
        reasons=tuple(ruling.reasons.splitlines()),
        champion=ruling.champion,
        challenger=ruling.version,
        look=ruling.look,
        gate_run=ruling.run_id,
    )


def latest_ruling(journal: Journal, version: int, champion: int | None) -> Ruling | None:
    rulings = (
        each for each in reversed(journal.all(Ruling)) if (each.version, each.champion) == (version, champion)
    )
    return next(rulings, None)
