"""The figures that a reference keeps of a model's performance, and how a later one is set against them."""

import numpy as np
from scipy.special import stdtr

from chordae.core.params import Strict
from chordae.evaluation.delong import NormalEstimate
from chordae.evaluation.drift_checks import Counts


class Figure(Strict):
    value: float
    standard_error: float

    @property
    def estimate(self) -> NormalEstimate:
        return NormalEstimate(self.value, self.standard_error)


class SizedFigure(Figure):
    patients: int

    def moved(self, standard_errors: float) -> "SizedFigure":
        value = float(f"{self.value + standard_errors * self.standard_error:.6g}")
        return self.model_copy(update={"value": value})


class Fraction(Strict):
    count: int
    of: int

    @property
    def share(self) -> float:
        return self.count / self.of

    def at_most(self, share: float) -> "Fraction":
        """The patients who set a threshold or an interval all but clear it. New ones are promised `share`."""
        return Fraction(count=min(self.count, round(share * self.of)), of=self.of)


def figure(value: float, standard_error: float) -> Figure | None:
    """To six digits, since the last bits of a fit differ between machines and would make a new version."""
    if not np.isfinite([value, standard_error]).all():
        return None
    return Figure(value=round(value, 6), standard_error=round(standard_error, 6))


def fisher_p(before: Fraction, now: Fraction, towards: int) -> float:
    return Counts(np.array([before.count]), before.of, np.array([now.count]), now.of).p(towards)[0]


def calibration_error(before: Figure, now: Figure, ideal: float) -> NormalEstimate:
    """How far it lies beyond both the ideal and the reference, whose error the calibrator shares."""
    nearest = np.clip(now.value, min(ideal, before.value), max(ideal, before.value))
    return NormalEstimate(
        float(now.value - nearest), float(np.hypot(before.standard_error, now.standard_error))
    )


def sized_figure(value: float, standard_error: float, patients: int) -> SizedFigure | None:
    """To six significant digits, since it may be in any unit."""
    if not np.isfinite([value, standard_error]).all():
        return None
    value, standard_error = (float(f"{each:.6g}") for each in (value, standard_error))
    return SizedFigure(value=value, standard_error=standard_error, patients=patients)


def change(before: SizedFigure, now: SizedFigure) -> NormalEstimate:
    """A sample that happens to lack large errors also understates its variance, so the larger one counts."""
    sizes = np.array([before.patients, now.patients])
    of_one_patient = np.max(np.square([before.standard_error, now.standard_error]) * sizes)
    return NormalEstimate(now.value - before.value, float(np.sqrt(np.sum(of_one_patient / sizes))))


def student_p(rise: NormalEstimate, *samples: SizedFigure) -> float:
    """One-sided, with the degrees of freedom of the smaller sample."""
    if not rise.standard_error:
        return float(rise.value <= 0)
    return float(stdtr(min(each.patients for each in samples) - 2, -rise.z))
