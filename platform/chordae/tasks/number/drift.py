"""Drift of a number: its true values, its error, its bias and slope, and the coverage of its intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from chordae.evaluation.conformal import LEVEL
from chordae.evaluation.distributions import distributions_of
from chordae.evaluation.drift_checks import PREVALENCE, DriftCheck, distribution_check
from chordae.evaluation.small_sample import clopper_pearson
from chordae.tasks.calibration import keeping_thresholds, with_calls
from chordae.tasks.drift import Drift, TimelinePoint
from chordae.tasks.drift_observations import RAW, TRUTH, one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.number.drift_outcomes import BIAS, COVERAGE, MAE, Accuracy, accuracy, compare
from chordae.tasks.number.recalibration import LINEAR, refitted
from chordae.tasks.scores import Calibrators, Scores


class NumberDrift(Drift):
    captions: ClassVar[Mapping[str, str]] = {
        MAE: "The mean absolute error.",
        BIAS: "The bias, which is positive where estimates are too high.",
        COVERAGE: "The share of true values within their prediction intervals.",
    }
    tests = "A number’s error, bias and slope are compared by t-tests."
    calibrated = "estimates or intervals"
    calibration_note = (
        "A number ideally has a bias of 0, a slope of 1 and a coverage of 0.9. Its error about the best line "
        "is the mean absolute error that recalibration would leave."
    )

    def search_errors(self, observed: pd.DataFrame) -> dict[str, float]:
        """Of R², from each patient's influence on it."""
        truth, raw = self._labelled(observed).dropna().to_numpy(float).T
        if len(truth) < 2 or not (variance := truth.var()):
            return {}
        squares = (raw - truth) ** 2
        influence = (squares - squares.mean() * (truth - truth.mean()) ** 2 / variance) / variance
        return {self.target.name: error} if (error := influence.std(ddof=1) / np.sqrt(len(truth))) else {}

    def add_to(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators, luck: float | None
    ) -> None:
        self.update(reference, observed, calibrators)
        if luck and (found := self._before(reference)):
            errors = {"mae": found.mae.moved(luck), "residual": found.residual.moved(luck)}
            reference.outcomes[self.target.name] = found.model_copy(update=errors).model_dump(
                exclude_none=True
            )

    def checks(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[DriftCheck]:
        name, truth = self.target.name, self._labelled(observed)[TRUTH]
        if len(truth):
            if before := reference.distributions.get(PREVALENCE, {}).get(name):
                yield distribution_check(PREVALENCE, name, before, before.values_in(truth))
            now = self._performance(observed, calibrators)
            yield from compare(name, self._before(reference), now, len(truth))

    def timeline(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[TimelinePoint]:
        name, before = self.target.name, self._before(reference)
        if now := self._performance(observed, calibrators):
            yield TimelinePoint(
                name, MAE, now.mae.estimate, now.patients, before.mae.value if before else None
            )
            yield TimelinePoint(name, BIAS, now.bias.estimate, now.patients, 0)
            if now.coverage:
                share = clopper_pearson(now.coverage.share, now.patients)
                yield TimelinePoint(name, COVERAGE, share, now.patients, LEVEL)

    def recalibrated(
        self, alarms: Sequence[DriftCheck], observed: pd.DataFrame, calibrators: Calibrators
    ) -> Calibrators:
        truth, raw = self._labelled(observed).dropna().to_numpy(float).T
        fitted = refitted(LINEAR, truth, raw, np.arange(len(truth)))
        return keeping_thresholds(calibrators, {self.target.name: fitted}) if fitted else {}

    def update(self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators) -> None:
        """The window is the new normal. The error that no line removes stays, so losses cannot add up."""
        name, before = self.target.name, self._before(reference)
        truth = self._labelled(observed)[[TRUTH]].set_axis([name], axis=1)
        reference.distributions.setdefault(PREVALENCE, {}).update(distributions_of(truth))
        if now := self._performance(observed, calibrators):
            coverage = now.coverage.at_most(LEVEL) if now.coverage else None
            kept = {"coverage": coverage, "residual": (before or now).residual}
            reference.outcomes[name] = now.model_copy(update=kept).model_dump(exclude_none=True)

    def _labelled(self, observed: pd.DataFrame) -> pd.DataFrame:
        """The `TRUTH` and the `RAW` estimate, of one labelled examination of each patient who has any."""
        names = [f"{group}:{self.target.name}" for group in (TRUTH, RAW)]
        rows = observed.assign(**observed.reindex(columns=names)).dropna(subset=names[0])
        return one_per_patient(rows)[names].set_axis([TRUTH, RAW], axis=1).astype(float)

    def _performance(self, observed: pd.DataFrame, calibrators: Calibrators) -> Accuracy | None:
        """Of what users get."""
        name, (column,) = self.target.name, Scores.of(self.target).score_columns
        own = {name: calibrators[name]} if name in calibrators else {}
        rows = with_calls(own, self._labelled(observed).dropna().rename(columns={RAW: column}))
        truth, covered = rows[TRUTH], None
        if f"lower_{name}" in rows:
            covered = truth.between(rows[f"lower_{name}"], rows[f"upper_{name}"]).to_numpy()
        return accuracy(truth.to_numpy(), rows[column].to_numpy(), covered)

    def _before(self, reference: Reference) -> Accuracy | None:
        saved = reference.outcomes.get(self.target.name)
        return Accuracy(**saved) if saved else None
