"""Whether risks that are too high or too low at a new site were so already at the model's own."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from chordae.evaluation.delong import NormalEstimate

# An offset counts when its interval excludes zero and it changes the odds by at least this factor.
TOLERATED_ODDS_RATIO = 1.25
_DOMINANT = 2  # times the other part

MODEL, SITE, BOTH = "the model", "the new site", "both the model and the new site"
NEITHER, UNSETTLED = "no clear offset", "unsettled"


@dataclass(frozen=True)
class InterceptDecomposition:
    """Offsets are negative where predictions are too high. The target's is the model's plus the site's."""

    target: NormalEstimate
    model: NormalEstimate | None  # the offset at the source, where that is known
    least: float = np.log(TOLERATED_ODDS_RATIO)  # the smallest that matters

    @property
    def site(self) -> NormalEstimate | None:
        if self.model is None:
            return None
        error = np.hypot(self.target.standard_error, self.model.standard_error)
        return NormalEstimate(self.target.value - self.model.value, float(error))

    @property
    def owner(self) -> str:
        if not self._counts(self.target):
            return NEITHER
        if self.model is None or self.site is None:
            return UNSETTLED
        parts = {MODEL: self.model, SITE: self.site}
        # A part that pulls the other way explains nothing of what is seen.
        sizes = {
            name: abs(part.value)
            for name, part in parts.items()
            if self._counts(part) and part.value * self.target.value > 0
        }
        if len(sizes) < 2:
            return next(iter(sizes), UNSETTLED)
        larger = max(sizes, key=sizes.__getitem__)
        return f"mostly {larger}" if sizes[larger] >= _DOMINANT * min(sizes.values()) else BOTH

    def _counts(self, offset: NormalEstimate) -> bool:
        return offset.lower * offset.upper > 0 and abs(offset.value) >= self.least


def calibration_intercept(y: np.ndarray, log_odds: np.ndarray, patient: np.ndarray) -> NormalEstimate:
    """The shift that makes the mean risk the prevalence. Unlike their difference, it compares across sites.

    Its error is the wider of the model's and the patient-clustered one. `y` must hold both classes.
    """
    reach = np.abs(log_odds).max() + np.log(len(y)) + 1
    shift = brentq(lambda shift: np.mean(expit(log_odds + shift) - y), -reach, reach)
    risk = expit(log_odds + shift)
    information, by_patient = np.sum(risk * (1 - risk)), np.bincount(patient, y - risk)
    return NormalEstimate(shift, float(np.sqrt(max(information, np.sum(by_patient**2))) / information))
