"""Paired comparison of two models, or of a model and a reader, on the same rows and the same resamples."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from chordae.evaluation.difference import auroc_difference, paired_proportions
from chordae.evaluation.estimate import Estimate, is_ample, percentile, smaller_class
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap, Figures
from chordae.evaluation.significance import bootstrap_p, holm
from chordae.tasks.binary.metrics import ONE_CLASS, TOO_FEW, BinaryStatistic, Outcome, specificity_name
from chordae.tasks.classes.metrics import ClassStatistic
from chordae.tasks.evaluation_options import EvaluationOptions


@dataclass(frozen=True)
class Pair:
    """Two sides with the same rows in the same order. A reader has calls but no scores."""

    variant_a: str
    variant_b: str
    split: str
    label: str
    a: Outcome | ClassStatistic
    b: Outcome | ClassStatistic
    scored: bool = True
    of_one_class: bool = False  # against the rest; the label's own pair then tests accuracy, once
    calls: str = ""  # how the calls were made, in words


@dataclass(frozen=True)
class Contrast:
    variant_a: str
    variant_b: str
    split: str
    label: str
    n: int
    metric: str
    test: str
    a: float
    b: float
    difference: Estimate  # A minus B
    p: float = np.nan
    p_holm: float = np.nan
    resolvable: float = np.nan  # at 80% power


def compare(pairs: Sequence[Pair], plan: EvaluationOptions) -> list[Contrast]:
    """Holm's correction runs over the pairs and labels, for each metric and test on its own."""
    statistics = [_statistic(side, plan) for pair in pairs for side in (pair.a, pair.b)]
    bootstrap = Bootstrap(max(int(pair.a.patient.max()) for pair in pairs) + 1, plan.bootstrap, plan.seed)
    observed, resampled = [bootstrap.observed(each) for each in statistics], bootstrap.resampled(statistics)
    contrasts = []
    for index, pair in enumerate(pairs):
        (a, b), (left, right) = observed[2 * index : 2 * index + 2], resampled[2 * index : 2 * index + 2]
        with np.errstate(invalid="ignore"):
            differences = {name: left[name] - right[name] for name in left}
        contrasts += _Paired(pair, a, b, differences).contrasts(plan)
    return with_holm(contrasts)


def with_holm(contrasts: list[Contrast]) -> list[Contrast]:
    families = defaultdict(list)
    for index, contrast in enumerate(contrasts):
        families[contrast.metric, contrast.test].append(index)
    for family in families.values():
        for index, adjusted in zip(family, holm([contrasts[index].p for index in family]), strict=True):
            contrasts[index] = replace(contrasts[index], p_holm=float(adjusted))
    return contrasts


def _statistic(side: Outcome | ClassStatistic, plan: EvaluationOptions) -> BinaryStatistic | ClassStatistic:
    return (
        BinaryStatistic(side, np.arange(len(side.y)), plan.sensitivity) if isinstance(side, Outcome) else side
    )


@dataclass(frozen=True)
class _Paired:
    pair: Pair
    a: dict[str, float]
    b: dict[str, float]
    differences: Figures

    def contrasts(self, plan: EvaluationOptions) -> list[Contrast]:
        a, b = self.pair.a, self.pair.b
        if isinstance(a, Outcome) and isinstance(b, Outcome):
            return (self._scores(a, b, plan) if self.pair.scored else []) + self._calls(a, b)
        assert isinstance(a, ClassStatistic)
        assert isinstance(b, ClassStatistic)
        accuracy = self._mcnemar("accuracy", a.called == a.truth, b.called == b.truth, a.patient)
        return [accuracy, self._bootstrap("macro_f1", a.is_ample(0.5))]

    def _scores(self, a: Outcome, b: Outcome, plan: EvaluationOptions) -> list[Contrast]:
        if not a.has_both_classes:
            return [self._contrast("auroc", "delong", Estimate(note=ONE_CLASS))]
        ample = is_ample(smaller_class(a.y, a.patient))
        metrics = ("auroc", "auprc", specificity_name(plan.sensitivity), f"{RAW} brier")
        by_delong = self._contrast("auroc", "delong", *auroc_difference(a.y, a.score, b.score, a.patient))
        return [by_delong, *(self._bootstrap(metric, ample) for metric in metrics)]

    def _calls(self, a: Outcome, b: Outcome) -> list[Contrast]:
        a_right, b_right = np.asarray(a.called == a.y), np.asarray(b.called == b.y)
        among = {"accuracy": np.ones_like(a.y), "sensitivity": a.y, "specificity": ~a.y}
        return [
            self._mcnemar(metric, a_right[rows], b_right[rows], a.patient[rows])
            for metric, rows in among.items()
            if rows.any() and not (metric == "accuracy" and self.pair.of_one_class)
        ]

    def _mcnemar(
        self, metric: str, a_right: np.ndarray, b_right: np.ndarray, patient: np.ndarray
    ) -> Contrast:
        return self._contrast(
            metric, "mcnemar", *paired_proportions(a_right, b_right, patient, self.differences[metric])
        )

    def _bootstrap(self, metric: str, ample: bool) -> Contrast:
        value, resampled = self.a[metric] - self.b[metric], self.differences[metric]
        if not ample:
            return self._contrast(metric, "bootstrap", Estimate(value, note=TOO_FEW))
        estimate = percentile(value, resampled)
        p = bootstrap_p(resampled) if estimate.method or value == 0 else np.nan
        return self._contrast(metric, "bootstrap", estimate, p)

    def _contrast(
        self, metric: str, test: str, difference: Estimate, p: float = np.nan, resolvable: float = np.nan
    ) -> Contrast:
        pair = self.pair
        place = (pair.variant_a, pair.variant_b, pair.split, pair.label, len(pair.a.patient))
        name = metric.removeprefix(f"{RAW} ")
        return Contrast(
            *place, name, test, self.a[metric], self.b[metric], difference, p, resolvable=resolvable
        )
