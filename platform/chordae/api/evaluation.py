"""Evaluating and comparing any model's predictions."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from chordae.api.arguments import Names, Pairs, PathLike, Resamples, Seed, Sensitivity, as_list, as_path
from chordae.api.calls import in_this_process
from chordae.api.results import Comparison, Evaluation, report_folder
from chordae.api.tables import Codes, TableLike, as_table, coding_of

if TYPE_CHECKING:
    from chordae.study.reports.comparison import Source

_REFERENCE = re.compile(r"runs:/.+|[^/\\]+@[\w-]+")


@in_this_process
def evaluate(
    predictions: TableLike,
    *,
    out: PathLike | None = None,
    by: Names = None,
    prior: Pairs = None,
    threshold: Pairs = None,
    split: str | None = None,
    sensitivity: Sensitivity | None = None,
    bootstrap: Resamples = 2000,
    seed: Seed = 0,
    with_training_patients: bool = False,
    missing_code: Codes = None,
    true_value: Codes = None,
    kind: Pairs = None,
    workspace: PathLike | None = None,
) -> Evaluation:
    """Evaluate any model's predictions: a DataFrame, a table's path, runs:/ID or NAME@ALIAS.

    `by` names columns for subgroups. `prior` and `threshold` are by label, as {"tb": 0.5} or "tb=0.5".
    `out` is a folder for the report and its tables.
    """
    from chordae.study.reports.evaluation import evaluate_table

    source, file = _source(predictions, "predictions", None, sensitivity), as_path(out)
    with report_folder(file) as folder:
        page = evaluate_table(
            source.table,
            folder,
            by=as_list(by),
            priors=as_list(prior),
            thresholds=as_list(threshold),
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
    a: TableLike,
    b: TableLike,
    *,
    out: PathLike | None = None,
    label: Names = None,
    threshold: Pairs = None,
    split: str | None = None,
    variant_a: str | None = None,
    variant_b: str | None = None,
    sensitivity: Sensitivity | None = None,
    bootstrap: Resamples = 2000,
    seed: Seed = 0,
    with_training_patients: bool = False,
    workspace: PathLike | None = None,
) -> Comparison:
    """Compare two models' predictions, given as for `evaluate`, on the examinations that they share.

    `b` may be human readers' calls instead, with the columns exam_id, reader and call. `out` is a folder
    for the report and its tables.
    """
    from chordae.study.reports.comparison import compare_tables

    with report_folder(file := as_path(out)) as folder:
        page = compare_tables(
            _source(a, "a", variant_a, sensitivity),
            _source(b, "b", variant_b, sensitivity),
            folder,
            labels=as_list(label),
            thresholds=as_list(threshold),
            split=split,
            sensitivity=sensitivity,
            bootstrap=bootstrap,
            seed=seed,
            with_training=with_training_patients,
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
