"""Keeps a study from joining another workspace's model of the same name on a shared server."""

from contextlib import suppress

from mlflow import MlflowClient

from chordae.cohort.ledger import Ledger, ledger_path
from chordae.core.errors import InputError
from chordae.core.hashing import dvc_hash
from chordae.core.params_file import check_name, read_params
from chordae.core.workspace import Workspace
from chordae.tracking.dvc import fetch_by_hash
from chordae.tracking.registry import versions_of
from chordae.tracking.versions import DATA_TAG, LEDGER_TAG


def refuse_name_clashes(client: MlflowClient, workspace: Workspace) -> None:
    """For studies with no history yet. Once there is one, it says which model is theirs."""
    for study in studies_of(workspace):
        if workspace.history(study).exists():
            continue
        runs = (client.get_run(each.run_id) for each in versions_of(client, study) if each.run_id)
        cited = [run.data.tags for run in runs if LEDGER_TAG in run.data.tags]
        if cited and not any(_is_from_here(workspace, study, tags) for tags in cited):
            raise InputError(
                f"the MLflow server has a model {study}, and neither its data nor its ledgers are this "
                f"workspace's. If it is another study, rename this one: in params.yaml, in dvc.yaml and with "
                f"`dvc move data/{study} data/NAME`. If it is the same, pull its registry/ with git."
            )


def studies_of(workspace: Workspace) -> list[str]:
    """None where params.yaml is absent or faulty, which must not hold up a rollback."""
    with suppress(InputError, FileNotFoundError):
        studies = list(read_params(workspace.params))
        for study in studies:
            check_name(study)
        return studies
    return []


def _is_from_here(workspace: Workspace, study: str, tags: dict[str, str]) -> bool:
    pointer, path = workspace.pointer(study), ledger_path(workspace, study)
    if DATA_TAG in tags and pointer.exists() and tags[DATA_TAG] in pointer.read_text():
        return True
    if path.exists() and tags[LEDGER_TAG] in (dvc_hash(path), *Ledger.load(path).lineage):
        return True
    return fetch_by_hash(workspace, tags[LEDGER_TAG]) is not None
