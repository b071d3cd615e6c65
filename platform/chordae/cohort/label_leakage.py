"""Finds a covariate that gives the label away, as a PCR cycle threshold does a PCR result."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import comb

# Evidence needed before a small cohort's coincidence is called a leak.
_SIGNIFICANCE = 1e-3
# Recorded, or missing, for this share of one class, and this many times less often in the other.
_COVERAGE, _RATIO = 0.25, 20
# A real sign can be that specific too, so a value must mark more of the class.
_VALUE_COVERAGE = 0.6
_AUROC = 0.99
# A rare state may well go with the extremes of a number, as a children's ward does with age.
_PAIRS_TOLD_APART = 0.25


def find_leakage(covariate: pd.Series, label: pd.Series) -> str | None:
    """How the covariate gives the label away, or None. One entry a patient."""
    positive = (label == 1).to_numpy()
    present = covariate.notna().to_numpy()
    if _separates(covariate[present], positive[present]):
        return "its value alone separates positive from negative patients"
    # A zero, or "not done", often stands where the value is absent.
    usual = covariate.isin(covariate.mode()[:1]).to_numpy()
    states = {
        "recorded": (present, _COVERAGE),
        "missing": (~present, _COVERAGE),
        "away from its commonest value": (present & ~usual, _VALUE_COVERAGE),
        "at its commonest value": (usual, _VALUE_COVERAGE),
    }
    for state, (marked, coverage) in states.items():
        if _marks_one_class(marked, positive, coverage):
            return (
                f"it is {state} for {marked[positive].sum()} of {positive.sum()} positive and "
                f"{marked[~positive].sum()} of {(~positive).sum()} negative patients"
            )
    return None


def find_number_leakage(covariate: pd.Series, label: pd.Series) -> str | None:
    """As `find_leakage`, for a label that is a number: a copy in other units, or the band that it lies in."""
    values, label = covariate[present := covariate.notna()], label[present]
    if values.nunique() < 2 or label.nunique() < 2:
        return None
    if pd.api.types.is_numeric_dtype(values) and _same_order(values, label):
        return "it puts the patients in the same order"
    # Numbers are tried as levels too, since the codes of bands need not be in order.
    levels = label.groupby(values.to_numpy())
    in_bands = _same_order(levels.transform("median"), label) and levels.ngroups <= len(label) / 2
    if in_bands and stats.kruskal(*(each for _, each in levels)).pvalue < _SIGNIFICANCE:
        return "each of its values is a band of the label"
    return None


def _same_order(a: pd.Series, b: pd.Series) -> bool:
    """By Somers' D, over the pairs that the coarser one tells apart. It is twice an AUROC, less one."""
    coarser, finer = sorted(map(_share_of_pairs_that_differ, (a, b)))
    test = stats.kendalltau(a, b)
    if coarser < _PAIRS_TOLD_APART or not test.pvalue < _SIGNIFICANCE:
        return False
    return bool(abs(test.statistic) * np.sqrt(finer / coarser) >= 2 * _AUROC - 1)


def _share_of_pairs_that_differ(values: pd.Series) -> float:
    return 1 - comb(values.value_counts(), 2).sum() / comb(len(values), 2)


def _marks_one_class(marked: np.ndarray, positive: np.ndarray, coverage: float) -> bool:
    if positive.all() or not positive.any():
        return False
    rarer, commoner = sorted((marked[positive].mean(), marked[~positive].mean()))
    if commoner < max(coverage, rarer * _RATIO):
        return False
    return stats.fisher_exact(pd.crosstab(marked, positive)).pvalue < _SIGNIFICANCE


def _separates(values: pd.Series, positive: np.ndarray) -> bool:
    if positive.all() or not positive.any():
        return False
    as_levels = pd.Series(positive).groupby(values.to_numpy()).transform("mean").to_numpy()
    pairs = positive.sum() * (~positive).sum()  # Mann and Whitney's U over this is the AUROC
    # Numbers are tried as levels too, since a diagnosis code separates without being ordered.
    test = stats.mannwhitneyu(as_levels[positive], as_levels[~positive], method="asymptotic")
    if test.statistic / pairs >= _AUROC:
        counts = pd.crosstab(values.to_numpy(), positive)
        if stats.chi2_contingency(counts).pvalue < _SIGNIFICANCE:
            return True
    if not pd.api.types.is_numeric_dtype(values):
        return False
    test = stats.mannwhitneyu(values[positive], values[~positive])
    return bool(abs(test.statistic / pairs - 0.5) >= _AUROC - 0.5 and test.pvalue < _SIGNIFICANCE)
