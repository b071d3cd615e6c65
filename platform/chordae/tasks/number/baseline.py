"""What a model that has learnt nothing would predict: a mean of the label."""

from typing import NamedTuple

import numpy as np

from chordae.tasks.evaluation import LabelledRows
from chordae.tasks.folds import FOLD
from chordae.tasks.number.prediction_interval import PredictionInterval
from chordae.tasks.number.scores import NumberScores


class Baseline(NamedTuple):
    means: np.ndarray  # one a row
    origin: str  # in words


def baseline_of(labelled: LabelledRows) -> Baseline:
    """The mean that training saw, where the model or the table tells it, and else the rows' own."""
    model, rows, label = labelled.model, labelled.rows, labelled.target.name
    scores, frame = NumberScores(labelled.target), model.predictions.frame
    truth = rows[scores.truth_column].astype(float)

    def constant(mean: float, origin: str) -> Baseline:
        return Baseline(np.full(len(rows), mean, float), origin)

    if model.is_cross_validated and rows[FOLD].nunique() > 1:
        own = truth.groupby(rows[FOLD].to_numpy())
        others = (truth.sum() - own.transform("sum")) / (len(truth) - own.transform("size"))
        return Baseline(others.to_numpy(), "the mean of the other folds")
    if scores.mean_column in rows and not rows[scores.mean_column].hasnans:
        return Baseline(rows[scores.mean_column].to_numpy(float), "the model’s development mean")
    if isinstance(fitted := (model.options.frozen or {}).get(label), PredictionInterval):
        return constant(fitted.mean, "the model’s development mean")
    if len(trained := frame[scores.truth_column][frame["split"].str.startswith("train")].dropna()):
        return constant(trained.mean(), "the mean of the training rows")
    if isinstance(fitted := model.development_fit(label).get(label), PredictionInterval):
        return constant(fitted.mean, "the mean of the development rows")
    return constant(truth.mean(), "these rows’ own mean, since the table has no training or development rows")
