"""`chordae retrain`, `promote`, `rollback`, `sync`, `backup` and `restore`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import chordae
from chordae.cli.options import Studies, Webhook
from chordae.core.console import complain, output_to_stderr, say
from chordae.core.workspace import Workspace

Reason = Annotated[str | None, Option(metavar="TEXT", help="The reason, which is recorded in MLflow.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who decided. Default: git's user, or the account.")]


def retrain(
    study: Studies = None,
    force: Annotated[
        bool,
        Option("--force", help="Retrain even if the data and parameters are unchanged, as after an upgrade."),
    ] = False,
    webhook: Webhook = None,
) -> None:
    """Train on whatever is new, and promote the result if it passes the gate.

    Prints a line of JSON for each study. Exits with 0 if promoted or nothing is new, 1 on a failure,
    2 on bad input, 3 if refused, 4 if undecided, 5 if awaiting approval, and 75 if another is running.
    """
    from chordae.operations.promotion.retraining import studies_in
    from chordae.tracking.decisions.records import Outcome

    summaries = []
    for name in [study] if study else studies_in(Workspace.find()):  # each is printed as soon as it ends
        with output_to_stderr():
            summaries.append(
                summary := chordae.retrain(name, force=force, webhook=webhook, check=False)[name]
            )
        complain(summary.text)
        say(json.dumps(summary.as_json()))
    raise Exit(min(summaries, key=lambda each: list(Outcome).index(each.outcome)).status)


def promote(
    model: Annotated[
        str | None, Argument(help="NAME/VERSION or NAME@ALIAS. Default: the study's challenger.")
    ] = None,
    reason: Reason = None,
    override: Annotated[
        bool, Option("--override", help="Promote it even if it has not passed the gate. Needs --reason.")
    ] = False,
    by: By = None,
) -> None:
    """Make a version the champion, if it passes the gate."""
    summary = chordae.promote(**locals())
    say(summary.text)
    if summary.status:
        say("To promote it all the same, give --override and --reason.")
    raise Exit(summary.status)


def rollback(
    name: Annotated[str | None, Argument(help="The model. Default: the workspace's only study.")] = None,
    reason: Reason = None,
    to: Annotated[
        int | None, Option(min=1, metavar="VERSION", help="A former champion. Default: the one before.")
    ] = None,
    by: By = None,
) -> None:
    """Return to a former champion. It needs --reason."""
    say(chordae.rollback(**locals()).text)


def sync() -> None:
    """Bring MLflow and registry/, which git and DVC carry, up to date with each other."""
    for name, model in (models := chordae.sync()).items():
        champion = f", and version {model.champion} is the champion" if model.champion else ""
        say(f"{name} has versions {', '.join(map(str, model.versions)) or 'none'}{champion}.")
    say("Commit any change in registry/, and run `dvc push`." if models else "No model is registered.")


def backup(file: Annotated[Path, Argument(help="A new ZIP file. It will name patients.")]) -> None:
    """Save what git and DVC do not carry: the scoring log, and the patients of each recalibration."""
    say(f"Saved {chordae.backup(file)} in {file}.")


def restore(file: Annotated[Path, Argument(help="The file that `chordae backup` wrote.")]) -> None:
    """Add a backup's scoring log and recalibrations to this workspace's. Nothing is removed."""
    say(f"Added {chordae.restore(file)}.")
