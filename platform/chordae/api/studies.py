"""Making, opening and running a study."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from chordae.api import life_cycle, models, options
from chordae.api.arguments import (
    Names,
    Option,
    PathLike,
    TableLike,
    as_list,
    as_path,
    as_table,
    as_text,
    coding_of,
    grade_options,
    protect_copies_of,
)
from chordae.api.decorators import at_workspace_root, in_own_process, in_this_process
from chordae.api.results import StudyResult, report_files
from chordae.core.console import noise_to, say
from chordae.core.errors import InputError, first_few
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
    folder: Annotated[PathLike, Option("A new or empty folder.", "DIR")],
    *,
    pipeline: Annotated[str, Option("The pipeline, such as lung-mil. The study takes its name.")],
    dataset: options.Dataset = "manifest",
    data: Annotated[
        TableLike | None,
        Option("A manifest or a data set, here or under s3://. Default: a synthetic cohort."),
    ] = None,
    label: Annotated[
        Names,
        Option(
            "A column to predict, as COLUMN[:KIND], or a mask's structure, as NAME=VALUE, where the value "
            "may be a number, a colour or a name in the files. May be repeated."
        ),
    ] = None,
    grades: options.Grades = None,
    cut_off: options.CutOffs = None,
    unit: options.Unit = None,
    preset: Annotated[str, Option("The starting parameters: small, for two CPU cores, or paper.")] = "small",
    minutes: Annotated[
        float | None,
        Option(
            "The most time that `run` may take here. The small preset is suited to it. Default: 30.", min=1
        ),
    ] = None,
    start_from: Annotated[
        PathLike | None,
        Option(
            "Fine-tune this: NAME@ALIAS or NAME/VERSION, after any FOLDER: of another workspace; a model's "
            "folder; or a checkpoint file.",
            "MODEL",
        ),
    ] = None,
    other_site: Annotated[
        bool, Option("The patient_ids of --start-from are unrelated to these, even where they match.")
    ] = False,
    split: Annotated[
        Literal["cross-validation", "held-out"] | None,
        Option("Test every patient once, or hold some out. Default: cross-validation for a small cohort."),
    ] = None,
    in_place: Annotated[
        bool, Option("Track the files' hashes and copy nothing, as for any data set over 5 GiB.")
    ] = False,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
) -> Study:
    """Make a git and DVC workspace with one study."""
    from chordae.model.pinned_start import OTHER_SITE
    from chordae.study.workspace.creation import create_workspace

    if other_site and not start_from:
        raise InputError("--other-site needs --start-from.")
    root = as_path(folder)
    protect_copies_of(data)
    given = as_text(data) if isinstance(data, str) else as_table(data, "data")
    account = create_workspace(
        root,
        pipeline,
        dataset,
        given,
        as_list(label),
        preset,
        grades=grade_options(grades),
        cut_offs=as_list(cut_off),
        coding=coding_of(missing_code, true_value),
        in_place=in_place,
        split=split,
        unit=unit,
        minutes=minutes,
        start_from=as_text(start_from) + OTHER_SITE * other_site if start_from else None,
    )
    say(f"Made the study {pipeline}{'' if given else ', on a synthetic cohort'}. See params.yaml.")
    say("\n".join(account))
    return Study(root.resolve(), pipeline)


@in_this_process
def open(
    workspace: options.Workspace = None,
    study: Annotated[str | None, Option("Its name. Default: the workspace's only study.")] = None,
) -> Study:
    """Open a study in an existing workspace."""
    from chordae.core.params_file import read_params

    found = Workspace.find()
    names = list(read_params(found.params))
    if study not in names and (study or len(names) > 1):
        fault = f"has no study {study!r}" if study else "has several studies"
        raise InputError(f"{found.root} {fault}. Name one of: {first_few(names)}.")
    return Study(found.root, study or names[0])


@in_own_process
def run(
    study: options.Studies = None,
    *,
    parallel: Annotated[
        int,
        Option(
            "How many studies may run side by side, on Linux without a GPU. Each needs its own memory.", min=1
        ),
    ] = 1,
    workspace: options.Workspace = None,
) -> dict[str, StudyResult]:
    """Bring studies up to date with `dvc repro`, register them, and summarise.

    Returns the results by study. Only the stages that are out of date run. One that fails raises InputError
    or StageError, and the next call resumes from there.
    """
    from chordae.core.params_file import read_params
    from chordae.study.dvc_repro import reproduce
    from chordae.study.loading import load_study
    from chordae.study.publishing import check_histories, publish
    from chordae.study.workspace.summary import summarise
    from chordae.tracking.decisions.locks import run_lock

    results = {}
    with at_workspace_root() as found:
        names = [study] if study else list(read_params(found.params))
        studies = [load_study(found.params, name) for name in names]
        with run_lock(found):
            with noise_to(found.log("history")):
                check_histories(found, names)
            reproduce(found, studies, parallel)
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
def stage(
    name: Annotated[str, Option("The stage, such as train.")],
    study: Annotated[str, Option("The study that it belongs to.")],
    *,
    workspace: options.Workspace = None,
) -> None:
    """Run one stage of a study, as dvc.yaml does. DVC records nothing of it, so prefer `run`."""
    from chordae.study.stages.running import run_stage

    with at_workspace_root() as found:
        run_stage(found, name, study)


@in_own_process
def source(
    study: Annotated[str, Option("A study whose data was left in place.")],
    folder: Annotated[PathLike, Option("Where that data is: on this machine, or under s3://.")],
    *,
    update: Annotated[bool, Option("Accept changed, new and missing files.")] = False,
    workspace: options.Workspace = None,
) -> int:
    """Say where data that was too large to copy is, and check it against its inventory.

    Returns the number of files.
    """
    from chordae.study.workspace.inventory import link_source
    from chordae.tracking.dvc import dvc_repo

    found = Workspace.find()
    if not found.inventory(study).exists():
        raise InputError(f"data/{study} holds no inventory. Its data was copied, or awaits `dvc pull`.")
    files = link_source(found, study, as_text(folder), accept_changes=update)
    if update:
        with noise_to(found.log("source")), dvc_repo(found) as repo:
            repo.add(str(found.data(study)))
    return files


@in_own_process
def ui(
    *,
    port: Annotated[int, Option("A port on 127.0.0.1.", min=1, max=65535)] = 5000,
    workspace: options.Workspace = None,
) -> None:
    """Show this workspace's runs and models in MLflow, until interrupted."""
    from chordae.tracking.ui import serve_ui

    serve_ui(port)
