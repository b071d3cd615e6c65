"""The verdict's warnings that hold for every task: about the splits, the resamples and the rows."""

from collections.abc import Iterator

from chordae.core.errors import first_few
from chordae.report import formatting as text
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.metrics import Metrics
from chordae.tasks.predictions import DEVELOPMENT_SPLITS, TARGET, TEST

FEW_RESAMPLES = 200
STRAY_SPLIT = 5  # patients


def about_design(evaluation: Evaluation) -> Iterator[str]:
    predictions, options = evaluation.predictions, evaluation.options
    if shared := int((predictions.frame.groupby("patient_id")["split"].nunique() > 1).sum()):
        yield (
            f"Leakage: {text.count(shared, 'patient')} in more than one split, "
            "which flatters held-out figures."
        )
    unseen = [
        name for name in evaluation.splits if not name.startswith("train") and name not in DEVELOPMENT_SPLITS
    ]
    if len(unseen) > 1 and unseen[0] not in (TEST, TARGET):
        yield f"No split is called test, so the verdict rests on {unseen[0]!r}. Choose one with --split."
    sizes = predictions.frame.groupby("split")["patient_id"].nunique()
    sizes = sizes.drop([evaluation.splits[0], "development"], errors="ignore")
    if strays := [repr(split) for split in sizes.index[sizes < STRAY_SPLIT]]:
        yield (
            f"Few patients are in the split {first_few(strays)}, and the verdict leaves them out. "
            "Is it misspelt?"
        )
    if evaluation.splits[0].startswith("train") or evaluation.splits[0] == predictions.development_split:
        yield (
            f"No test split is evaluated. "
            f"Figures from the {evaluation.splits[0]} split may flatter the model. "
            "If its rows are cross-validated, call it test, and give each row's fold."
        )
    if options.bootstrap < FEW_RESAMPLES:
        yield f"With only {options.bootstrap} resamples, bootstrap intervals are unsteady and too narrow."
    if options.selected_on_development and predictions.development_split:
        yield (
            "Development figures are biased by selection: the same rows chose the settings. "
            "Judge by the test split."
        )


def about_rows(evaluation: Evaluation) -> Iterator[str]:
    rows, predictions = evaluation.model.rows, evaluation.predictions
    unknown = {each.name: Metrics.of(each).unknown(rows) for each in predictions.targets}
    if left_out := [f"{count:,} for {label}" for label, count in unknown.items() if count]:
        cases = f"{predictions.unit.capitalize()}s"
        yield f"{cases} with an unknown label are left out: {text.listing(left_out)}."
    has_keys = any(key in rows for key in predictions.row_keys)
    if not has_keys and (repeats := int(rows["patient_id"].duplicated().sum())):
        yield (
            f"With no exam_id, {text.count(repeats, 'row')} of patients already listed cannot be checked for "
            "duplicates. Each is taken for another examination, and is resampled with its patient."
        )
