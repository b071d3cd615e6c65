"""A variable's distribution as the proportions of patients below its quantiles, or at each of its levels."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import binom

from chordae.cohort.manifest import SEXES
from chordae.core.params import Strict
from chordae.evaluation.estimate import TAIL, Estimate
from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.tables.column_names import SEX, meaning_of

_MOST_BINS = 20
_DIGITS = 5  # so that values which differ only by a machine's rounding are ties


class Proportion(Strict):
    relation: Literal["below", "at most", "is", "other"]
    value: float | str | None = None
    patients: int

    def describe(self) -> str:
        if self.relation == "other":
            return "any other value"
        return str(self.value) if self.relation == "is" else f"{self.relation} {self.value:.4g}"


class Distribution(Strict):
    patients: int  # who have a value
    missing: int
    shares: list[Proportion]
    candidates: int  # the shares that these were chosen from, all of which a correction must count
    median: float | None = None  # None for categories

    def values_in(self, column: pd.Series) -> np.ndarray:
        """The known values, as this variable's kind has them."""
        return _levels(column) if self.median is None else _numbers(column)

    def count(self, values: np.ndarray) -> np.ndarray:
        """How many of these values lie in each share."""
        if self.median is not None:
            ordered = np.sort(values)
            sides = {"below": "left", "at most": "right"}
            return np.array(
                [ordered.searchsorted(share.value, sides[share.relation]) for share in self.shares]  # type: ignore[call-overload]
            )
        named = [(values == share.value).sum() for share in self.shares if share.relation == "is"]
        return np.array([*named, len(values) - sum(named)][: len(self.shares)])


def distributions_of(patients: pd.DataFrame) -> dict[str, Distribution]:
    return {name: found for name in patients.columns if (found := distribution_of(patients[name]))}


def distribution_of(column: pd.Series) -> Distribution | None:
    """One value a patient. None if it would describe too few of them."""
    numeric = pd.api.types.is_numeric_dtype(column)
    values = _numbers(column) if numeric else _levels(column)
    if len(values) < 2 * FEWEST_PATIENTS:
        return None
    shares, candidates = _quantile_shares(values) if numeric else _level_shares(values)
    if not shares:
        return None
    return Distribution(
        patients=len(values),
        missing=len(column) - len(values),
        shares=shares,
        candidates=candidates,
        median=float(_rounded(np.median(values))) if numeric else None,
    )


def _quantile_shares(values: np.ndarray) -> tuple[list[Proportion], int]:
    bins, shares = min(len(values) // FEWEST_PATIENTS, _MOST_BINS), []
    cuts = np.quantile(values, np.arange(1, bins) / bins, method="midpoint")
    for cut in np.unique(_rounded(cuts)).tolist():
        below, up_to = int((values < cut).sum()), int((values <= cut).sum())
        shares.append(Proportion(relation="at most", value=cut, patients=up_to))
        if up_to - below > 1:  # a tie, which values can leave on either side
            shares.append(Proportion(relation="below", value=cut, patients=below))
    return shares, len(shares)


def _level_shares(values: np.ndarray) -> tuple[list[Proportion], int]:
    levels, counts = np.unique(values, return_counts=True)
    named = counts >= FEWEST_PATIENTS
    shares = [
        Proportion(relation="is", value=level, patients=count)
        for level, count in zip(levels[named].tolist(), counts[named].tolist(), strict=True)
    ]
    # Many rare levels were rare here partly by chance, and would seem to grow in any other sample.
    if (rest := int(counts[~named].sum())) < FEWEST_PATIENTS:
        shares.append(Proportion(relation="other", patients=rest))
    return shares, len(levels) + 1


def _numbers(column: pd.Series) -> np.ndarray:
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    return _rounded(values[np.isfinite(values)])


def _levels(column: pd.Series) -> np.ndarray:
    texts = (f"{each:g}" if isinstance(each, float) else str(each).casefold() for each in column.dropna())
    spellings = SEXES if _is_sex(column) else {}
    return np.array([spellings.get(text, text) for text in texts], dtype=object)


def _is_sex(column: pd.Series) -> bool:
    return meaning_of(str(column.name).split(":", 1)[-1]) == SEX


def _rounded(values: ArrayLike) -> np.ndarray:
    numbers = np.asarray(values, float)
    magnitude = np.floor(np.log10(np.abs(numbers).clip(min=1e-15))) + 1
    places = _DIGITS - magnitude
    up, down = 10 ** places.clip(min=0), 10 ** (-places).clip(min=0)  # whole powers are exact
    return np.round(numbers * up / down) * down / up


def median_interval(values: np.ndarray) -> Estimate:
    """Between two order statistics, which assumes nothing of the distribution."""
    ordered, rank = np.sort(values), int(binom.ppf(TAIL, len(values), 0.5))
    return Estimate(float(np.median(values)), ordered[rank - 1], ordered[-rank])
