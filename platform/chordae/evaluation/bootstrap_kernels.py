"""Compiled passes over resample counts.

A resample is how often each patient was drawn, so the scores are sorted once and never again. `counts` is
(patients, resamples): the inner loops run along resamples, contiguously, and compile to SIMD. They take four
rows at a time, since storing a running total costs more than adding to it.
"""

import numpy as np
from numba import njit

compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def tally(draws: np.ndarray, counts: np.ndarray) -> None:
    """Count `draws` (resamples, patients) into `counts` (resamples, patients), which starts at zero."""
    for resample in range(draws.shape[0]):
        for draw in range(draws.shape[1]):
            counts[resample, draws[resample, draw]] += 1


@compiled
def sum_by_group(
    counts: np.ndarray, patient: np.ndarray, values: np.ndarray, cell_ends: np.ndarray, member: np.ndarray
) -> np.ndarray:
    """Each row's `values` (columns, rows) times its patient's count, summed: (groups, columns, resamples).

    The rows come cell by cell, and `member` (cells, groups) says which groups hold each cell.
    """
    columns, resamples = len(values), counts.shape[1]
    sums, cell_sums = np.zeros((member.shape[1], columns, resamples)), np.zeros((columns, resamples))
    row = 0
    for cell, end in enumerate(cell_ends):
        while row + 4 <= end:
            a, b, c, d = patient[row], patient[row + 1], patient[row + 2], patient[row + 3]
            for k in range(columns):
                u, v, w, x = values[k, row], values[k, row + 1], values[k, row + 2], values[k, row + 3]
                for r in range(resamples):
                    cell_sums[k, r] += (
                        u * counts[a, r] + v * counts[b, r] + w * counts[c, r] + x * counts[d, r]
                    )
            row += 4
        while row < end:
            for k in range(columns):
                a, u = patient[row], values[k, row]
                for r in range(resamples):
                    cell_sums[k, r] += u * counts[a, r]
            row += 1
        for group in range(len(sums)):
            for k in range(columns * member[cell, group]):
                for r in range(resamples):
                    sums[group, k, r] += cell_sums[k, r]
        cell_sums[:] = 0
    return sums


@njit(inline="always")
def _add_counts(counts: np.ndarray, patient: np.ndarray, row: int, end: int, total: np.ndarray) -> None:
    while row + 4 <= end:
        a, b, c, d = patient[row], patient[row + 1], patient[row + 2], patient[row + 3]
        for r in range(len(total)):
            total[r] += np.uint16(counts[a, r] + counts[b, r] + counts[c, r] + counts[d, r])
        row += 4
    while row < end:
        a = patient[row]
        for r in range(len(total)):
            total[r] += counts[a, r]
        row += 1


@compiled
def walk_roc(
    counts: np.ndarray,
    cases: np.ndarray,
    controls: np.ndarray,
    steps: np.ndarray,
    sensitivity: float,
    slack: float,
    control_weight: float,
) -> tuple[np.ndarray, ...]:
    """Walk down a `Ranking`, one rise of the ROC curve at a time.

    For each resample: the positives, the negatives, the false positives at which the sensitivity is reached
    (within `slack` of a case), the pairs in the wrong order, and precision summed over the positives.
    """
    resamples = counts.shape[1]
    tp, fp, gained, needed, fp_needed = np.zeros((5, resamples), np.int32)
    discordant, precision = np.zeros(resamples), np.zeros(resamples)
    _add_counts(counts, cases, 0, len(cases), needed)
    for r in range(resamples):
        needed[r] = np.ceil(sensitivity * needed[r] - slack)
    case = control = 0
    for step in range(len(steps)):
        case_end, above, control_end = steps[step, 0], steps[step, 1], steps[step, 2]
        _add_counts(counts, cases, case, case_end, gained)
        _add_counts(counts, controls, control, above, fp)
        case, control, share = case_end, control_end, 1.0
        if control_end > above:  # a tie counts half, so take the mean of before and after it
            share = 0.5
            for r in range(resamples):
                discordant[r] += share * gained[r] * fp[r]
            _add_counts(counts, controls, above, control_end, fp)
        # Separate loops, since one with this many arrays defeats the compiler's aliasing checks.
        for r in range(resamples):
            # An `if` would compile to a gather, which takes as long as all the rest.
            fp_needed[r] = max(fp_needed[r], np.int32(fp[r] * (tp[r] < needed[r])))
            tp[r] += gained[r]
        for r in range(resamples):
            rise, found, alarms = float(gained[r]), float(tp[r]), float(fp[r])
            discordant[r] += share * rise * alarms
            precision[r] += rise * found / max(found + control_weight * alarms, 1.0)
        for r in range(resamples):
            gained[r] = 0
    _add_counts(counts, controls, control, len(controls), fp)
    return tp, fp, fp_needed, discordant, precision


@compiled
def trace_roc(
    counts: np.ndarray, cases: np.ndarray, controls: np.ndarray, steps: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """The most true positives at `allowed` false positives; both are (resamples, rates)."""
    found = np.zeros(allowed.shape)
    for resample in range(counts.shape[1]):
        tp = fp = case = control = rate = 0
        for step in range(len(steps)):
            while control < steps[step, 2]:
                fp += counts[controls[control], resample]
                control += 1
            while rate < allowed.shape[1] and fp > allowed[resample, rate]:
                found[resample, rate] = tp
                rate += 1
            while case < steps[step, 0]:
                tp += counts[cases[case], resample]
                case += 1
        for remaining in range(rate, allowed.shape[1]):
            found[resample, remaining] = tp
    return found
