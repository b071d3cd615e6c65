"""What a pipeline's own report sections are made from."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.means import Means
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.study.params import Study
from chordae.tasks.scores import Calibrators


@dataclass(frozen=True)
class Findings:
    study: Study
    predictions: pd.DataFrame
    grid: pd.DataFrame | None  # out-of-fold predictions, with a column for each setting that the grid varies
    tables: Path  # the folder with the method's explanations, as <name>.csv
    acquisition: pd.DataFrame  # indexed by exam_id
    calibrators: Calibrators  # of the variant `main`

    def mean(self, values: pd.Series, patients: pd.Series) -> Estimate:
        """With an interval from the study's bootstrap of patients."""
        means, settings = Means(patient_codes(patients), {"value": values.to_numpy()}), self.study.evaluate
        (resampled,) = Bootstrap(means.patients, settings.bootstrap, settings.seed).resampled([means])
        return means.estimate("value", resampled["value"])[0]
