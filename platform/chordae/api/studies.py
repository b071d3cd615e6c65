"""Making, opening and running a study."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from chordae.api import life_cycle, models
from chordae.api.arguments import Names, PathLike, as_list, as_path
from chordae.api.calls import at_workspace_root, in_own_process, in_this_process
from chordae.api.results import StudyResult, report_files
from chordae.api.tables import TableLike, as_table, protect_copies_of
from chordae.core.console import noise_to, say
from chordae.core.errors import InputError, first_few
from chordae.core.params_file import read_params
from chordae.core.workspace import Workspace

if TYPE_CHECKING:
    from chordae.operations.promotion.summary import Summary


@dataclass(frozen=True)
class Study:
    """One study in a workspace, from `init` or `open`. Its parameters are in the workspace's params.yaml."""

    workspace: Path
    """The workspace's folder."""
    name: str
    """Its key in params.yaml, and the name of its model."""

    def run(self) -> StudyResult:
        """Run the stages that are out of date, and register the model. See `chordae.run`."""
        return run(self.name, workspace=self.workspace)[self.name]

    def retrain(self, *, force: bool = False, webhook: str | None = None) -> "Summary":
        """Train on whatever is new, and promote the result if it passes the gate. See `chordae.retrain`."""
        return life_cycle.retrain(self.name, force=force, webhook=webhook, workspace=self.workspace)[
            self.name
        ]

    def load(self, version: str | int = "champion") -> models.Model:
        """The study's model, by alias or by version number."""
        separator = "/" if str(version).isdigit() else "@"
        return models.load(f"{self.name}{separator}{version}", workspace=self.workspace)


@in_own_process
def init(
    folder: PathLike,
    *,
    pipeline: str,
    dataset: str = "manifest",
    data: TableLike | None = None,
    label: Names = None,
    preset: str = "small",
    in_place: bool = False,
) -> Study:
    """Make a git and DVC workspace with one study, in a new or empty folder.

    `data` is a manifest, or the folder of a public `dataset`. Without it, the cohort is synthetic. `label`
    names the columns to predict, each as COLUMN or COLUMN:KIND. The study takes the pipeline's name.
    """
    from chordae.study.workspace.creation import create_workspace

    root = as_path(folder)
    protect_copies_of(data)
    # Text stays text, since a Path would spoil s3://.
    given = os.path.expanduser(data) if isinstance(data, str) else as_table(data, "data")  # noqa: PTH111
    account = create_workspace(root, pipeline, dataset, given, as_list(label), preset, in_place=in_place)
    say(f"Made the study {pipeline}{'' if given else ', on a synthetic cohort'}. See params.yaml.")
    say("\n".join(account))
    return Study(root.resolve(), pipeline)


@in_this_process
def open(workspace: PathLike = ".", study: str | None = None) -> Study:
    """A study in an existing workspace. Name the `study` if the workspace has several."""
    found = Workspace.find()
    names = list(read_params(found.params))
    if study not in names and (study or len(names) > 1):
        fault = f"has no study {study!r}" if study else "has several studies"
        raise InputError(f"{found.root} {fault}. Name one of: {first_few(names)}.")
    return Study(found.root, study or names[0])


@in_own_process
def run(study: str | None = None, *, workspace: PathLike | None = None) -> dict[str, StudyResult]:
    """Bring one study up to date, or all of them, and register the models. Returns the results by study.

    Only the stages that are out of date run. One that fails raises InputError or StageError, and the next
    call resumes from there.
    """
    from chordae.study.loading import load_study
    from chordae.study.publishing import check_histories, publish
    from chordae.study.reproduction import reproduce
    from chordae.study.workspace.summary import summarise
    from chordae.tracking.decisions.locks import run_lock

    results = {}
    with at_workspace_root() as found:
        names = [study] if study else list(read_params(found.params))
        studies = [load_study(found.params, name) for name in names]
        with run_lock(found):
            with noise_to(found.log("history")):
                check_histories(found, names)
            reproduce(found, studies)
            for each in studies:
                with noise_to(found.log(f"{each.name}/reconcile")):
                    publication = publish(found, each)
                say(summary := summarise(found, each, publication))
                folder = found.results(each.name)
                tables = [*sorted(folder.glob("report/*.csv")), folder / "predictions" / "predictions.csv"]
                results[each.name] = StudyResult(
                    summary=summary.strip(),
                    folder=folder / "report",
                    model=f"{publication.model}/{publication.version}",
                    _files=report_files(folder / "report", tables),
                )
    return results


@in_own_process
def stage(name: str, study: str, *, workspace: PathLike | None = None) -> None:
    """Run one stage of a study, as dvc.yaml does. DVC records nothing of it, so prefer `run`."""
    from chordae.study.stages.running import run_stage

    with at_workspace_root() as found:
        run_stage(found, name, study)


@in_own_process
def source(study: str, folder: PathLike, *, update: bool = False, workspace: PathLike | None = None) -> int:
    """Say where the data of a study made with `in_place` is, and check it against its inventory.

    With `update`, changed, new and missing files are accepted. Returns the number of files.
    """
    from chordae.study.workspace.inventory import link_source
    from chordae.tracking.dvc import dvc_repo

    found = Workspace.find()
    if not found.inventory(study).exists():
        raise InputError(f"data/{study} holds no inventory. Its data was copied, or awaits `dvc pull`.")
    files = link_source(found, study, os.path.expanduser(folder), accept_changes=update)  # noqa: PTH111
    if update:
        with noise_to(found.log("source")), dvc_repo(found) as repo:
            repo.add(str(found.data(study)))
    return files


@in_own_process
def ui(*, port: Annotated[int, Field(ge=1, le=65535)] = 5000, workspace: PathLike | None = None) -> None:
    """Serve the workspace's runs and models in MLflow, on 127.0.0.1, until interrupted."""
    from chordae.tracking.ui import serve_ui

    serve_ui(port)
