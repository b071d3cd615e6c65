"""`chordae evaluate` and `chordae compare`."""

from typing import Annotated

from typer import Argument, Option

import chordae
from chordae.cli import options
from chordae.core.console import say

Sensitivity = Annotated[
    float | None, Option(min=0.01, max=1, help=f"{options.SENSITIVITY} Default: the study's, or 0.9.")
]
WithTraining = Annotated[
    bool,
    Option("--with-training-patients", help="Keep the model's training patients, who inflate its results."),
]


def evaluate(
    predictions: Annotated[
        str,
        Argument(help="A table with patient_id, y_<label> and p_<label>, or dice; runs:/ID; or NAME@ALIAS."),
    ],
    out: options.Out,
    by: options.By = None,
    prior: options.Priors = None,
    threshold: options.Thresholds = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="Only this split. Default: each on its own.")
    ] = None,
    sensitivity: Sensitivity = None,
    bootstrap: options.Resamples = 2000,
    seed: options.Seed = 0,
    with_training_patients: WithTraining = False,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    kind: options.Kinds = None,
) -> None:
    """Evaluate any model's predictions: discrimination, calibration, utility and subgroups."""
    say(chordae.evaluate(**locals()).summary)


def compare(
    a: Annotated[str, Argument(help="A table of predictions, runs:/ID or NAME@ALIAS.")],
    b: Annotated[str, Argument(help="Another, or a table of readers' calls: exam_id, reader, call.")],
    out: options.Out,
    label: Annotated[list[str] | None, Option(metavar="NAME", help="Only this label.")] = None,
    threshold: options.Thresholds = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="Only this split. Default: test, if any.")
    ] = None,
    variant_a: Annotated[str | None, Option(metavar="NAME", help="A's variant. Default: main.")] = None,
    variant_b: Annotated[str | None, Option(metavar="NAME", help="B's variant. Default: main.")] = None,
    sensitivity: Sensitivity = None,
    bootstrap: options.Resamples = 2000,
    seed: options.Seed = 0,
    with_training_patients: WithTraining = False,
) -> None:
    """Compare two models, or a model and human readers, on the examinations that they share."""
    say(chordae.compare(**locals()).summary)
