"""A sample of exclusive classes taken together, and its paired tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from chordae.evaluation import small_sample
from chordae.evaluation.comparison import Contrast
from chordae.evaluation.estimate import Estimate, effective_patients, enough_patients, percentile
from chordae.evaluation.jackknife import JackknifePair
from chordae.evaluation.metric import Metric
from chordae.evaluation.resampling import BootstrapWeights, MetricValues, Ranking
from chordae.evaluation.sample import Sample

CONFUSION = "confusion.csv"
ABSENT = "a class is absent"  # a mean over fewer classes would pass for the same figure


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
        own = {"accuracy": partial(self.mcnemar_test, rows=every_row), "macro_f1": self.bootstrap_test}
        return [own[each.metric](each.metric, differences) if each.metric in own else each for each in super().contrasts(differences)]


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
    return _mean_of_bounds(sample, value, lambda _, y, called: small_sample.f1(y, called, sample.patient))


def balanced_accuracy(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    return np.mean(
        [weights.total(y & called) / weights.total(y) for y, called in sample.against_rest], axis=0
    )


def balanced_accuracy_bounds(sample: ClassesSample, value: float) -> Estimate:
    return _mean_of_bounds(
        sample, value, lambda _, y, called: small_sample.proportion(called[y], sample.patient[y])
    )


def macro_auroc(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    """Each class is ranked against the rest."""
    ranked = zip(sample.against_rest, sample["scores"].T, strict=True)
    rankings = (Ranking.of(y, score, weights.patient, sensitivity=1) for (y, _), score in ranked)
    return np.mean([ranking(weights.counts)["auroc"] for ranking in rankings], axis=0)


def macro_auroc_bounds(sample: ClassesSample, value: float) -> Estimate:
    return _mean_of_bounds(
        sample, value, lambda score, y, _: small_sample.auroc_score(y, score, sample.patient)
    )


def or_else(bounds: Callable[[Any, float], Estimate], metric: Metric) -> Metric:
    """With these cautious `bounds` where its own interval has too few patients, or too few errors."""

    def interval(sample: ClassesSample, value: float, resampled: np.ndarray) -> Estimate:
        found = metric.interval(sample, value, resampled)
        return found if found and found.method else bounds(sample, value)

    return replace(metric, interval=interval)


def _mean_of_bounds(sample: ClassesSample, value: float, of_class: Callable[..., Estimate]) -> Estimate:
    """`of_class` takes a class's scores, its rows, and the rows that are called so."""
    if np.isnan(value):
        return Estimate(note=ABSENT)
    each = [
        of_class(score, *rows) for score, rows in zip(sample["scores"].T, sample.against_rest, strict=True)
    ]
    lower, upper = np.mean([(found.lower, found.upper) for found in each], axis=0)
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
