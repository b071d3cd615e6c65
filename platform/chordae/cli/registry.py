"""`chordae sync`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from chordae.core.console import noise_to, say
from chordae.core.workspace import Workspace


def sync() -> None:
    """Bring MLflow and registry/, which git and DVC carry, up to date with each other."""
    from chordae.tracking.history.recording import record_history
    from chordae.tracking.registry import champion_of, versions_of
    from chordae.tracking.server import connect

    workspace = Workspace.find()
    with noise_to(workspace.log("sync")):
        names = record_history(client := connect(workspace), workspace)
        for name in names:
            champion = champion_of(client, name)
            standing = f", and version {champion} is the champion" if champion else ""
            numbers = ", ".join(str(each.version) for each in versions_of(client, name))
            say(f"{name} has versions {numbers or 'none'}{standing}.")
    say("Commit any change in registry/, and run `dvc push`." if names else "No model is registered.")


def backup(file: Annotated[Path, Argument(help="A new ZIP file. It names patients.")]) -> None:
    """Save what git and DVC do not carry: the scoring log, and whom recalibrations were fitted on."""
    from chordae.operations.drift.backup import back_up
    from chordae.study.workspace.access import protect_output

    workspace = Workspace.find()
    protect_output(file, [workspace.state])
    say(f"Saved {back_up(workspace, file)} in {file}.")


def restore(file: Annotated[Path, Argument(help="What `chordae backup` wrote.")]) -> None:
    """Add a backup's scoring log and recalibrations to this workspace's. Nothing is removed."""
    from chordae.operations.drift.backup import restore_from

    say(f"Added {restore_from(Workspace.find(), file)}.")
