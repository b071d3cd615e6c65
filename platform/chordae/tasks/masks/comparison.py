"""Paired comparison of two segmentations, by the mean of their differences over frames."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from chordae.core.errors import first_few
from chordae.evaluation.comparison import Contrast, Pair
from chordae.evaluation.estimate import FEW_PATIENTS, Estimate
from chordae.evaluation.means import Means
from chordae.evaluation.resampling import MetricValues
from chordae.evaluation.sample import Sample
from chordae.evaluation.significance import resolvable_difference
from chordae.tasks.masks.frames import NO_PENALTY, PENALTY_ADVICE, distances_in, metrics_in


class MasksPair(Pair):
    def __call__(self, counts: np.ndarray) -> MetricValues:
        return self._means(counts)

    def observed(self, metric: str) -> tuple[float, float]:
        return self.a[metric].mean(), self.b[metric].mean()

    def contrasts(self, differences: MetricValues) -> list[Contrast]:
        means, found = self._means, []
        test = "bootstrap" if means.patients >= FEW_PATIENTS else "t"
        for name in (metric.name for metric in self.compared if metric.name in self.a.columns):
            if name in differences:
                resolvable = resolvable_difference(means.standard_error(name))
                found.append(self.contrast(name, test, *means.estimate(name, differences[name]), resolvable))
            else:
                found.append(self.contrast(name, test, Estimate(note=NO_PENALTY)))
        return found

    @cached_property
    def _means(self) -> Means:
        differences = {name: self.a[name] - self.b[name] for name in metrics_in(self.a.columns)}
        return Means(self.a.patient, {name: d for name, d in differences.items() if not np.isnan(d).any()})


def frame_pair(a: Sample, b: Sample, *, names: tuple[str, str]) -> MasksPair:
    alone = sorted(set(a.columns) ^ set(b.columns))
    warnings = [f"Not compared, since only one side has it: {first_few(alone)}."] if alone else []
    samples = _penalised(a, b), _penalised(b, a)
    warnings += [
        f"Distances are not compared, since {name} has an empty prediction in "
        f"{sample['failed'].sum():,.0f} of {len(sample.patient):,} frames. {PENALTY_ADVICE}"
        for name, sample in zip(names, samples, strict=True)
        if any(np.isnan(values).any() for values in sample.columns.values())
    ]
    return MasksPair(*samples, warnings=warnings)


def _penalised(sample: Sample, other: Sample) -> Sample:
    """Two tables may state different penalties. A failure never wins its frame."""
    columns = {name: values for name, values in sample.columns.items() if name in other.columns}
    for name in distances_in(columns):
        beaten = (sample["failed"] == 1) & (sample[name] < other[name])
        columns[name] = np.where(beaten, other[name], sample[name])
    return replace(sample, columns=columns)
