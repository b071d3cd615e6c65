"""`chordae retrain`. Every step can be done twice, so the run after a kill only has to start again."""

import traceback
from collections.abc import Callable
from contextlib import chdir, suppress
from dataclasses import replace

from chordae.core.console import complain, noise_to
from chordae.core.disk import naming_a_full_disk
from chordae.core.errors import BusyError, InputError, StageError
from chordae.core.params_file import read_params
from chordae.core.workspace import Workspace
from chordae.operations.promotion import versioning
from chordae.operations.promotion.automatic import gate_and_promote, latest_gate_decision, promotion_summary
from chordae.operations.promotion.summary import Summary
from chordae.study.context import Context
from chordae.study.dvc_repro import reproduce
from chordae.study.loading import load_study
from chordae.study.publishing import inputs_hash, publish
from chordae.study.stages import fingerprint
from chordae.study.workspace.inventory import refresh_inventory
from chordae.tracking.decisions.champion import finish_interrupted_change
from chordae.tracking.decisions.journal import CHALLENGER, CHAMPION, FAILED, FINISHED, Journal
from chordae.tracking.decisions.locks import retrain_lock
from chordae.tracking.decisions.records import Action, ChampionChange, Retrain, RetrainOutcome
from chordae.tracking.dvc import dvc_hashes
from chordae.tracking.history.restoring import open_registry

# The causes can name patients, so they go to the terminal and not into a summary.
_STOPPED = {
    RetrainOutcome.INVALID: "the retrain stopped at bad data or parameters. Its output has the cause.",
    RetrainOutcome.FAILED: "the retrain failed. Its output has the cause.",
}


def studies_in(workspace: Workspace) -> list[str]:
    try:
        return list(read_params(workspace.params))
    except InputError:
        return ["every study"]  # `retrain` meets the same fault, and tells it as it does any other


def retrain(workspace: Workspace, name: str, *, force: bool = False) -> Summary:
    """Whatever happens is told in the summary."""
    log = workspace.log("retrain")
    try:
        context = Context(workspace, load_study(workspace.params, name))
        with chdir(workspace.root), naming_a_full_disk(), noise_to(log):
            journal = Journal.open(open_registry(workspace), workspace, name)
            with retrain_lock(journal) as require_held:
                return _retrain(context, journal, require_held, force)
    except BusyError as error:
        return Summary(name, RetrainOutcome.BUSY, str(error))
    except Exception as error:
        return _stopped(name, _explain(error, workspace))


def _retrain(context: Context, journal: Journal, require_held: Callable[[], None], force: bool) -> Summary:
    workspace, name = context.workspace, context.study.name
    finish_interrupted_change(journal)
    journal.abandon(Retrain)
    versioning.commit_history(journal)  # what a kill, or another clone on the same server, has left
    if workspace.inventory(name).exists():
        refresh_inventory(workspace, name)
    fingerprint.run(context)
    inputs = inputs_hash(context, data) if (data := versioning.data_hash(workspace, name)) else None
    decided = inputs and _decision_on(journal, inputs)
    if decided and not force:
        headline = f"nothing is new. These data and parameters were last decided as: {decided}."
        return Summary(
            name,
            RetrainOutcome.UNCHANGED,
            headline,
            champion=journal.alias(CHAMPION),
            challenger=journal.alias(CHALLENGER),
            last_outcome=decided,
        )
    attempt = journal.begin(Retrain(inputs=inputs))
    try:
        with naming_a_full_disk():
            summary, inputs = _train_and_gate(context, journal, require_held, inputs, is_repeat=bool(decided))
    except BusyError as error:
        summary = Summary(name, RetrainOutcome.BUSY, str(error))
    except Exception as error:
        summary = _stopped(name, _explain(error, workspace))
    state = FINISHED if summary.outcome.is_decision else FAILED
    journal.end(attempt, state, inputs=inputs, outcome=summary.outcome, version=summary.challenger)
    if summary.outcome.is_decision:
        versioning.commit_history(journal)
    return replace(summary, champion=journal.alias(CHAMPION))


def _train_and_gate(
    context: Context,
    journal: Journal,
    require_held: Callable[[], None],
    inputs: str | None,
    *,
    is_repeat: bool,
) -> tuple[Summary, str | None]:
    workspace, study = context.workspace, context.study
    versioning.catch_up_ledger(journal)
    if any(map(study.is_own_alias, study.starts())):
        # A champion that came of these very inputs, before a kill or a forced repeat, is no new start.
        made_from = [move.inputs for move in journal.all(ChampionChange)][-1:]
        fingerprint.run(context, follow_own_alias=inputs is None or made_from != [inputs])
    reproduce(workspace, [study])
    inputs = inputs or inputs_hash(context, dvc_hashes(workspace, study.name)["data"])
    version = publish(workspace, study).version
    require_held()
    commit, moves = versioning.keep_version(journal), journal.all(ChampionChange)
    last = moves[-1] if moves and moves[-1].version == journal.alias(CHAMPION) else None
    if last and (last.version, last.inputs) == (version, inputs) and not is_repeat:
        # The first champion, or the work of a run that was killed before it could say so.
        summary = promotion_summary(study.name, last, latest_gate_decision(journal, version, last.previous))
    else:
        summary = gate_and_promote(journal, study, version, require_held, inputs)
    return replace(summary, commit=commit), inputs


def _decision_on(journal: Journal, inputs: str) -> str | None:
    """An attempt that was cut short has work left, whatever it had done by then."""
    if attempts := [each for each in journal.all(Retrain, None) if each.inputs == inputs]:
        return attempts[-1].outcome if attempts[-1].state == FINISHED else None
    first = (
        move.action
        for move in journal.all(ChampionChange)
        if (move.action, move.inputs) == (Action.FIRST, inputs)
    )
    return next(first, None)


def _explain(error: Exception, workspace: Workspace) -> RetrainOutcome:
    if isinstance(error, InputError | StageError):
        complain(f"error: {error}")
        return RetrainOutcome.INVALID if isinstance(error, InputError) else RetrainOutcome.FAILED
    log = workspace.log("retrain-failure")
    complain(f"error: {type(error).__name__}: {error}")
    with suppress(OSError):  # the disk may be full
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("".join(traceback.format_exception(error)))
        complain(f"The traceback is in {log}")
    return RetrainOutcome.FAILED


def _stopped(name: str, outcome: RetrainOutcome) -> Summary:
    return Summary(name, outcome, _STOPPED[outcome])
