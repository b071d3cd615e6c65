"""Retraining, moving the champion, and keeping the registry and its backups."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from chordae.api.arguments import PathLike, as_path
from chordae.api.calls import in_own_process, in_this_process
from chordae.core.console import noise_to
from chordae.core.errors import error_for
from chordae.core.workspace import Workspace
from chordae.study.workspace.access import protect_output

if TYPE_CHECKING:
    from chordae.operations.promotion.summary import Summary


@dataclass(frozen=True)
class RegisteredModel:
    versions: list[int]
    champion: int | None


@in_own_process
def retrain(
    study: str | None = None,
    *,
    force: bool = False,
    webhook: str | None = None,
    check: bool = True,
    workspace: PathLike | None = None,
) -> "dict[str, Summary]":
    """Train one study, or all, on whatever is new, and promote each result that passes the gate.

    Returns a summary by study, with its `outcome`, `reasons`, `champion` and `challenger`. A refusal by the
    gate is an outcome, and no error. A retrain that reaches no decision raises one, unless `check` is false.
    """
    from chordae.operations.promotion import retraining
    from chordae.operations.promotion.webhook import post

    address, found, summaries = webhook_address(webhook), Workspace.find(), {}
    for name in [study] if study else retraining.studies_in(found):
        summaries[name] = summary = retraining.retrain(found, name, force=force)
        if address:
            post(address, summary.as_json())
        if check and not summary.outcome.is_decision:
            raise error_for(summary.status, summary.text)
    return summaries


def webhook_address(given: str | None) -> str | None:
    from chordae.operations.promotion.webhook import check_address

    if address := os.environ.get("CHORDAE_WEBHOOK_URL") if given is None else given:
        check_address(address)
    return address


@in_own_process
def promote(
    model: str | None = None,
    *,
    reason: str | None = None,
    override: bool = False,
    by: str | None = None,
    workspace: PathLike | None = None,
) -> "Summary":
    """Make a version the champion, if it passes the gate. By default, the study's challenger.

    `override` promotes it anyway, and needs a `reason`. Returns a summary, as `retrain` does.
    """
    from chordae.operations.promotion import manual
    from chordae.tracking.server import any_workspace

    with noise_to((found := any_workspace()).log("promote")):
        return manual.promote(found, model, manual.Signature(by, reason), override=override)


@in_own_process
def rollback(
    name: str | None = None,
    *,
    reason: str | None = None,
    to: Annotated[int, Field(ge=1)] | None = None,
    by: str | None = None,
    workspace: PathLike | None = None,
) -> "Summary":
    """Return to a former champion: version `to`, or else the one before. It needs a `reason`."""
    from chordae.operations.promotion import manual
    from chordae.tracking.server import any_workspace

    with noise_to((found := any_workspace()).log("rollback")):
        return manual.rollback(found, name, manual.Signature(by, reason), to)


@in_own_process
def sync(*, workspace: PathLike | None = None) -> dict[str, RegisteredModel]:
    """Bring MLflow and registry/ into agreement. Returns each model's `versions` and `champion`."""
    from chordae.tracking.history.recording import record_history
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
def backup(file: PathLike, *, workspace: PathLike | None = None) -> str:
    """Save the scoring log, and whom recalibrations were fitted on, in a new ZIP file. Says what it holds."""
    from chordae.operations.drift.backup import back_up

    protect_output(as_path(file), [(found := Workspace.find()).state])
    return back_up(found, as_path(file))


@in_this_process
def restore(file: PathLike, *, workspace: PathLike | None = None) -> str:
    """Add what `backup` saved to the workspace. Nothing is removed. Says what was added."""
    from chordae.operations.drift.backup import restore_from

    return restore_from(Workspace.find(), as_path(file))
