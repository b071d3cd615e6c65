"""`chordae promote` and `chordae rollback`: a person moves the champion."""

import re
from dataclasses import dataclass

from chordae.cohort.ledger import Ledger, ledger_path
from chordae.core.errors import InputError, first_few
from chordae.core.params_file import check_name, read_params
from chordae.core.workspace import Workspace
from chordae.evaluation.gate_verdict import Verdict
from chordae.operations.gate.decision import run_gate
from chordae.operations.promotion.automatic import (
    latest_gate_decision,
    promotion_summary,
    refusal_summary,
    why_it_passed,
)
from chordae.operations.promotion.summary import Summary
from chordae.operations.promotion.versioning import commit_history
from chordae.study.loading import load_study
from chordae.tracking.decisions.champion import (
    change_champion,
    current_user,
    finish_interrupted_change,
    was_rolled_back,
)
from chordae.tracking.decisions.journal import CHALLENGER, CHAMPION, Journal
from chordae.tracking.decisions.locks import retrain_lock
from chordae.tracking.decisions.records import Action, ChampionChange, GateDecision
from chordae.tracking.history.restoring import open_registry
from chordae.tracking.lookup import model_name, name_and_number
from chordae.tracking.registry import model_named, versions_of

_LONGEST_REASON = 500
_SHORTEST_IDENTIFIER = 5  # shorter ones cannot be told from a count or a year


@dataclass(frozen=True)
class SignOff:
    who: str | None = None
    why: str | None = None


def promote(workspace: Workspace, model: str | None, signed: SignOff, *, override: bool = False) -> Summary:
    """`model` is a version, or a name for its challenger."""
    journal, who, why = _open_journal(workspace, model and model_name(model), signed)
    name, champion = journal.name, journal.alias(CHAMPION)
    version = name_and_number(model)[1] if model and model != name else journal.alias(CHALLENGER)
    if version is None:
        raise InputError(f"{name} has no challenger. Name a version, as in {name}/2.")
    if version == champion:
        raise InputError(f"version {version} of {name} is the champion already.")
    if override and not why:
        raise InputError("overriding the gate needs a reason: give --reason.")
    decision = latest_gate_decision(journal, version, champion)
    if champion and not override:
        decision = _current_gate_decision(journal, version, champion, decision)
        if not _has_passed(decision):
            commit_history(journal)
            return refusal_summary(name, decision)
    if champion is None:
        action, facts = Action.FIRST, "There was no champion to compare it with."
    elif decision and not override:
        action, facts = Action.PROMOTION, why_it_passed(decision)
    else:
        action, facts = Action.OVERRIDE, f"The gate's verdict: {decision.verdict if decision else 'none'}."
    move = ChampionChange(
        action=action, version=version, previous=champion, who=who, why=f"{why} ({facts})" if why else facts
    )
    change_champion(journal, move)
    commit_history(journal)
    return promotion_summary(name, move, decision)


def rollback(workspace: Workspace, name: str | None, signed: SignOff, to: int | None = None) -> Summary:
    """To the latest former champion that was not itself rolled back, or to the one that is named."""
    journal, who, why = _open_journal(workspace, name, signed)
    if not why:
        raise InputError("a rollback is recorded with its cause: give --reason.")
    name, champion = journal.name, journal.alias(CHAMPION)
    existing = {int(each.version) for each in versions_of(journal.client, name)}
    held = (
        version for move in reversed(journal.all(ChampionChange)) for version in (move.version, move.previous)
    )
    former = [version for version in dict.fromkeys(held) if version in existing - {champion}]
    target = to or next((each for each in former if each and not was_rolled_back(journal, each)), None)
    if target is None or target not in former:
        fault = (
            f"version {to} of {name} is not a former champion"
            if to
            else f"{name} has no champion to return to"
        )
        raise InputError(f"{fault}. Former champions, for --to: {first_few(former) or 'none'}.")
    move = ChampionChange(action=Action.ROLLBACK, version=target, previous=champion, who=who, why=why)
    change_champion(journal, move)
    commit_history(journal)
    return promotion_summary(name, move)


def _open_journal(workspace: Workspace, name: str | None, signed: SignOff) -> tuple[Journal, str, str]:
    if not name:
        studies = _studies(workspace)
        if len(studies) != 1:
            raise InputError(f"name the model. The studies here are: {first_few(studies) or 'none'}.")
        (name,) = studies
    check_name(name)
    client = open_registry(workspace)
    if not model_named(client, name):
        raise InputError(f"MLflow has no model {name!r}.")
    journal = Journal.open(client, workspace, name)
    finish_interrupted_change(journal)
    who, why = _checked_text(journal, "--by", signed.who), _checked_text(journal, "--reason", signed.why)
    return journal, who or current_user(journal), why


def _studies(workspace: Workspace) -> list[str]:
    """With a tracking server, these commands also run outside any workspace."""
    return list(read_params(workspace.params)) if workspace.params.exists() else []


def _checked_text(journal: Journal, option: str, given: str | None) -> str:
    text, path = " ".join((given or "").split()), ledger_path(journal.workspace, journal.name)
    if len(text) > _LONGEST_REASON or not text.isprintable():
        raise InputError(f"{option}: give printable text of at most {_LONGEST_REASON} characters.")
    for patient in Ledger.load(path).splits if text and path.exists() else ():
        could_be = len(patient) >= _SHORTEST_IDENTIFIER and patient.casefold() in text.casefold()
        if could_be and re.search(rf"(?<!\w){re.escape(patient)}(?!\w)", text, re.IGNORECASE):
            raise InputError(f"{option} names the patient {patient}, and MLflow must hold no identifier.")
    return text


def _has_passed(decision: GateDecision | None) -> bool:
    return decision is not None and decision.verdict == Verdict.PASSED


def _current_gate_decision(
    journal: Journal, version: int, champion: int, recorded: GateDecision | None
) -> GateDecision:
    """The patients or the policy may have changed. Away from the study, what is on record has to do."""
    workspace, name = journal.workspace, journal.name
    if name in _studies(workspace):
        with retrain_lock(journal):
            return run_gate(journal, load_study(workspace.params, name), version, champion)
    if recorded is None:
        raise InputError(
            f"the gate has not compared version {version} with the champion, and there is no study {name} "
            "here to do so. Run this in the study's workspace, or give --override and --reason."
        )
    if leak := journal.client.get_model_version(name, str(version)).tags.get("leak"):
        raise InputError(f"version {version} needs --override and --reason. {leak}")
    return recorded
