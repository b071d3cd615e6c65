"""`chordae import` and `chordae transport`."""

import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chordae.cli.coding import Kinds, MissingCodes, TrueValues, coding_of
from chordae.cli.evaluation import By, Out, Priors, Resamples, Seed, Sensitivity, Thresholds, show
from chordae.core.console import say
from chordae.core.errors import InputError


class Recalibration(StrEnum):
    PLATT = "platt"
    PRIOR_SHIFT = "prior_shift"


def import_(
    file: Annotated[Path, Argument(help="A checkpoint, as its authors released it.")],
    pipeline: Annotated[str, Option(help="The pipeline whose network it is, such as ecg-shd.")],
    name: Annotated[str, Option(help="The name to register it under.")],
) -> None:
    """Register someone else's checkpoint as a model version."""
    from chordae.core.hashing import file_hash
    from chordae.model.saved import save_imported
    from chordae.pipeline import find_pipeline
    from chordae.tracking.importing import check_registry, register_folder

    if (importer := find_pipeline(pipeline).importer) is None:
        raise InputError(f"the pipeline {pipeline} knows no released checkpoint.")
    imported = importer.load()(file)
    check_registry(name)
    with tempfile.TemporaryDirectory() as scratch:
        save_imported(folder := Path(scratch, "model"), pipeline, imported)
        tags = {"kind": "import", "pipeline": pipeline, "checkpoint.sha256": file_hash(file)}
        publication = register_folder(folder, name, tags)
    say(f"Registered {publication.reference} ({publication.describe()}).")
    say(f"Labels: {', '.join(imported.data.labels)}")
    say("Its probabilities are as released, with no calibrator or threshold. See `chordae transport`.")


def transport(
    model: Annotated[str, Argument(help="NAME@ALIAS, NAME/VERSION, or a model's folder.")],
    data: Annotated[Path, Option(metavar="PATH", help="The other cohort: a manifest or a data set.")],
    out: Out,
    dataset: Annotated[str, Option(metavar="D", help="The layout of --data, as for init.")] = "manifest",
    label: Annotated[
        list[str] | None,
        Option(
            metavar="MODEL=COLUMN", help="The column for one of the model's labels. Default: its own name."
        ),
    ] = None,
    definitions: Annotated[
        Path | None, Option(metavar="FILE", help="Label definitions, in place of the data set's own.")
    ] = None,
    source: Annotated[
        Path | None,
        Option(metavar="PATH", help="Predictions at the model's own site. Default: its study's test split."),
    ] = None,
    source_dataset: Annotated[
        str | None, Option(metavar="D", help="Score --source as a data set of this layout.")
    ] = None,
    register: Annotated[
        Recalibration | None, Option(help="Also register a version that is recalibrated in this way.")
    ] = None,
    name: Annotated[str | None, Option(help="Its name. Default: the model's own.")] = None,
    max_unreadable: Annotated[
        float | None, Option(min=0, max=1, metavar="SHARE", help="Stop if more recordings cannot be read.")
    ] = None,
    by: By = None,
    prior: Priors = None,
    threshold: Thresholds = None,
    split: Annotated[str | None, Option(metavar="S", help="Only this split of the cohort.")] = None,
    sensitivity: Sensitivity = 0.9,
    bootstrap: Resamples = 2000,
    seed: Seed = 0,
    missing_code: MissingCodes = None,
    true_value: TrueValues = None,
    kind: Kinds = None,
) -> None:
    """Validate a frozen model on another cohort, and recalibrate it."""
    from chordae.operations.transport import running
    from chordae.operations.transport.sites import Request
    from chordae.study.workspace.access import protect_output
    from chordae.study.workspace.sources import files_of_cohort

    if source_dataset and not source:
        raise InputError("--source-dataset needs --source, the folder that holds it.")
    request = Request(
        dataset=dataset, path=data, definitions=definitions, by=by, split=split, max_unreadable=max_unreadable
    )
    given = running.Options(
        labels=label or (),
        priors=prior or (),
        thresholds=threshold or (),
        source=source,
        source_dataset=source_dataset,
        register=register and register.value,
        name=name,
        sensitivity=sensitivity,
        bootstrap=bootstrap,
        seed=seed,
        coding=coding_of(missing_code, true_value, kind),
    )
    protect_output(out, (file for each in (data, source) if each for file in files_of_cohort(each)))
    show(running.transport(model, request, given, out), out)
