"""Many models' ROC figures on the same patient resamples, for analyses that a pipeline adds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from chordae.evaluation.discrimination import labels_and_scores
from chordae.evaluation.estimate import stretched
from chordae.evaluation.folds import Folds, on_one_scale
from chordae.evaluation.metric import SHARE, SHARED_IN_RANKING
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
    folds: ArrayLike | None = None,
) -> RocBootstrap:
    """AUROC and specificity for each column of `scores` (rows, models).

    Give each row's fold if the scores are cross-validated. They are then ranked within folds, and the
    resamples are spread out for the folds' shared training data, as the report's intervals are.
    """
    patient = patient_codes(patient_ids)
    folded = None if folds is None else Folds.of(folds, patient)
    bootstrap = Bootstrap(patient.max() + 1, resamples, seed)
    columns = np.atleast_2d(np.asarray(scores).T)
    rankings = [
        Ranking.of(*on_one_scale(*labels_and_scores(y, score), patient, folded), sensitivity)
        for score in columns
    ]
    observed = [bootstrap.observed(ranking) for ranking in rankings]
    resampled = bootstrap.resampled(rankings)
    kept = ~np.isnan(resampled[0]["auroc"])

    def gathered(name: str) -> Resampled:
        values = np.stack([figures.pop(name)[kept] for figures in resampled])
        centres = np.array([figures[name] for figures in observed])
        return Resampled(centres, values if folded is None else _spread(values, centres[:, None]))

    return RocBootstrap(gathered("auroc"), gathered("specificity"), discarded=int((~kept).sum()))


def roc_band(
    y: ArrayLike,
    score: ArrayLike,
    patient_ids: ArrayLike,
    *,
    resamples: int = 2000,
    seed: int = 0,
    folds: ArrayLike | None = None,
) -> RocBand:
    """The best sensitivity at each achievable false-positive rate, or at 101 rates if there are more."""
    everyone = patient_codes(patient_ids)
    folded = None if folds is None else Folds.of(folds, everyone)
    labels, scores, patient = on_one_scale(*labels_and_scores(y, score), everyone, folded)
    rates = np.linspace(0, 1, min(int((~labels).sum()), 100) + 1)
    ranking = Ranking.of(labels, scores, patient, sensitivity=1)
    bootstrap = Bootstrap(everyone.max() + 1, resamples, seed)
    curves = np.hstack([ranking.sensitivities(counts, rates) for counts in bootstrap.counts()])
    curves = curves[:, ~np.isnan(curves[0])]
    mean, bounds = curves.mean(axis=1, dtype=float), np.quantile(curves, [0.025, 0.975], axis=1)
    return RocBand(rates, mean, *(bounds if folded is None else _spread(bounds, mean)))


def _spread(shares: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return stretched(shares, centre, SHARED_IN_RANKING, SHARE)
