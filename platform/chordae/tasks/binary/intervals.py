"""A binary label's intervals: the bootstrap's where it holds its level, else a small-sample one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from chordae.evaluation import calibration, small_sample
from chordae.evaluation.estimate import ONE_CLASS, Estimate, effective_patients, enough_patients, percentile
from chordae.evaluation.metric import bootstrap_interval
from chordae.evaluation.sample import Rows
from chordae.tasks.binary.sample import BinarySample

Interval = Callable[[BinarySample, float, np.ndarray], Estimate]


def prevalence(sample: BinarySample, _: float, resampled: np.ndarray) -> Estimate:
    return small_sample.proportion(sample.y, sample.patient, resampled)


def auroc(sample: BinarySample, value: float, resampled: np.ndarray) -> Estimate:
    found = percentile(value, resampled)
    if found.method and enough_patients(sample.minority_class_patients, sample.delong.value):
        return found
    return replace(
        small_sample.auroc_score(sample.y, sample.score, sample.patient), discarded=found.discarded
    )


def delong(sample: BinarySample, *_: object) -> Estimate:
    return Estimate(sample.delong.value, max(sample.delong.lower, 0), min(sample.delong.upper, 1), "DeLong")


def auprc(sample: BinarySample, value: float, resampled: np.ndarray) -> Estimate:
    found = percentile(value, resampled)
    # A low AUPRC is usual for a rare label, and its interval is sound.
    if found.method and enough_patients(sample.minority_class_patients, max(value, 0.5)):
        return found
    return small_sample.average_precision_binomial(value, effective_patients(sample.patient[sample.y]))


def specificity_at_sensitivity_interval(
    sample: BinarySample, value: float, resampled: np.ndarray
) -> Estimate:
    found = percentile(value, resampled)
    if found.method and enough_patients(sample.minority_class_patients, value):
        return found
    return small_sample.specificity_by_order(
        value, sample.y, sample.score, sample.patient, sample.sensitivity
    )


def proportion_interval(chosen: Callable[[BinarySample], Rows]) -> Interval:
    """For the share of the chosen rows that are called rightly."""

    def interval(sample: BinarySample, _: float, resampled: np.ndarray) -> Estimate:
        right, rows = sample.y == sample["called"], chosen(sample)
        return small_sample.proportion(right[rows], sample.patient[rows], resampled)

    return interval


def f1(sample: BinarySample, _: float, resampled: np.ndarray) -> Estimate:
    return small_sample.f1(sample.y, sample["called"], sample.patient, resampled)


def mean_of(values: Callable[[np.ndarray, np.ndarray], np.ndarray], low: float = 0) -> Interval:
    """For the mean of a function of truth and risk, which lies between `low` and 1."""

    def interval(sample: BinarySample, value: float, resampled: np.ndarray) -> Estimate:
        if sample.has_enough_patients:
            return percentile(value, resampled)
        return small_sample.bounded_mean_interval(
            values(sample.y, sample.risk.probability), sample.patient, low
        )

    return interval


def brier_skill(sample: BinarySample, value: float, resampled: np.ndarray) -> Estimate:
    return (
        bootstrap_interval(sample, value, resampled) if sample.has_both_classes else Estimate(note=ONE_CLASS)
    )


def ece(sample: BinarySample, *_: object) -> Estimate:
    """Noise alone raises the ECE, and raises it again in a resample, so a percentile interval would miss."""
    return Estimate(calibration.expected_calibration_error(sample.y, sample.risk.probability))


def slope(sample: BinarySample, *_: object) -> Estimate:
    if not sample.has_both_classes:
        return Estimate(note=ONE_CLASS)
    return calibration.calibration_slope(sample.y, sample.risk.log_odds, sample.patient)
