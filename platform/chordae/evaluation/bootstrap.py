"""Many models' ROC figures on the same patient resamples, for analyses that a pipeline adds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from chordae.evaluation.discrimination import labels_and_scores
from chordae.evaluation.resampling import Bootstrap, Ranking, patient_codes


@dataclass(frozen=True)
class Resampled:
    observed: np.ndarray  # (models,)
    values: np.ndarray  # (models, resamples kept)


@dataclass(frozen=True)
class RocBootstrap:
    auroc: Resampled
    specificity: Resampled  # with the threshold re-estimated in each resample
    discarded: int  # resamples with one class


@dataclass(frozen=True)
class RocBand:
    """The pointwise mean and 95% percentile interval of the sensitivity."""

    false_positive_rate: np.ndarray
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def bootstrap_roc(
    y: ArrayLike,
    scores: ArrayLike,
    patient_ids: ArrayLike,
    *,
    sensitivity: float = 0.9,
    resamples: int = 2000,
    seed: int = 0,
) -> RocBootstrap:
    """AUROC and specificity for each column of `scores` (rows, models)."""
    patient = patient_codes(patient_ids)
    bootstrap = Bootstrap(patient.max() + 1, resamples, seed)
    columns = np.atleast_2d(np.asarray(scores).T)
    rankings = [Ranking.of(*labels_and_scores(y, score), patient, sensitivity) for score in columns]
    observed = [bootstrap.observed(ranking) for ranking in rankings]
    resampled = bootstrap.resampled(rankings)
    kept = ~np.isnan(resampled[0]["auroc"])

    def gathered(name: str) -> Resampled:
        values = np.stack([figures.pop(name)[kept] for figures in resampled])
        return Resampled(np.array([figures[name] for figures in observed]), values)

    return RocBootstrap(gathered("auroc"), gathered("specificity"), discarded=int((~kept).sum()))


def roc_band(
    y: ArrayLike, score: ArrayLike, patient_ids: ArrayLike, *, resamples: int = 2000, seed: int = 0
) -> RocBand:
    """The best sensitivity at each achievable false-positive rate, or at 101 rates if there are more."""
    labels, scores = labels_and_scores(y, score)
    patient = patient_codes(patient_ids)
    rates = np.linspace(0, 1, min(int((~labels).sum()), 100) + 1)
    ranking = Ranking.of(labels, scores, patient, sensitivity=1)
    bootstrap = Bootstrap(patient.max() + 1, resamples, seed)
    curves = np.hstack([ranking.sensitivities(counts, rates) for counts in bootstrap.counts()])
    curves = curves[:, ~np.isnan(curves[0])]
    lower, upper = np.quantile(curves, [0.025, 0.975], axis=1)
    return RocBand(rates, curves.mean(axis=1, dtype=float), lower, upper)
