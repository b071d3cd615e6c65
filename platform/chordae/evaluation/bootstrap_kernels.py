"""Compiled passes over resample counts.

A resample is how often each patient was drawn, so the scores are sorted once and never again. `counts` is
(patients, resamples): the inner loops run along resamples, contiguously, and compile to SIMD.
"""

import numpy as np
from numba import njit

compiled = njit(cache=True, error_model="numpy")


@compiled
def tally(draws: np.ndarray, counts: np.ndarray) -> None:
    """Count `draws` (resamples, patients) into `counts` (resamples, patients), which starts at zero."""
    for resample in range(draws.shape[0]):
        for draw in range(draws.shape[1]):
            counts[resample, draws[resample, draw]] += 1


@compiled
def add_weighted(counts: np.ndarray, patient: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Add each row's `values` (columns, rows), times its patient's count, to `sums` (columns, resamples)."""
    for row in range(len(patient)):
        drawn = counts[patient[row]]
        for column in range(values.shape[0]):
            value, total = values[column, row], sums[column]
            if value != 0:
                for resample in range(len(drawn)):
                    total[resample] += value * drawn[resample]


@compiled
def walk_roc(
    counts: np.ndarray,
    patient: np.ndarray,
    positive: np.ndarray,
    ends_step: np.ndarray,
    needed: np.ndarray,
    control_weight: float,
    tallies: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Walk down the ranked rows, one step of the ROC curve at a time. Both outputs start at zero.

    `tallies` (5, resamples): true and false positives, the same at the last step, and the false positives
    at which `needed` true positives were reached. `sums` (2, resamples): twice the concordant pairs, and
    precision summed over the positives.
    """
    tp, fp, last_tp, last_fp, fp_needed = tallies[0], tallies[1], tallies[2], tallies[3], tallies[4]
    area, precision = sums[0], sums[1]
    for row in range(len(patient)):
        drawn, total = counts[patient[row]], tp if positive[row] else fp
        for r in range(len(drawn)):
            total[r] += drawn[r]
        if not ends_step[row]:
            continue
        # Separate loops, since one with this many arrays defeats the compiler's aliasing checks.
        for r in range(len(drawn)):
            area[r] += float(np.int32(fp[r] - last_fp[r])) * float(np.int32(tp[r] + last_tp[r]))
        for r in range(len(drawn)):
            called = max(float(tp[r]) + control_weight * float(fp[r]), 1.0)
            precision[r] += float(np.int32(tp[r] - last_tp[r])) * float(tp[r]) / called
        for r in range(len(drawn)):
            fp_needed[r] = fp[r] if last_tp[r] < needed[r] else fp_needed[r]
        for r in range(len(drawn)):
            last_tp[r], last_fp[r] = tp[r], fp[r]


@compiled
def trace_roc(
    counts: np.ndarray,
    patient: np.ndarray,
    positive: np.ndarray,
    ends_step: np.ndarray,
    allowed: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill `found` with the most true positives at `allowed` false positives; both are (resamples, rates)."""
    for resample in range(counts.shape[1]):
        tp = fp = last_tp = rate = 0
        for row in range(len(patient)):
            drawn = counts[patient[row], resample]
            tp += drawn * positive[row]
            fp += drawn * (not positive[row])
            if ends_step[row]:
                while rate < allowed.shape[1] and fp > allowed[resample, rate]:
                    found[resample, rate] = last_tp
                    rate += 1
                last_tp = tp
        for remaining in range(rate, allowed.shape[1]):
            found[resample, remaining] = tp
