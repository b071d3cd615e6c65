"""Simulated predictions of an ejection fraction, whose errors have a mean of 0 and a variance of 1."""

import numpy as np
import pandas as pd

from chordae.evaluation.resampling import patient_codes
from chordae.report.exports import metric_tables
from chordae.tasks.evaluation import EvaluatedModel, LabelledRows, evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.number.options import with_cut_offs
from chordae.tasks.predictions import Predictions

ERRORS = {
    "normal": lambda generator, size: generator.normal(size=size),
    "skewed": lambda generator, size: (generator.gamma(4, size=size) - 4) / 2,
    "very skewed": lambda generator, size: generator.exponential(size=size) - 1,
    "heavy-tailed": lambda generator, size: generator.standard_t(5, size) / np.sqrt(5 / 3),
}


def draw(patients, seed=0, errors="normal", repeated=False):
    """With `repeated`, a patient has one to four examinations, which share most of their error."""
    generator, shared = np.random.default_rng(seed), 0.8 if repeated else 1
    patient = np.arange(patients, dtype=np.int32).repeat(
        generator.integers(1, 5, patients) if repeated else 1
    )

    def partly_shared(shape):
        own = np.sqrt(1 - shared**2) * ERRORS[shape](generator, len(patient))
        return shared * ERRORS[shape](generator, patients)[patient] + own

    truth, error = 55 + 10 * partly_shared("normal"), 5.5 * partly_shared(errors)
    other = 11 + 0.8 * truth + 0.5 * error + 6 * partly_shared(errors)
    return {"patient": patient, "y_ef": truth, "estimate_ef": 12 + 0.8 * truth + error, "other": other}


def simulate(patients, **cohort):
    rows = pd.DataFrame(draw(patients, **cohort))
    rows = rows.assign(patient_id="p" + rows.pop("patient").astype(str), exam_id=rows.index.astype(str))
    return rows.assign(lower_ef=rows["estimate_ef"] - 9.7, upper_ef=rows["estimate_ef"] + 9.7)


def labelled(rows):
    predictions = Predictions.of(rows)
    model = EvaluatedModel(predictions, EvaluationOptions(), "main")
    return LabelledRows(model, predictions.targets[0], predictions.frame, patient_codes(rows["patient_id"]))


def evaluated(rows, *cut_offs):
    """metrics.csv, without the time that drawing a report takes."""
    predictions = with_cut_offs(cut_offs, Predictions.of(rows))
    return metric_tables(evaluate(predictions, EvaluationOptions(bootstrap=50)))["metrics.csv"]


def figures(table, label="ef", **where):
    """By metric."""
    wanted = {"label": label, "subgroup": "all", **where}
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)].set_index("metric")
