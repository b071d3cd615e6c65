"""One comparison of new data with a reference, and the correction that keeps all to one false-alarm rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from chordae.evaluation.significance import holm

PREVALENCE, DISCRIMINATION, CALIBRATION = "prevalence", "discrimination", "calibration"
PERFORMANCE = (DISCRIMINATION, CALIBRATION)
FEWEST_PATIENTS_NOW = 10  # among the new examinations


@dataclass(frozen=True)
class Check:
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
    most_fall: float = 0  # that its interval leaves open, where that is known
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


def with_significance(checks: Sequence[Check], alpha: float) -> list[Check]:
    """Once anything else has raised the alarm, the checks of performance share `alpha` among themselves.

    That adds no false alarm where nothing has changed, and a needless remedy stays within `alpha` too.
    """
    together = holm_by_group(checks, alpha)
    if not any(check.alarm for check in together if check.group not in PERFORMANCE):
        return together
    apart = iter(holm_by_group([check for check in checks if check.group in PERFORMANCE], alpha))
    return [next(apart) if check.group in PERFORMANCE else check for check in together]


def holm_by_group(checks: Sequence[Check], alpha: float) -> list[Check]:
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
