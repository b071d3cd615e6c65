"""Paired tests for a binary label, and the threshold at which each model's calls are compared."""

from dataclasses import dataclass

import numpy as np

from chordae.evaluation.comparison import Contrast, Pair
from chordae.evaluation.difference import auroc_difference
from chordae.evaluation.estimate import ONE_CLASS, Estimate
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import OWN_FOLD
from chordae.evaluation.resampling import MetricValues
from chordae.tables.header import normalise_name
from chordae.tasks.binary.columns import stated_threshold
from chordae.tasks.binary.metric_types import CallMetric
from chordae.tasks.binary.sample import BinarySample
from chordae.tasks.binary.scores import operating_points
from chordae.tasks.evaluation import EvaluatedModel

DEFAULT_THRESHOLD = 0.5
NO_THRESHOLD = "the default, as no threshold was given"
SPECIFICITY_AT = "specificity_at_{}_sensitivity"


def specificity_name(sensitivity: float) -> str:
    return SPECIFICITY_AT.format(f"{100 * sensitivity:g}")


@dataclass(frozen=True, eq=False)
class BinaryPair(Pair):
    a: BinarySample
    b: BinarySample
    has_scores: bool = True  # a reader has only calls
    tests_accuracy: bool = True

    def contrasts(self, differences: MetricValues) -> list[Contrast]:
        y = self.a.y
        among = {"accuracy": np.full_like(y, self.tests_accuracy), "sensitivity": y, "specificity": ~y}
        names = [metric.name for metric in self.compared if isinstance(metric, CallMetric)]
        # McNemar's test suits a share of rows that are called rightly. The bootstrap tests any other metric.
        shares = [name for name, rows in among.items() if name in names and rows.any()]
        calls = [self.mcnemar_test(name, differences, among[name]) for name in shares]
        calls += [self.bootstrap_test(name, differences) for name in names if name not in among]
        return self._of_scores(differences) + calls if self.has_scores else calls

    def _of_scores(self, differences: MetricValues) -> list[Contrast]:
        a, b = self.a, self.b
        if not a.has_both_classes:
            return [self.contrast("auroc", "delong", Estimate(note=ONE_CLASS))]
        by_delong = self.contrast("auroc", "delong", *auroc_difference(a.y, a.score, b.score, a.patient))
        names = [metric.name for metric in self.compared if not isinstance(metric, CallMetric)]
        return [by_delong, *(self.bootstrap_test(name, differences) for name in names)]


@dataclass(frozen=True)
class Threshold:
    value: float | None  # None where each fold has its own
    origin: str
    sentence: str
    warnings: list[str]


def threshold_of(model: EvaluatedModel, label: str) -> Threshold:
    options, point = model.options, operating_points(model.applicable_fit(label)).get(label)
    given = {normalise_name(name): value for name, value in options.thresholds.items()}
    if normalise_name(label) in given:
        value, origin = given[normalise_name(label)], "as given"
    elif model.is_cross_validated and f"call_{label}" in model.rows:
        return Threshold(None, OWN_FOLD, f"{model.name} calls each row at its own fold’s threshold.", [])
    elif (stated := stated_threshold(model.predictions.frame, label)) is not None:
        value, origin = stated, "the model's own"
    elif point is None:
        value, origin = DEFAULT_THRESHOLD, NO_THRESHOLD
    elif model.variant == MAIN and label in options.saved_thresholds:
        value, origin = point.threshold, "the model's own"
    else:
        value, origin = point.threshold, f"fixed on development rows for {point.sensitivity:.0%} sensitivity"
    # A study's verdict has this warning already.
    warning = point.warning if point and point.threshold == value and not options.registered else ""
    sentence = f"{model.name} calls a score of {value:.3g} or more positive ({origin})."
    return Threshold(value, origin, sentence, [f"{model.name}, {label}: {warning}"] if warning else [])
