"""What a pipeline's own report sections are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.means import Means
from chordae.evaluation.metric import SHARED_TRAINING, UNLIMITED
from chordae.evaluation.names import MAIN
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.study.params import Study
from chordae.tasks.comparison import compare_variants
from chordae.tasks.evaluation import Evaluation, evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.scores import Calibrators


@dataclass(frozen=True)
class ReportInputs:
    study: Study
    predictions: pd.DataFrame
    grid: pd.DataFrame | None  # out-of-fold predictions, with a column for each setting that the grid varies
    tables: Path  # the folder with the method's explanations, as <name>.csv
    acquisition: pd.DataFrame  # indexed by exam_id
    calibrators: Calibrators  # of the variant `main`

    def evaluate(self, rows: pd.DataFrame, by: Sequence[str] = ()) -> Evaluation:
        """Any table of predictions, with the study's bootstrap. Keep the column `fold`."""
        settings = self.study.evaluate
        options = EvaluationOptions(by=by, bootstrap=settings.bootstrap, seed=settings.seed)
        return evaluate(Predictions.of(rows), options)

    def differences(self, evaluation: Evaluation) -> dict[tuple[str, str, str], Estimate]:
        """Each variant less `main` on the test split, paired by patient: by variant, label and metric."""
        pairs = [(name, MAIN) for name in self.study.variants if name != MAIN]
        contrasts = compare_variants(evaluation.predictions, pairs, evaluation.options).contrasts
        # A metric's first contrast is that of the raw scores.
        return {(each.variant_a, each.label, each.metric): each.difference for each in reversed(contrasts)}

    def mean(self, values: pd.Series, patients: pd.Series) -> Estimate:
        """With an interval from the study's bootstrap of patients, which is widened if it cross-validates."""
        means, settings = Means(patient_codes(patients), {"value": values.to_numpy()}), self.study.evaluate
        (resampled,) = Bootstrap(means.patients, settings.bootstrap, settings.seed).resampled([means])
        found = means.estimate("value", resampled["value"])[0]
        return found.widened(SHARED_TRAINING if self.study.split.cross_validates else 1, UNLIMITED)
