"""Paired comparison of two models, or of a model and a reader, on the same rows and the same resamples."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from chordae.evaluation.cross_validated_pair import CrossValidatedPair
from chordae.evaluation.difference import paired_proportions
from chordae.evaluation.estimate import TOO_FEW, Estimate, percentile
from chordae.evaluation.folds import Folds
from chordae.evaluation.metric import LOWER, Metric
from chordae.evaluation.resampling import Bootstrap, MetricValues, Statistic
from chordae.evaluation.sample import Sample
from chordae.evaluation.significance import bootstrap_p, holm


@dataclass(frozen=True)
class Contrast:
    """One test of one metric's difference between A and B."""

    pair: "Pair" = field(repr=False)
    variant_a: str
    variant_b: str
    label: str
    metric: str
    test: str
    a: float
    b: float
    difference: Estimate  # A minus B
    p: float = np.nan
    resolvable: float = np.nan  # at 80% power
    p_holm: float = np.nan

    @property
    def definition(self) -> Metric:
        return next(metric for metric in self.pair.a.metrics if metric.name == self.metric)

    @property
    def advantage(self) -> float:
        """The difference, signed so that it is positive where A is better."""
        return -self.difference.value if self.definition.direction == LOWER else self.difference.value


@dataclass(frozen=True, eq=False)
class Pair:
    """Two samples with the same rows in the same order. A task overrides `contrasts` for better tests."""

    a: Sample
    b: Sample
    calls: str = ""  # how the calls were made, in words
    warnings: Sequence[str] = ()
    in_verdict: bool = True  # whether its first contrast counts towards the verdict
    # These are filled in when the tables are joined.
    variant_a: str = "A"
    variant_b: str = "B"
    split: str = ""
    row: str = "row"  # what one is, in words
    folds: tuple[Folds | None, Folds | None] = (None, None)  # of each side that is cross-validated

    def __call__(self, counts: np.ndarray) -> MetricValues:
        """A minus B, in each resample."""
        a, b = (statistic(counts) for statistic in self._statistics)
        with np.errstate(invalid="ignore"):
            return {name: a[name] - b[name] for name in a if name in b}

    @property
    def compared(self) -> list[Metric]:
        return [each for each in self.a.metrics if (each.key if each.compared is None else each.compared)]

    def contrasts(self, differences: MetricValues) -> list[Contrast]:
        return [self.bootstrap_test(metric.name, differences) for metric in self.compared]

    def observed(self, metric: str) -> tuple[float, float]:
        return self._observed[0][metric], self._observed[1][metric]

    def bootstrap_test(self, metric: str, differences: MetricValues) -> Contrast:
        assert metric in differences, f"{metric} has no formula to resample: declare it compared=False"
        a, b = self.observed(metric)
        if not self.a.has_enough_patients:
            return self.contrast(metric, "bootstrap", Estimate(a - b, note=TOO_FEW))
        estimate = percentile(a - b, differences[metric])
        p = bootstrap_p(differences[metric]) if estimate.method or a == b else np.nan
        return self.contrast(metric, "bootstrap", estimate, p)

    def mcnemar_test(self, metric: str, differences: MetricValues, rows: np.ndarray) -> Contrast:
        """Of the share of `rows` in which the column `called` equals `truth`."""
        a, b = ((sample["called"] == sample["truth"])[rows] for sample in (self.a, self.b))
        found = paired_proportions(a, b, self.a.patient[rows], differences[metric])
        return self.contrast(metric, "mcnemar", *found)

    def contrast(
        self, metric: str, test: str, difference: Estimate, p: float = np.nan, resolvable: float = np.nan
    ) -> Contrast:
        names = (self.variant_a, self.variant_b, self.a.label)
        return Contrast(self, *names, metric, test, *self.observed(metric), difference, p, resolvable)

    @cached_property
    def _statistics(self) -> list[Statistic]:
        return [self.a.statistic(), self.b.statistic()]

    @cached_property
    def _observed(self) -> list[dict[str, float]]:
        return list(map(Bootstrap(int(self.a.patient.max()) + 1).observed, self._statistics))


@dataclass(frozen=True)
class Comparison:
    contrasts: Sequence[Contrast] = ()
    warnings: Sequence[str] = ()


def compare(pairs: Sequence[Pair], warnings: Sequence[str], resamples: int, seed: int) -> Comparison:
    """Holm's correction runs over the pairs and labels, for each metric and test on its own."""
    patients = max((int(pair.a.patient.max()) + 1 for pair in pairs), default=1)
    tested: list[Pair | CrossValidatedPair] = [CrossValidatedPair(p) if any(p.folds) else p for p in pairs]
    resampled = Bootstrap(patients, resamples, seed).resampled(tested)
    contrasts = [
        each for pair, found in zip(tested, resampled, strict=True) for each in pair.contrasts(found)
    ]
    families = defaultdict(list)
    for index, contrast in enumerate(contrasts):
        families[contrast.metric, contrast.test].append(index)
    for family in families.values():
        for index, adjusted in zip(family, holm([contrasts[index].p for index in family]), strict=True):
            contrasts[index] = replace(contrasts[index], p_holm=float(adjusted))
    warnings = [*warnings, *(warning for pair in pairs for warning in pair.warnings)]
    return Comparison(contrasts, list(dict.fromkeys(warnings)))
