"""`chordae import` and `chordae transport`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import chordae
from chordae.cli import options
from chordae.core.console import say


class Recalibration(StrEnum):
    PLATT = "platt"
    PRIOR_SHIFT = "prior_shift"


def import_(
    file: Annotated[Path, Argument(help="A checkpoint, as its authors released it.")],
    pipeline: Annotated[str, Option(help="The pipeline whose network it is, such as ecg-shd.")],
    name: Annotated[str, Option(help="The name to register it under.")],
) -> None:
    """Register someone else's checkpoint as a model version."""
    chordae.import_(**locals())


def transport(
    model: options.Model,
    data: Annotated[Path, Option(metavar="PATH", help="The other cohort: a manifest or a data set.")],
    out: options.Out,
    dataset: options.Dataset = "manifest",
    label: options.LabelColumns = None,
    definitions: Annotated[
        Path | None, Option(metavar="FILE", help="Label definitions, in place of the data set's own.")
    ] = None,
    source: Annotated[
        Path | None,
        Option(metavar="PATH", help="Predictions at the model's own site. Default: its study's test split."),
    ] = None,
    source_dataset: Annotated[
        str | None, Option(metavar="NAME", help="Score --source as a data set with this layout.")
    ] = None,
    register: Annotated[
        Literal["platt", "prior_shift"] | None,
        Option(help="Also register a version that is recalibrated in this way."),
    ] = None,
    name: Annotated[str | None, Option(help="The name to register it under. Default: the model's.")] = None,
    max_unreadable: options.MaxUnreadable = None,
    by: options.By = None,
    prior: options.Priors = None,
    threshold: options.Thresholds = None,
    split: Annotated[str | None, Option(metavar="NAME", help="Only this split of the cohort.")] = None,
    sensitivity: Annotated[float, Option(min=0.01, max=1, help=options.SENSITIVITY)] = 0.9,
    bootstrap: options.Resamples = 2000,
    seed: options.Seed = 0,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    kind: options.Kinds = None,
) -> None:
    """Validate a frozen model on another cohort, and recalibrate it."""
    say(chordae.transport(**locals()).summary)
