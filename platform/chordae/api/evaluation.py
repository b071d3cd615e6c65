"""Evaluating and comparing any model's predictions."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from chordae.api import options
from chordae.api.arguments import (
    Names,
    Option,
    TableLike,
    as_list,
    as_path,
    as_table,
    coding_of,
    grade_options,
)
from chordae.api.decorators import in_this_process
from chordae.api.results import Comparison, Evaluation, report_folder
from chordae.core.garbage import lasting_objects

if TYPE_CHECKING:
    from chordae.study.reports.comparison import Source

_REFERENCE = re.compile(r"runs:/.+|[^/\\]+@[\w-]+")

Sensitivity = Annotated[
    float | None, Option(f"{options.SENSITIVITY} Default: the study's, or 0.9.", min=0.01, max=1)
]
WithTraining = Annotated[bool, Option("Keep the model's training patients, who inflate its results.")]


@in_this_process
def evaluate(
    predictions: Annotated[
        TableLike, Option("A table with patient_id, the labels and the predictions; runs:/ID; or NAME@ALIAS.")
    ],
    *,
    out: options.Out = None,
    by: options.By = None,
    grades: options.Grades = None,
    prior: options.Priors = None,
    threshold: options.Thresholds = None,
    cut_off: options.CutOffs = None,
    split: Annotated[str | None, Option("Only this split. Default: each on its own.", "NAME")] = None,
    sensitivity: Sensitivity = None,
    bootstrap: options.Resamples = 2000,
    seed: options.Seed = 0,
    with_training_patients: WithTraining = False,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    kind: options.Kinds = None,
    workspace: options.Workspace = None,
) -> Evaluation:
    """Evaluate any model's predictions: discrimination, calibration, utility and subgroups."""
    with lasting_objects():
        from chordae.study.reports.evaluation import evaluate_table

    source, file = _source(predictions, "predictions", None, sensitivity), as_path(out)
    with report_folder(file) as folder:
        page = evaluate_table(
            source.table,
            folder,
            by=as_list(by),
            grades=grade_options(grades),
            priors=as_list(prior),
            thresholds=as_list(threshold),
            cut_offs=as_list(cut_off),
            split=split,
            sensitivity=sensitivity,
            bootstrap=bootstrap,
            seed=seed,
            with_training=with_training_patients,
            coding=coding_of(missing_code, true_value, kind),
            saved=source.saved,
        )
        return Evaluation._of_page(page, folder, file)


@in_this_process
def compare(
    a: Annotated[TableLike, Option("A table of predictions, runs:/ID or NAME@ALIAS.")],
    b: Annotated[TableLike, Option("Another, or a table of readers' calls: exam_id, reader, call.")],
    *,
    out: options.Out = None,
    label: Annotated[Names, Option("Only this label.", "NAME")] = None,
    grades: options.Grades = None,
    threshold: options.Thresholds = None,
    cut_off: options.CutOffs = None,
    split: Annotated[str | None, Option("Only this split. Default: test, if any.", "NAME")] = None,
    variant_a: Annotated[str | None, Option("A's variant. Default: main.", "NAME")] = None,
    variant_b: Annotated[str | None, Option("B's variant. Default: main.", "NAME")] = None,
    sensitivity: Sensitivity = None,
    bootstrap: options.Resamples = 2000,
    seed: options.Seed = 0,
    with_training_patients: WithTraining = False,
    missing_code: options.MissingCodes = None,
    true_value: options.TrueValues = None,
    workspace: options.Workspace = None,
) -> Comparison:
    """Compare two models, or a model and human readers, on the examinations that they share."""
    from chordae.study.reports.comparison import compare_tables

    with report_folder(file := as_path(out)) as folder:
        page = compare_tables(
            _source(a, "a", variant_a, sensitivity),
            _source(b, "b", variant_b, sensitivity),
            folder,
            labels=as_list(label),
            grades=grade_options(grades),
            thresholds=as_list(threshold),
            cut_offs=as_list(cut_off),
            split=split,
            sensitivity=sensitivity,
            bootstrap=bootstrap,
            seed=seed,
            with_training=with_training_patients,
            coding=coding_of(missing_code, true_value),
        )
        return Comparison._of_page(page, folder, file)


def _source(given: TableLike, name: str, variant: str | None, sensitivity: float | None) -> "Source":
    """A version is judged at the thresholds that its users get, unless another `sensitivity` is given."""
    from chordae.study.reports.comparison import Source

    if not (isinstance(given, str) and _REFERENCE.fullmatch(given)) or Path(given).exists():
        return Source(as_table(given, name), None, variant, {})
    from chordae.model.model_json import read_description
    from chordae.tasks.calibration import load_calibrators
    from chordae.tracking.lookup import download_model, predictions_of

    table, is_run = predictions_of(given), given.startswith("runs:/")
    saved = {} if sensitivity or is_run else read_description(download_model(given))["operating"]
    return Source(table, given, variant, load_calibrators(saved))
