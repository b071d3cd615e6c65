"""The folders beside a history: each version's model, and each run with the ledger and predictions it cites.

DVC tracks each by a pointer of its own. They are named by content and never change, so clones cannot clash.
"""

import json
import shutil
from collections.abc import Collection
from pathlib import Path

from dvc.exceptions import CheckoutError, DvcException
from mlflow import MlflowClient

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.tracking.dvc import dvc_repo, fetch_by_hash
from chordae.tracking.dvc_writes import atomic_dvc_writes
from chordae.tracking.history.document import History, Run, model_folder, run_folder
from chordae.tracking.history.reading import MlflowHistory
from chordae.tracking.history.runs import copy_of, restore_run
from chordae.tracking.versions import LEDGER_TAG, LINEAGE_TAG, PREDICTIONS_TAG, download_version

# DVC would take /*/*/* to cover the folder of the pointers too, and never see them.
_IGNORED = "/*/*/?*\n!/*/*/*.dvc\n*.partial\n"


def pointer_of(folder: Path) -> Path:
    return folder.with_suffix(".dvc")


def ignore_folders(workspace: Workspace) -> None:
    """They name patients. DVC would list each in a .gitignore, on which clones would conflict."""
    workspace.registry.mkdir(exist_ok=True)
    with (workspace.registry / ".gitignore").open("a+") as listing:
        listing.seek(0)
        if _IGNORED not in (own := listing.read()):
            listing.write("\n" * bool(own) + _IGNORED)


def add_folders(client: MlflowClient, workspace: Workspace, name: str, reading: MlflowHistory) -> None:
    """Those that DVC does not track yet."""
    base, history = workspace.registry / name, reading.history
    wanted = {folder for folder in history.folders if not pointer_of(base / folder).exists()}
    ignore_folders(workspace)
    if not wanted:
        return
    for folder in wanted:
        shutil.rmtree(base / folder, ignore_errors=True)
    for folder, number in {model_folder(each.sha256): each.number for each in history.versions}.items():
        if folder in wanted:
            model = download_version(client, client.get_model_version(name, str(number)))
            shutil.copytree(model, base / folder / "model")
    for first, run_id in reading.run_ids.items():
        if (folder := run_folder(first)) in wanted:
            _write_run(client, workspace, run_id, base / folder)
    with dvc_repo(workspace) as repo, atomic_dvc_writes():
        repo.add([str(base / folder) for folder in sorted(wanted)], relink=False)


def remove_spare_folders(base: Path, history: History) -> None:
    """Those of deleted versions and replaced evaluations, which `dvc gc` may then free."""
    for pointer in base.glob("*/*.dvc"):
        if (folder := pointer.with_suffix("")).relative_to(base).as_posix() not in history.folders:
            shutil.rmtree(folder, ignore_errors=True)
            pointer.unlink()


def check_out(workspace: Workspace, name: str, folders: Collection[str]) -> None:
    """As DVC recorded them, from its cache or else its remote."""
    pointers = [str(pointer_of(workspace.registry / name / folder)) for folder in sorted(folders)]
    if not pointers:
        return
    with dvc_repo(workspace.original) as repo:
        try:
            try:
                repo.checkout(pointers, force=True)
            except CheckoutError:
                repo.pull(pointers, force=True)
        except DvcException as error:
            raise InputError(
                f"registry/{name}/history.json cites files that DVC cannot give: {error}\n"
                "Run `chordae sync` and `dvc push` where the versions were made, commit registry/, and pull."
            ) from None


def restore_run_from(client: MlflowClient, folder: Path) -> str:
    return restore_run(client, Run(**json.loads((folder / "run.json").read_bytes())), folder / "artifacts")


def _write_run(client: MlflowClient, workspace: Workspace, run_id: str, folder: Path) -> None:
    run = copy_of(client, client.get_run(run_id))
    (folder / "artifacts").mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(run.model_dump()))
    client.download_artifacts(run_id, "", str(folder / "artifacts"))
    # MLflow cites these by DVC's hash, under which they stay in its cache while this folder is tracked.
    for tag in (LEDGER_TAG, LINEAGE_TAG, PREDICTIONS_TAG):
        if tag in run.tags and (file := fetch_by_hash(workspace, run.tags[tag])):
            shutil.copyfile(file, folder / tag.removeprefix("dvc."))
