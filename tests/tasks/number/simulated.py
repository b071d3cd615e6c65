"""Simulated predictions of an ejection fraction, whose errors have a mean of 0 and a variance of 1."""

import numpy as np
import pandas as pd

from chordae.evaluation.resampling import patient_codes
from chordae.tasks.evaluation import EvaluatedModel, LabelledRows
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions

ERRORS = {
    "normal": lambda generator, size: generator.normal(size=size),
    "skewed": lambda generator, size: (generator.gamma(4, size=size) - 4) / 2,
    "heavy-tailed": lambda generator, size: generator.standard_t(5, size) / np.sqrt(5 / 3),
}


def simulate(patients, seed=0, errors="normal", repeated=False):
    """With `repeated`, a patient has one to four examinations, which share most of their error."""
    generator, draw = np.random.default_rng(seed), ERRORS[errors]
    patient = np.arange(patients).repeat(generator.integers(1, 5, patients) if repeated else 1)
    shared = 0.8 if repeated else 1

    def partly_shared(draw):
        own = np.sqrt(1 - shared**2) * draw(generator, len(patient))
        return shared * draw(generator, patients)[patient] + own

    truth = 55 + 10 * partly_shared(ERRORS["normal"])
    estimate = 12 + 0.8 * truth + 5.5 * partly_shared(draw)
    return pd.DataFrame(
        {
            "patient_id": np.char.add("p", patient.astype(str)),
            "exam_id": np.arange(len(patient)).astype(str),
            "y_ef": truth,
            "estimate_ef": estimate,
            "lower_ef": estimate - 9.7,
            "upper_ef": estimate + 9.7,
            "other": 11 + 0.8 * truth + 0.5 * (estimate - 12 - 0.8 * truth) + 6 * partly_shared(draw),
        }
    )


def labelled(rows):
    predictions = Predictions.of(rows)
    model = EvaluatedModel(predictions, EvaluationOptions(), "main")
    return LabelledRows(model, predictions.targets[0], predictions.frame, patient_codes(rows["patient_id"]))


def figures(result, label="ef", **where):
    """By metric."""
    table = result.metrics
    wanted = {"label": label, "subgroup": "all", **where}
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)].set_index("metric")
