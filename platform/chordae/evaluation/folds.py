"""Each fold's scores come from a model of its own. These put them on one scale, so that they can be pooled.

Pooling them as they are is pessimistic even where the scales agree: a fold with more cases than the others
is scored by a model that saw fewer.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chordae.evaluation.ranks import mean_ranks


@dataclass(frozen=True, eq=False)
class Folds:
    names: list[str]
    of_patient: np.ndarray  # by patient code: a position among `names`, or -1 for one who has no row

    @classmethod
    def of(cls, folds: ArrayLike, patient: np.ndarray) -> "Folds":
        """From each row's fold and patient code."""
        position, names = pd.factorize(pd.Series(folds), sort=True)
        of_patient = np.full(patient.max(initial=0) + 1, -1)
        of_patient[patient] = position
        return cls([str(name).removesuffix(".0") for name in names], of_patient)

    @property
    def sizes(self) -> np.ndarray:
        """In patients."""
        return np.bincount(self.of_patient[self.of_patient >= 0])

    @property
    def leaves_one_out(self) -> bool:
        """Then no two patients can be compared within a fold, and scores are pooled as they are."""
        return bool((self.sizes == 1).sum() > self.sizes.sum() / 2)

    def count(self, patient: np.ndarray) -> int:
        """How many folds these rows are in."""
        return len(np.unique(self.of_patient[patient]))

    def can_align(self, patient: np.ndarray) -> bool:
        return not self.leaves_one_out and self.count(patient) > 1

    def comparable(self, truth: np.ndarray, patient: np.ndarray) -> np.ndarray:
        """The rows whose fold can show a ranking, since it has several patients and several labels."""
        fold = self.of_patient[patient]
        return _varies_within(truth, fold) & _varies_within(patient, fold)


def _varies_within(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """For each row, whether its fold has more than one of `values`."""
    first = np.empty(fold.max(initial=0) + 1, values.dtype)
    first[fold] = values
    return np.bincount(fold, values != first[fold])[fold] > 0


def ranks_within_folds(y: np.ndarray, score: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each score's mid-rank in its fold, from 0 to 1, as if every fold had the prevalence of them all.

    Without that weighting, the best control of a fold with few cases would outrank the worst case of a fold
    with many, and a perfect model would look flawed. A fold with one class has NaN.
    """
    mixed = _varies_within(y, fold)
    ranks, prevalence = np.where(mixed, 0, np.nan), y[mixed].sum() / max(mixed.sum(), 1)
    for rows in (fold == each for each in np.unique(fold[mixed])):
        for share, members in ((prevalence, rows & y), (1 - prevalence, rows & ~y)):
            ordered = np.sort(score[members])
            below = sum(np.searchsorted(ordered, score[rows], side) for side in ("left", "right")) / 2
            ranks[rows] += share * below / len(ordered)
    return ranks.round(12)  # so that equal ranks tie


def on_one_scale(
    y: np.ndarray, score: np.ndarray, patient: np.ndarray, folds: Folds | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labels, scores and patients from which a report takes a binary label's ranking figures."""
    if folds is None or not folds.can_align(patient):
        return y, score, patient
    kept = folds.comparable(y, patient)
    y, patient = y[kept], patient[kept]
    return y, ranks_within_folds(y, score[kept], folds.of_patient[patient]), patient


def standardised_within_folds(truth: np.ndarray, estimate: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Estimates whose correlation with the truth is that within folds, whatever each fold's offset and scale.

    Each fold's estimates take the spread of its truth. That is a robust one, since a standard deviation would
    tell the estimates which fold has an outlier, and flatter a model of a skewed label.
    """
    wanted, own = (_robust_spread(values, fold) for values in (truth, estimate))
    scaled = estimate * np.divide(wanted, own, out=np.zeros(len(fold)), where=own > 0)
    return _without_fold_offsets(truth, scaled, fold)


def _robust_spread(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """For each row, its fold's mean distance from the median, in cube roots. Ties with it do not count."""
    distance = np.abs(values - pd.Series(values).groupby(fold).transform("median").to_numpy())
    return (np.bincount(fold, np.cbrt(distance)) / np.bincount(fold, distance > 0).clip(1))[fold] ** 3


def _without_fold_offsets(truth: np.ndarray, estimate: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """As in an ANCOVA: a common line on the truth, and residuals with the spread that centring took.

    Some fold needs two rows.
    """
    sizes = np.bincount(fold)
    x, y = (values - np.bincount(fold, values)[fold] / sizes[fold] for values in (truth, estimate))
    y = y * _varies_within(estimate, fold)  # rounding must not pass for variation
    slope, spread = x @ y / (x @ x), np.sqrt((len(fold) - 1) / (len(fold) - np.count_nonzero(sizes)))
    return slope * (truth - truth.mean()) + spread * (y - slope * x)


def order_within_folds(truth: np.ndarray, estimate: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Values for a rank correlation, which depend only on the order of the estimates in each fold.

    A fold's estimates share out the ranks that its truth has among all rows, so a perfect order stays
    perfect. That alone would flatter a useless model, until the folds' offsets are removed.
    """
    in_fold = pd.Series(truth).groupby(fold).rank(method="first", pct=True)
    untied, shared = np.lexsort((fold, in_fold, truth)).argsort(), np.empty(len(fold))
    for rows in (fold == each for each in np.unique(fold)):
        shared[rows] = np.interp(mean_ranks(estimate[rows]) - 1, np.arange(rows.sum()), np.sort(untied[rows]))
    return _without_fold_offsets(mean_ranks(truth), shared, fold).round(6)  # so that equal values tie
