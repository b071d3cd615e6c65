"""Keeps the data, the ledger and the history where the next command finds them, perhaps in another clone."""

import shutil

from mlflow.exceptions import MlflowException

from chordae.cohort.ledger import Ledger, ledger_path
from chordae.core.console import complain
from chordae.core.errors import InputError
from chordae.core.files import atomic_file
from chordae.core.hashing import dvc_hash
from chordae.core.workspace import Workspace
from chordae.tracking.decisions.journal import CHAMPION, Journal
from chordae.tracking.decisions.leakage import ledger_hash
from chordae.tracking.dvc import dvc_repo, fetch_by_hash
from chordae.tracking.git import commit_files, is_committed
from chordae.tracking.history.saving import record_history

_LEDGER_TAG = "chordae.ledger"  # on the registered model: DVC's hash of the last retrain's ledger


def data_hash(workspace: Workspace, study: str) -> str | None:
    """As DVC would record it now. None before a synthetic cohort is drawn."""
    if not workspace.data(study).exists():
        return None
    with dvc_repo(workspace) as repo:
        ingest = repo.stage.load_one(str(workspace.root / "dvc.yaml"), f"ingest@{study}")
        return next(dep for dep in ingest.deps if dep.def_path == f"data/{study}").get_hash().value


def catch_up_ledger(journal: Journal) -> None:
    """A clone that is behind would draw the splits of recent patients a second time."""
    model, champion = journal.model(), journal.alias(CHAMPION)
    cited = model.tags.get(_LEDGER_TAG) if model else None
    if champion and not cited:
        cited = ledger_hash(journal, champion)
    path = ledger_path(journal.workspace, journal.name)
    own = Ledger.load(path) if path.exists() else None
    if not cited or (own and cited == dvc_hash(path)):
        return
    file = fetch_by_hash(journal.workspace, cited)
    if file is None:
        if own and cited in own.lineage:
            return
        raise InputError(
            f"MLflow's {journal.name} was last trained under a ledger ({cited}) that is not here, nor in the "
            "DVC remote. Run `dvc push` where it was made: without it, patients could change split."
        )
    latest = Ledger.load(file)
    if own and own.extends(latest):
        return
    if own and not latest.extends(own):
        moved = sum(latest.splits.get(patient, split) != split for patient, split in own.splits.items())
        raise InputError(
            f"{path} and the ledger that MLflow's {journal.name} was trained under have parted ways, and "
            f"{moved} patients differ in split. Return to the dvc.lock of that training and run `dvc pull`, "
            "or start a study under a new name."
        )
    with atomic_file(path) as draft:
        shutil.copyfile(file, draft)


def keep_version(journal: Journal) -> str | None:
    """Push to any DVC remote, and commit to git. Returns the commit."""
    workspace, name = journal.workspace, journal.name
    _push_versions(workspace, f"{workspace.root / 'dvc.yaml'}:register@{name}")
    journal.client.set_registered_model_tag(name, _LEDGER_TAG, dvc_hash(ledger_path(workspace, name)))
    record_history(journal.client, workspace)
    if not (workspace.root / (pointer := f"data/{name}.dvc")).exists():  # a study that draws its own cohort
        return None
    paths = ["dvc.lock", "params.yaml", pointer, *workspace.history_paths()]
    commit = commit_files(workspace, paths, f"Retrain {name}")
    if commit is None:
        complain("warning: git would not commit the new version of the data. DVC and MLflow have it.")
    return commit


def commit_history(journal: Journal) -> None:
    """MLflow has the decision by now, so a fault here must not pass for its failure."""
    workspace, name = journal.workspace, journal.name
    try:
        if not record_history(journal.client, workspace) or workspace.is_demo:
            return
    except (InputError, MlflowException, OSError) as error:
        complain(f"warning: registry/ is behind MLflow until `chordae sync` succeeds: {error}")
        return
    pointers = list(map(str, workspace.version_pointers()))
    try:
        if pointers and not is_committed(workspace, pointers):
            _push_versions(workspace)
    except Exception as error:  # each kind of remote raises its own
        complain(f"warning: run `dvc push` before `git push`, or clones will lack a version's files: {error}")
    message = f"Record the history of {name}\n\nThe champion is version {journal.alias(CHAMPION) or 'none'}."
    if commit_files(workspace, workspace.history_paths(), message) is None:
        complain("warning: git would not commit registry/. Commit it, or clones will miss this decision.")


def _push_versions(workspace: Workspace, *stages: str) -> None:
    """Before a commit that cites them, since a clone can take up a history only with all its files."""
    with dvc_repo(workspace) as repo:
        if repo.config["core"].get("remote"):
            repo.push([*stages, *map(str, workspace.version_pointers())], with_deps=True)
