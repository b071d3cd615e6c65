"""Retraining, moving the champion, and keeping the registry and its backups."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from chordae.api import options
from chordae.api.arguments import (
    Option,
    PathLike,
    as_path,
)
from chordae.api.decorators import in_own_process, in_this_process
from chordae.core.console import noise_to
from chordae.core.errors import error_for
from chordae.core.workspace import Workspace
from chordae.study.workspace.access import protect_output

if TYPE_CHECKING:
    from chordae.operations.promotion.summary import Summary

Reason = Annotated[str | None, Option("The reason, which is recorded in MLflow.", "TEXT")]
By = Annotated[str | None, Option("Who decided. Default: git's user, or the account.", "NAME")]


@dataclass(frozen=True)
class RegisteredModel:
    versions: list[int]
    champion: int | None


@in_own_process
def retrain(
    study: options.Studies = None,
    *,
    force: Annotated[
        bool, Option("Retrain even if the data and parameters are unchanged, as after an upgrade.")
    ] = False,
    webhook: options.Webhook = None,
    check: options.Check = True,
    workspace: options.Workspace = None,
) -> "dict[str, Summary]":
    """Train on whatever is new, and promote the result if it passes the gate.

    Returns a summary by study, with its `outcome`, `reasons`, `champion` and `challenger`. A refusal by the
    gate is an outcome, and not a failure. With `train.start_from: STUDY@champion`, training continues from
    the champion's weights.
    """
    from chordae.operations.promotion import retraining
    from chordae.operations.promotion.webhook import check_address, post

    if webhook:
        check_address(webhook)
    found, summaries = Workspace.find(), {}
    for name in [study] if study else retraining.studies_in(found):
        summaries[name] = summary = retraining.retrain(found, name, force=force)
        if webhook:
            post(webhook, summary.as_json())
        if check and not summary.outcome.is_decision:
            raise error_for(summary.status, summary.text)
    return summaries


@in_own_process
def promote(
    model: Annotated[
        str | None, Option("NAME/VERSION or NAME@ALIAS. Default: the study's challenger.")
    ] = None,
    *,
    reason: Reason = None,
    override: Annotated[
        bool, Option("Promote it even if it has not passed the gate. Needs --reason.")
    ] = False,
    by: By = None,
    workspace: options.Workspace = None,
) -> "Summary":
    """Make a version the champion, if it passes the gate.

    Returns a summary, as `retrain` does.
    """
    from chordae.operations.promotion import manual
    from chordae.tracking.server import any_workspace

    with noise_to((found := any_workspace()).log("promote")):
        return manual.promote(found, model, manual.SignOff(by, reason), override=override)


@in_own_process
def rollback(
    name: Annotated[str | None, Option("The model. Default: the workspace's only study.")] = None,
    *,
    reason: Reason = None,
    to: Annotated[int | None, Option("A former champion. Default: the one before.", "VERSION", min=1)] = None,
    by: By = None,
    workspace: options.Workspace = None,
) -> "Summary":
    """Return to a former champion. It needs a reason.

    Returns a summary, as `retrain` does.
    """
    from chordae.operations.promotion import manual
    from chordae.tracking.server import any_workspace

    with noise_to((found := any_workspace()).log("rollback")):
        return manual.rollback(found, name, manual.SignOff(by, reason), to)


@in_own_process
def sync(*, workspace: options.Workspace = None) -> dict[str, RegisteredModel]:
    """Bring MLflow and registry/, which git and DVC carry, up to date with each other.

    Returns each model's `versions` and `champion`.
    """
    from chordae.tracking.history.saving import record_history
    from chordae.tracking.registry import champion_of, versions_of
    from chordae.tracking.server import connect

    with noise_to((found := Workspace.find()).log("sync")):
        client = connect(found)
        return {
            name: RegisteredModel(
                [int(v.version) for v in versions_of(client, name)], champion_of(client, name)
            )
            for name in record_history(client, found)
        }


@in_this_process
def backup(
    file: Annotated[PathLike, Option("A new ZIP file. It will name patients.")],
    *,
    workspace: options.Workspace = None,
) -> str:
    """Save what git and DVC do not carry: the scoring log, and the patients of each recalibration.

    Returns what it holds, in words.
    """
    from chordae.operations.drift.backup import back_up

    protect_output(as_path(file), [(found := Workspace.find()).state])
    return back_up(found, as_path(file))


@in_this_process
def restore(
    file: Annotated[PathLike, Option("The file that `chordae backup` wrote.")],
    *,
    workspace: options.Workspace = None,
) -> str:
    """Add a backup's scoring log and recalibrations to this workspace's. Nothing is removed.

    Returns what was added, in words.
    """
    from chordae.operations.drift.backup import restore_from

    return restore_from(Workspace.find(), as_path(file))
