"""Makes a version the challenger, and the champion if the gate and the policy allow."""

from collections.abc import Callable
from contextlib import suppress

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.evaluation.gate_verdict import Verdict
from chordae.operations.gate.decision import run_gate
from chordae.operations.promotion.summary import Summary
from chordae.operations.promotion.versioning import commit_history
from chordae.study.params import Study
from chordae.tracking.decisions.champion import (
    change_champion,
    current_user,
    finish_interrupted_change,
    was_rolled_back,
)
from chordae.tracking.decisions.journal import CHALLENGER, CHAMPION, Journal
from chordae.tracking.decisions.locks import retrain_lock
from chordae.tracking.decisions.records import Action, ChampionChange, GateDecision, RetrainOutcome
from chordae.tracking.history.restoring import open_registry
from chordae.tracking.lookup import run_tags
from chordae.tracking.versions import PREDICTIONS_TAG


def gate_version(workspace: Workspace, study: Study, version: int) -> Summary:
    """For a version that no retrain made, such as a recalibrated one."""
    journal = Journal.open(open_registry(workspace), workspace, study.name)
    with retrain_lock(journal) as require_held:
        finish_interrupted_change(journal)
        summary = gate_and_promote(journal, study, version, require_held)
        commit_history(journal)
        return summary


def gate_and_promote(
    journal: Journal, study: Study, version: int, require_held: Callable[[], None], inputs: str | None = None
) -> Summary:
    """The caller holds `retrain_lock`."""
    name, champion = study.name, journal.alias(CHAMPION)
    if version == champion:
        return Summary(
            name,
            RetrainOutcome.UNCHANGED,
            f"the model is still version {version}, the champion.",
            (),
            champion,
        )
    require_held()
    journal.set_alias(CHALLENGER, version)
    approve = f"awaits approval: `chordae promote {name}/{version}`."
    if champion is None:
        headline = f"there is no champion, and version {version} {approve}"
        return Summary(name, RetrainOutcome.AWAITING_APPROVAL, headline, challenger=version)
    decision = run_gate(journal, study, version, champion)
    if decision.verdict != Verdict.PASSED:
        return refusal_summary(name, decision)
    if study.gate.approval or _returns_from_rollback(journal, version):
        history = "" if study.gate.approval else " was once rolled back. It"
        return gate_summary(
            name,
            decision,
            RetrainOutcome.AWAITING_APPROVAL,
            f"version {version}{history} passed the gate, and {approve}",
        )
    require_held()
    who = f"the gate, run by {current_user(journal)}"
    move = ChampionChange(
        action=Action.PROMOTION,
        version=version,
        previous=champion,
        who=who,
        why=why_it_passed(decision),
        inputs=inputs,
    )
    change_champion(journal, move)
    return promotion_summary(name, move, decision)


def _returns_from_rollback(journal: Journal, version: int) -> bool:
    """Also under another calibrator. Such a version cites the predictions of the one that it came from."""

    def origin(number: int) -> object:
        with suppress(InputError):  # deleted
            return run_tags(f"{journal.name}/{number}").get(PREDICTIONS_TAG, number)
        return number

    former = {move.previous for move in journal.all(ChampionChange) if move.previous}
    return origin(version) in {origin(each) for each in former if was_rolled_back(journal, each)}


def why_it_passed(decision: GateDecision) -> str:
    return f"It passed the gate against version {decision.champion}, at look {decision.look}."


def refusal_summary(name: str, decision: GateDecision) -> Summary:
    what = "refused" if decision.verdict == Verdict.REFUSED else "is undecided on"
    headline = (
        f"the gate {what} version {decision.version}. The champion is still version {decision.champion}."
    )
    return gate_summary(name, decision, RetrainOutcome(decision.verdict), headline)


def promotion_summary(name: str, move: ChampionChange, decision: GateDecision | None = None) -> Summary:
    instead = f", in place of version {move.previous}" if move.previous else ""
    return Summary(
        name,
        RetrainOutcome.PROMOTED,
        f"version {move.version} is the champion{instead}.",
        reasons=(move.why, *(decision.reasons.splitlines() if decision else ())),
        champion=move.version,
        previous_champion=move.previous,
        challenger=move.version,
        look=decision.look if decision else None,
        gate_run=decision.run_id if decision else None,
    )


def gate_summary(name: str, decision: GateDecision, outcome: RetrainOutcome, headline: str) -> Summary:
    return Summary(
        name,
        outcome,
        headline,
        reasons=tuple(decision.reasons.splitlines()),
        champion=decision.champion,
        challenger=decision.version,
        look=decision.look,
        gate_run=decision.run_id,
    )


def latest_gate_decision(journal: Journal, version: int, champion: int | None) -> GateDecision | None:
    decisions = (
        each
        for each in reversed(journal.all(GateDecision))
        if (each.version, each.champion) == (version, champion)
    )
    return next(decisions, None)
