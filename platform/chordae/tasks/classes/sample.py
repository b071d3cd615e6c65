"""A sample of exclusive classes taken together, and its paired tests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from chordae.evaluation import small_sample
from chordae.evaluation.comparison import Contrast
from chordae.evaluation.estimate import Estimate, effective_patients, enough_patients, percentile
from chordae.evaluation.folds import ranks_within_folds
from chordae.evaluation.jackknife import JACKKNIFE, JackknifePair
from chordae.evaluation.metric import Metric
from chordae.evaluation.resampling import BootstrapWeights, MetricValues, Ranking
from chordae.evaluation.sample import Sample

CONFUSION = "confusion.csv"


@dataclass(frozen=True, eq=False)
class ClassesSample(Sample):
    """Its columns `truth` and `called` are positions among the classes. `scores` is (rows, classes)."""

    classes: Sequence[str]

    @property
    def against_rest(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each class, the rows that are of it, and those that are called so."""
        return [(self["truth"] == each, self["called"] == each) for each in range(len(self.classes))]

    @property
    def smallest_class(self) -> float:
        return min(effective_patients(self.patient[y]) for y, _ in self.against_rest)

    @property
    def has_enough_patients(self) -> bool:
        return enough_patients(self.smallest_class)

    def aligned(self, fold: np.ndarray) -> Self:
        """Each class's scores as its own binary label has them: NaN in a fold that lacks one of its sides."""
        sides = zip(self.against_rest, self["scores"].T, strict=True)
        ranks = np.column_stack([ranks_within_folds(y, scores, fold) for (y, _), scores in sides])
        return replace(self, columns={**self.columns, "scores": ranks})

    @property
    def ranked(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each class: which rows have a score, and then their truth and their scores."""
        for (y, _), scores in zip(self.against_rest, self["scores"].T, strict=True):
            yield (rows := np.isfinite(scores)), y[rows], scores[rows]

    def tables(self) -> dict[str, pd.DataFrame]:
        cells = pd.MultiIndex.from_product([self.classes] * 2, names=["truth", "called"]).to_frame(
            index=False
        )
        counts = np.bincount(self["truth"] * len(self.classes) + self["called"], minlength=len(cells))
        return {CONFUSION: cells.assign(n=counts)}


@dataclass(frozen=True, eq=False)
class ClassesPair(JackknifePair):
    has_scores: bool = True  # a reader has only calls

    @property
    def compared(self) -> list[Metric]:
        return [metric for metric in super().compared if self.has_scores or not metric.within_folds]

    def contrasts(self, differences: MetricValues) -> list[Contrast]:
        every_row = np.ones(len(self.a.patient), bool)
        own: dict[str, Callable[..., Contrast]]
        own = {"accuracy": partial(self.mcnemar_test, rows=every_row), "macro_f1": self.bootstrap_test}
        return [
            own[each.metric](each.metric, differences) if each.metric in own else each
            for each in super().contrasts(differences)
        ]


def accuracy(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(sample["truth"] == sample["called"])


def accuracy_interval(sample: ClassesSample, _: float, resampled: np.ndarray) -> Estimate:
    return small_sample.proportion(sample["truth"] == sample["called"], sample.patient, resampled)


def macro_f1(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    totals = (map(weights.total, (y, called, y & called)) for y, called in sample.against_rest)
    each = [np.where(actual > 0, 2 * hits / (actual + calls), np.nan) for actual, calls, hits in totals]
    return np.mean(each, axis=0)


def macro_f1_interval(sample: ClassesSample, value: float, resampled: np.ndarray) -> Estimate:
    if enough_patients(sample.smallest_class, value):
        return percentile(value, resampled)
    return _mean_of_bounds(value, (small_sample.f1(*rows, sample.patient) for rows in sample.against_rest))


def balanced_accuracy(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    recalls = [weights.total(y & called) / weights.total(y) for y, called in sample.against_rest]
    return np.mean(recalls, axis=0)


def balanced_accuracy_bounds(sample: ClassesSample, value: float) -> Estimate:
    each = (small_sample.proportion(called[y], sample.patient[y]) for y, called in sample.against_rest)
    return _mean_of_bounds(value, each)


def macro_auroc(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    areas = [
        Ranking.of(y, scores, weights.patient[rows], sensitivity=1)(weights.counts)["auroc"]
        if y.any()
        else np.full(weights.counts.shape[1], np.nan)
        for rows, y, scores in sample.ranked
    ]
    return np.mean(areas, axis=0)


def macro_auroc_bounds(sample: ClassesSample, value: float) -> Estimate:
    each = (small_sample.auroc_score(y, scores, sample.patient[rows]) for rows, y, scores in sample.ranked)
    return _mean_of_bounds(value, each)


def or_else(bounds: Callable[[Any, float], Estimate], metric: Metric, fewest_in_a_class: int = 0) -> Metric:
    """With these cautious `bounds` where its own interval has too few patients, or too few errors.

    Two or three errors do give a jackknife, but a far wider one: 0.37 to 1 for a share of 98 in 100.
    """

    def interval(sample: ClassesSample, value: float, resampled: np.ndarray) -> Estimate:
        own = sample.smallest_class >= fewest_in_a_class and metric.interval(sample, value, resampled)
        if not (own and own.method):
            return bounds(sample, value)
        if own.method != JACKKNIFE:
            return own
        return min(own, bounds(sample, value), key=lambda each: each.upper - each.lower)

    return replace(metric, interval=interval)


def _mean_of_bounds(value: float, of_classes: Iterable[Estimate]) -> Estimate:
    if np.isnan(value):  # a mean over fewer classes would pass for the same figure
        return Estimate(note="a class is absent")
    lower, upper = np.mean([(each.lower, each.upper) for each in of_classes], axis=0)
    return Estimate(value, lower, upper, "mean of the classes' exact bounds")


def class_arrays(
    rows: pd.DataFrame, label: str, classes: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's true class by position, its probabilities (rows, classes), and the class that is called.

    That is the one in `call_<label>`, where a model decides by a rule of its own, or else the most probable.
    """
    positions, call = pd.Index(classes).get_indexer, f"call_{label}"
    probabilities = rows[[f"p_{label}_{name}" for name in classes]].to_numpy(float)
    called = positions(rows[call]) if call in rows else probabilities.argmax(axis=1)
    return positions(rows[f"y_{label}"]), probabilities, called
