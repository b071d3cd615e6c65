"""Paired tests of cross-validated predictions: any task's own, within folds and with a larger variance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from chordae.evaluation.cross_validation import NOT_COMPARABLE, CrossValidated, aligned_part, with_aligned
from chordae.evaluation.estimate import PERCENTILE, Estimate
from chordae.evaluation.folds import Folds
from chordae.evaluation.metric import SHARED_TRAINING, UNLIMITED, Metric
from chordae.evaluation.resampling import MetricValues
from chordae.evaluation.significance import bootstrap_p

if TYPE_CHECKING:
    from chordae.evaluation.comparison import Contrast, Pair


def paired_inflation(metric: Metric) -> float:
    """Pairing cancels much of the patients' own variation, and none of what comes of shared training data."""
    return 2.0 if metric.within_folds else SHARED_TRAINING


@dataclass(frozen=True, eq=False)
class CrossValidatedPair:
    """It stands in for its pair in a comparison. Each side is aligned in its own folds, if it has any."""

    pair: "Pair"

    def __call__(self, counts: np.ndarray) -> MetricValues:
        return with_aligned(self.pair(counts), self._within(counts) if self._within else {})

    def contrasts(self, differences: MetricValues) -> list["Contrast"]:
        aligned, found = aligned_part(differences), []
        within = {(c.metric, c.test): c for c in self._within.contrasts(aligned)} if self._within else {}
        for plain in self.pair.contrasts(differences):
            if not (plain.definition.within_folds and self._is_aligned and np.isfinite(plain.a)):
                found.append(self._widened(plain, differences))
            elif contrast := within.get((plain.metric, plain.test)):
                found.append(self._widened(replace(contrast, pair=self.pair), aligned))
            else:
                withheld = self.pair.contrast(plain.metric, plain.test, Estimate(note=NOT_COMPARABLE))
                found.append(replace(withheld, a=np.nan, b=np.nan))
        return found

    def _widened(self, contrast: "Contrast", differences: MetricValues) -> "Contrast":
        metric, value, p = contrast.definition, contrast.difference.value, contrast.p
        inflation = max(side.inflation(metric, paired_inflation(metric)) for side in self._sides)
        stretch, reach = np.sqrt(inflation), metric.limits[1] - metric.limits[0]
        if contrast.test == "bootstrap" and contrast.difference.method == PERCENTILE:
            p = bootstrap_p(value + stretch * (differences[metric.name] - value))
        else:
            p = 2 * ndtr(ndtri(p / 2) / stretch)
        wider = contrast.difference.widened(inflation, UNLIMITED).mapped(lambda x: np.clip(x, -reach, reach))
        return replace(contrast, difference=wider, p=float(p), resolvable=contrast.resolvable * stretch)

    @cached_property
    def _sides(self) -> list[CrossValidated]:
        whole = Folds.of(np.zeros(len(self.pair.a.patient)), self.pair.a.patient)
        samples = self.pair.a, self.pair.b
        return [
            CrossValidated(each, folds or whole) for each, folds in zip(samples, self.pair.folds, strict=True)
        ]

    @property
    def _is_aligned(self) -> bool:
        return any(side.is_aligned for side in self._sides)

    @cached_property
    def _within(self) -> "Pair | None":
        a, b = self._sides
        rows = a.comparable & b.comparable
        return (
            replace(self.pair, a=a.aligned(rows), b=b.aligned(rows))
            if self._is_aligned and rows.any()
            else None
        )
