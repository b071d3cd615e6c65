"""`chordae retrain`, `promote` and `rollback`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Exit, Option

from chordae.core.console import complain, noise_to, say
from chordae.core.workspace import Workspace

Reason = Annotated[str | None, Option(metavar="TEXT", help="Why. It is recorded in MLflow.")]
Who = Annotated[str | None, Option("--by", metavar="NAME", help="Who. Default: git's user, or the account.")]
Webhook = Annotated[
    str | None, Option(metavar="URL", envvar="CHORDAE_WEBHOOK_URL", help="Also post each summary here.")
]


def retrain(
    study: Annotated[str | None, Argument(help="One study. All of them if left out.")] = None,
    force: Annotated[
        bool,
        Option("--force", help="Even if these data and parameters have a decision, as after an upgrade."),
    ] = False,
    webhook: Webhook = None,
) -> None:
    """Train on whatever is new, and promote the result if it passes the gate.

    Prints a line of JSON for each study. Exits with 0 if promoted or nothing is new, 1 on a failure,
    2 on bad input, 3 if refused, 4 if undecided, 5 if awaiting approval, and 75 if another is running.
    """
    from chordae.operations.promotion import retraining
    from chordae.operations.promotion.webhook import check_address, post
    from chordae.tracking.decisions.records import Outcome

    if webhook:
        check_address(webhook)
    workspace, summaries = Workspace.find(), []
    for name in [study] if study else retraining.studies_in(workspace):
        with output_to_stderr():
            summaries.append(summary := retraining.retrain(workspace, name, force=force))
        complain(summary.text)
        say(json.dumps(summary.as_json()))
        if webhook:
            post(webhook, summary.as_json())
    raise Exit(min(summaries, key=lambda each: list(Outcome).index(each.outcome)).status)


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """So that standard output holds the JSON alone."""
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


def promote(
    model: Annotated[
        str | None, Argument(help="NAME/VERSION or NAME@ALIAS. Default: the study's challenger.")
    ] = None,
    reason: Reason = None,
    override: Annotated[
        bool, Option("--override", help="Although it has not passed the gate. Needs --reason.")
    ] = False,
    who: Who = None,
) -> None:
    """Make a version the champion, if it passes the gate."""
    from chordae.operations.promotion import manual
    from chordae.tracking.server import any_workspace

    workspace = any_workspace()
    with noise_to(workspace.log("promote")):
        summary = manual.promote(workspace, model, manual.Signature(who, reason), override=override)
    say(summary.text)
    if summary.status:
        say("To promote it all the same, give --override and --reason.")
    raise Exit(summary.status)


def rollback(
    name: Annotated[str | None, Argument(help="The model. Default: the workspace's one study.")] = None,
    reason: Reason = None,
    to: Annotated[
        int | None, Option(min=1, metavar="VERSION", help="A former champion. Default: the one before.")
    ] = None,
    who: Who = None,
) -> None:
    """Return to a former champion. It needs --reason."""
    from chordae.operations.promotion import manual
    from chordae.tracking.server import any_workspace

    workspace = any_workspace()
    with noise_to(workspace.log("rollback")):
        summary = manual.rollback(workspace, name, manual.Signature(who, reason), to)
    say(summary.text)
