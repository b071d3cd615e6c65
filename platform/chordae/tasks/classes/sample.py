"""A sample of exclusive classes taken together, and its paired tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chordae.evaluation import small_sample
from chordae.evaluation.comparison import Contrast, Pair
from chordae.evaluation.estimate import Estimate, effective_patients, enough_patients, percentile
from chordae.evaluation.resampling import BootstrapWeights, MetricValues
from chordae.evaluation.sample import Sample

CONFUSION = "confusion.csv"


@dataclass(frozen=True, eq=False)
class ClassesSample(Sample):
    """Its columns `truth` and `called` are positions among the classes."""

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


class ClassesPair(Pair):
    def contrasts(self, differences: MetricValues) -> list[Contrast]:
        accuracy = self.mcnemar_test("accuracy", differences, np.ones(len(self.a.patient), bool))
        return [accuracy, *(each for each in super().contrasts(differences) if each.metric != "accuracy")]


def accuracy(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    return weights.mean(sample["truth"] == sample["called"])


def accuracy_interval(sample: ClassesSample, _: float, resampled: np.ndarray) -> Estimate:
    return small_sample.proportion(sample["truth"] == sample["called"], sample.patient, resampled)


def macro_f1(sample: ClassesSample, weights: BootstrapWeights) -> np.ndarray:
    totals = (map(weights.total, (y, called, y & called)) for y, called in sample.against_rest)
    each = [np.where(actual > 0, 2 * hits / (actual + calls), np.nan) for actual, calls, hits in totals]
    return np.mean(each, axis=0)


def macro_f1_interval(sample: ClassesSample, value: float, resampled: np.ndarray) -> Estimate:
    if np.isnan(value):  # a mean over fewer classes would pass for the same figure
        return Estimate(note="a class is absent")
    if enough_patients(sample.smallest_class, value):
        return percentile(value, resampled)
    each = [small_sample.f1(y, called, sample.patient) for y, called in sample.against_rest]
    lower, upper = np.mean([(f1.lower, f1.upper) for f1 in each], axis=0)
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
