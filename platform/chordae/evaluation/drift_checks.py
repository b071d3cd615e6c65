"""Tests of new data against a stored distribution, and the correction that keeps to one false-alarm rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import hypergeom

from chordae.evaluation.distributions import Distribution
from chordae.evaluation.metric import HIGHER
from chordae.evaluation.significance import holm

PREVALENCE, DISCRIMINATION, CALIBRATION = "prevalence", "discrimination", "calibration"
PERFORMANCE = (DISCRIMINATION, CALIBRATION)
FEWEST_PATIENTS_NOW = 10  # among the new examinations
TOLERATED_SIZE = 0.2  # Cohen's h


@dataclass(frozen=True)
class DriftCheck:
    """A check that could not be made has no p, and a `note` that says why."""

    group: str
    name: str  # a variable, or an output
    measure: str = ""  # what `reference` and `current` are
    reference: float = np.nan
    current: float = np.nan
    patients: int = 0
    p: float = np.nan
    material: bool = False  # whether the change is large enough to matter, if it is real
    note: str = ""
    medians: tuple[float, float] | None = None  # in the reference, and now
    most_harm: float = 0  # the change for the worse that its interval leaves open, where that is known
    direction: int = HIGHER  # which way is better
    label: str = ""  # the target that a check of performance belongs to
    p_adjusted: float = np.nan
    significant: bool = False

    @property
    def made(self) -> bool:
        return not np.isnan(self.p)

    @property
    def alarm(self) -> bool:
        return self.significant and self.material

    @property
    def state(self) -> str:
        if not self.made:
            return "not checked"
        return "alarm" if self.alarm else "slight" if self.significant else "steady"


def with_significance(checks: Sequence[DriftCheck], alpha: float) -> list[DriftCheck]:
    """Once anything else has raised the alarm, the checks of performance share `alpha` among themselves.

    That adds no false alarm where nothing has changed, and a needless remedy stays within `alpha` too.
    """
    together = holm_by_group(checks, alpha)
    if not any(check.alarm for check in together if check.group not in PERFORMANCE):
        return together
    apart = iter(holm_by_group([check for check in checks if check.group in PERFORMANCE], alpha))
    return [next(apart) if check.group in PERFORMANCE else check for check in together]


def holm_by_group(checks: Sequence[DriftCheck], alpha: float) -> list[DriftCheck]:
    """Each group has an equal part of `alpha`, so that forty features do not drown one AUROC.

    Holm's method shares it out within the group.
    """
    groups: dict[str, list[int]] = {}
    for position, check in enumerate(checks):
        if check.made:
            groups.setdefault(check.group, []).append(position)
    result = list(checks)
    for positions in groups.values():
        adjusted = np.minimum(1, len(groups) * holm([checks[position].p for position in positions]))
        for position, p in zip(positions, adjusted.tolist(), strict=True):
            result[position] = replace(checks[position], p_adjusted=p, significant=p <= alpha)
    return result


@dataclass(frozen=True)
class Counts:
    """Of the same shares, in the reference and now."""

    before: np.ndarray
    of_before: int
    now: np.ndarray
    of_now: int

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
) -> DriftCheck:
    """With `towards`, only a rise (1) or a fall (-1) of the values counts."""
    if len(values) < FEWEST_PATIENTS_NOW:
        note = f"known for fewer than {FEWEST_PATIENTS_NOW} patients" if len(values) else "not given"
        return DriftCheck(group, name, patients=len(values), note=note)
    names, stored = zip(*((each.describe(), each.patients) for each in before.shares), strict=True)
    counts = Counts(np.array(stored), before.patients, before.count(values), len(values))
    # As values rise, the share below each cut falls.
    check = _strongest_change(group, name, names, counts, before.candidates, -towards)
    return check if before.median is None else replace(check, medians=(before.median, np.median(values)))


def missing_check(group: str, name: str, before: Distribution, missing: int, patients: int) -> DriftCheck:
    counts = Counts(
        np.array([before.missing]), before.patients + before.missing, np.array([missing]), patients
    )
    return _strongest_change(group, name, ["missing"], counts, 1)


def _strongest_change(
    group: str, name: str, shares: Sequence[str], counts: Counts, candidates: int, towards: int = 0
) -> DriftCheck:
    """The best evidenced of the shares that moved enough to matter, or else of all, with Bonferroni's p."""
    p, sizes = counts.p(towards), counts.sizes()
    material = (towards * sizes if towards else np.abs(sizes)) >= TOLERATED_SIZE
    chosen = np.lexsort((-sizes, p, ~material))[0]
    before, now = counts.before[chosen] / counts.of_before, counts.now[chosen] / counts.of_now
    measure, corrected = f"share: {shares[chosen]}", min(1.0, candidates * p[chosen])
    return DriftCheck(group, name, measure, before, now, counts.of_now, corrected, bool(material[chosen]))
