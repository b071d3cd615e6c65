"""Many models' headline metric on the same resamples of patients, so that any contrast of them is paired."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from chordae.evaluation.cross_validated_pair import paired_inflation
from chordae.evaluation.cross_validation import CrossValidated, aligned_part
from chordae.evaluation.metric import Metric
from chordae.evaluation.resampling import Bootstrap, MetricValues, Statistic, patient_codes
from chordae.tasks.evaluation import EvaluatedModel, LabelledRows
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.folds import FOLD
from chordae.tasks.metrics import Metrics
from chordae.tasks.predictions import Predictions
from chordae.tasks.task import Target


@dataclass(frozen=True)
class Headlines:
    """The frames have a column for each variant."""

    metric: Metric
    observed: pd.Series
    # Without the resamples in which it is undefined. Cross-validation spreads them, as for any difference.
    resampled: pd.DataFrame
    by_fold: pd.DataFrame
    has_enough_patients: bool  # for percentile intervals


def resample_headlines(rows: pd.DataFrame, target: Target, resamples: int, seed: int) -> Headlines:
    """`rows` are the predictions of one split, with each one's `variant` and `fold`."""
    metrics = Metrics.of(target)
    rows, metric = rows[metrics.truth(rows).notna()].reset_index(drop=True), metrics.headline
    predictions, patient = Predictions.of(rows, [target]), patient_codes(rows["patient_id"])
    bootstrap, options = Bootstrap(int(patient.max()) + 1, resamples, seed), EvaluationOptions(seed=seed)
    statistics, by_fold, stretch = {}, {}, 1.0
    for variant in predictions.variants:
        model = EvaluatedModel(predictions, options, variant, predictions.splits[0])
        labelled = LabelledRows(model, target, model.rows, patient[model.rows.index])
        sample = next(each for each in metrics.samples(labelled) if each.label == target.name)
        by_fold[variant] = {
            fold: bootstrap.observed(sample.statistic(positions))[metric.name]
            for fold, positions in model.rows.groupby(FOLD).indices.items()
        }
        pooled = CrossValidated(sample, labelled.folds) if labelled.folds else sample
        statistics[variant] = partial(_only, metric, pooled.statistic())
        if isinstance(pooled, CrossValidated):
            stretch = np.sqrt(pooled.inflation(metric, paired_inflation(metric)))
    observed = pd.Series({name: bootstrap.observed(each)[metric.name] for name, each in statistics.items()})
    values = (figures[metric.name] for figures in bootstrap.resampled(list(statistics.values())))
    resampled = pd.DataFrame(dict(zip(statistics, values, strict=True))).dropna()
    resampled += (stretch - 1) * (resampled - observed)
    return Headlines(metric, observed, resampled, pd.DataFrame(by_fold), sample.has_enough_patients)


def _only(metric: Metric, statistic: Statistic, counts: np.ndarray) -> MetricValues:
    """Hundreds of models' other figures would fill the memory."""
    figures = statistic(counts)
    return {metric.name: (figures | aligned_part(figures) if metric.within_folds else figures)[metric.name]}
