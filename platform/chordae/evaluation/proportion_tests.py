"""Fisher's exact tests of whether a variable's proportions differ from those of its stored distribution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import hypergeom

from chordae.evaluation.distributions import Distribution
from chordae.evaluation.drift_checks import FEWEST_PATIENTS_NOW, Check

TOLERATED_SIZE = 0.2  # Cohen's h


@dataclass(frozen=True)
class Counts:
    """Of the same shares, in the reference and now."""

    before: np.ndarray
    of_before: int
    now: np.ndarray
    of_now: int

    @classmethod
    def of(cls, before: Sequence[int], of_before: int, now: ArrayLike, of_now: int) -> "Counts":
        return cls(np.array(before), of_before, np.array(now), of_now)

    def p(self, towards: int = 0) -> np.ndarray:
        """Fisher's exact test of each share: that it rose (1), fell (-1) or did either (0)."""
        urn = (self.of_before + self.of_now, self.before + self.now, self.of_now)
        rose, fell = hypergeom.sf(self.now - 1, *urn), hypergeom.cdf(self.now, *urn)
        return {1: rose, -1: fell, 0: np.minimum(1, 2 * np.minimum(rose, fell))}[towards]

    def sizes(self) -> np.ndarray:
        """Cohen's h, signed: 0.2 is a move from 50% to 60%, or from none to 1%."""
        before, now = np.sqrt(self.before / self.of_before), np.sqrt(self.now / self.of_now)
        return 2 * (np.arcsin(now) - np.arcsin(before))


def distribution_check(
    group: str, name: str, before: Distribution, values: np.ndarray, towards: int = 0
) -> Check:
    """With `towards`, only a rise (1) or a fall (-1) of the values counts."""
    if len(values) < FEWEST_PATIENTS_NOW:
        note = f"known for fewer than {FEWEST_PATIENTS_NOW} patients" if len(values) else "not given"
        return Check(group, name, patients=len(values), note=note)
    shares = before.shares
    counts = Counts.of([each.patients for each in shares], before.patients, before.count(values), len(values))
    # As values rise, the share below each cut falls.
    check = strongest_change(
        group, name, [each.describe() for each in shares], counts, before.candidates, -towards
    )
    return check if before.median is None else replace(check, medians=(before.median, np.median(values)))


def strongest_change(
    group: str, name: str, shares: list[str], counts: Counts, candidates: int, towards: int = 0
) -> Check:
    """The best evidenced of the shares that moved enough to matter, or else of all, with Bonferroni's p."""
    p, sizes = counts.p(towards), counts.sizes()
    material = (towards * sizes if towards else np.abs(sizes)) >= TOLERATED_SIZE
    chosen = np.lexsort((-sizes, p, ~material))[0]
    return Check(
        group,
        name,
        f"share: {shares[chosen]}",
        counts.before[chosen] / counts.of_before,
        counts.now[chosen] / counts.of_now,
        counts.of_now,
        min(1.0, candidates * p[chosen]),
        bool(material[chosen]),
    )
