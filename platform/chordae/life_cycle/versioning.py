"""Keeps the data and the ledger where the next retrain finds them, which may be in another clone."""

import shutil
from dataclasses import replace

from dvc.repo import Repo

from chordae.cohort.ledger import Ledger, ledger_path
from chordae.console import complain
from chordae.errors import InputError
from chordae.life_cycle.exposure import ledger_hash
from chordae.life_cycle.journal import CHAMPION, Journal
from chordae.workspace.layout import Workspace
from chordae.workspace.provenance import commit_files, dvc_hash, fetched

_LEDGER_TAG = "chordae.ledger"  # on the registered model: DVC's hash of the last retrain's ledger


def data_hash(workspace: Workspace, study: str) -> str | None:
    """As DVC would record it now. None before a synthetic cohort is drawn."""
    if not workspace.data(study).exists():
        return None
    with Repo(str(workspace.root)) as repo:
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
    file = fetched(journal.workspace, cited)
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
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, draft := path.with_suffix(".draft"))
    draft.replace(path)


def open_gate(workspace: Workspace, study: str) -> None:
    """From now on the gate takes its share of new patients. A study's first cohort gives it none."""
    path = ledger_path(workspace, study)
    if path.exists() and (ledger := Ledger.load(path)).owed_to_gate is None:
        replace(ledger, owed_to_gate={}).save(path)


def keep_version(journal: Journal) -> str | None:
    """Push to any DVC remote, and commit to git. Returns the commit."""
    workspace, name = journal.workspace, journal.name
    with Repo(str(workspace.root)) as repo:
        if repo.config["core"].get("remote"):
            repo.push([f"{workspace.root / 'dvc.yaml'}:register@{name}"], with_deps=True)
    journal.client.set_registered_model_tag(name, _LEDGER_TAG, dvc_hash(ledger_path(workspace, name)))
    if not (workspace.root / (pointer := f"data/{name}.dvc")).exists():  # a study that draws its own cohort
        return None
    commit = commit_files(workspace, ["dvc.lock", "params.yaml", pointer], f"Retrain {name}")
    if commit is None:
        complain("warning: git would not commit the new version of the data. DVC and MLflow have it.")
    return commit
