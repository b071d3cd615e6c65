"""Drift of a binary label: its prevalence, its AUROC, its sensitivity and the calibration of its risks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from chordae.evaluation.calibration_offset import calibration_intercept
from chordae.evaluation.delong import Z
from chordae.evaluation.drift_checks import FEWEST_PATIENTS_NOW, PREVALENCE, DriftCheck
from chordae.evaluation.rare_values import FEWEST_PATIENTS
from chordae.evaluation.small_sample import auroc_score, clopper_pearson
from chordae.tasks.binary.drift_outcomes import AUROC, INTERCEPT, SENSITIVITY, Labelled, Performance, compare
from chordae.tasks.binary.scores import calibrated_log_odds, operating_points
from chordae.tasks.calibration import fit_calibrators, keeping_thresholds, targets_of
from chordae.tasks.drift import Drift, TimelinePoint
from chordae.tasks.drift_figures import Fraction
from chordae.tasks.drift_observations import IDENTIFIERS, RAW, TRUTH, in_group, one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.scores import Calibrators, Scores


class BinaryDrift(Drift):
    captions: ClassVar[Mapping[str, str]] = {
        PREVALENCE: "Prevalence.",
        AUROC: "AUROC.",
        INTERCEPT: "The calibration intercept, which is negative where risks are too high.",
    }
    measure_of_calls = SENSITIVITY
    tests = "AUROCs are compared by DeLong’s test, and calibration by Wald’s."
    calibration_note = (
        "Calibration is of the risks that the model gives out: ideally an intercept of 0 and a slope of 1. "
        "Sensitivity is at its threshold."
    )

    def search_errors(self, observed: pd.DataFrame) -> dict[str, float]:
        return self._auroc_errors(observed)

    def _auroc_errors(self, observed: pd.DataFrame) -> dict[str, float]:
        """From the score interval, since DeLong's vanishes for a trial that was lucky to make no error."""
        scored = {output: rows.scored() for output, rows in self.labelled(observed, {}).items()}
        aurocs = {
            output: auroc_score(rows.y, rows.raw, rows.patient)
            for output, rows in scored.items()
            if rows.minority_class_patients >= FEWEST_PATIENTS
        }
        return {name: max(it.value - it.lower, it.upper - it.value) / Z for name, it in aurocs.items()}

    def add_to(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators, luck: float | None
    ) -> None:
        errors = self._auroc_errors(observed)
        for output, rows in self.labelled(observed, calibrators).items():
            outcome = reference.outcomes[output] = rows.outcome(FEWEST_PATIENTS).model_dump(exclude_none=True)
            if rows.point and (found := outcome.get("sensitivity")):
                outcome["sensitivity"] = Fraction(**found).at_most(rows.point.sensitivity).model_dump()
            if luck is not None and (auroc := outcome.get("auroc")):
                auroc["value"] = round(max(auroc["value"] - luck * errors[output], 0), 6)

    def checks(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[DriftCheck]:
        for output, rows in self.labelled(observed, calibrators).items():
            if len(rows.y):
                yield from compare(output, Performance(**reference.outcomes[output]), rows.outcome())

    def timeline(
        self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators
    ) -> Iterator[TimelinePoint]:
        for output, rows in self.labelled(observed, calibrators).items():
            if (count := len(rows.y)) < FEWEST_PATIENTS_NOW:
                continue
            before = Performance(**reference.outcomes[output])
            prevalence = before.prevalence.share if before.prevalence.of else None
            yield TimelinePoint(output, PREVALENCE, clopper_pearson(rows.y.mean(), count), count, prevalence)
            if rows.minority_class_patients >= FEWEST_PATIENTS:
                auroc = auroc_score(rows.y, rows.raw, rows.patient)
                yield TimelinePoint(output, AUROC, auroc, count, before.auroc.value if before.auroc else None)
                if rows.log_odds is not None:
                    fit = calibration_intercept(rows.y, rows.log_odds, rows.patient)
                    yield TimelinePoint(output, INTERCEPT, fit, count, 0)

    def recalibrated(
        self, alarms: Sequence[DriftCheck], observed: pd.DataFrame, calibrators: Calibrators
    ) -> Calibrators:
        """Its thresholds move only if its calls have got worse."""
        label, targets = self.target.name, targets_of(calibrators)
        needed = [f"{TRUTH}:{Scores.of(self.target).outputs[0]}", *observed.filter(regex=f"^{RAW}:")]
        rows = one_per_patient(observed.dropna(subset=needed))
        table = pd.concat([rows["patient_id"], _raw_scores(rows)], axis=1)
        for target in targets:  # nested classes rest on other labels
            if isinstance(drift := Drift.of(target), BinaryDrift):
                truth = in_group(rows, TRUTH).reindex(columns=Scores.of(target).outputs).dropna()
                table[f"y_{target.name}"] = drift.label_from(truth)
        if (table[f"y_{label}"].value_counts() >= FEWEST_PATIENTS_NOW).sum() < 2:
            return {}
        point = operating_points(calibrators).get(label)
        fitted = fit_calibrators(table, targets, point.sensitivity if point else 1, [label])
        calls_are_worse = any(check.measure == self.measure_of_calls for check in alarms)
        return fitted if calls_are_worse else keeping_thresholds(calibrators, fitted)

    def update(self, reference: Reference, observed: pd.DataFrame, calibrators: Calibrators) -> None:
        """The window is a calibrator's new normal. AUROC and sensitivity stay, so losses cannot add up."""
        for output, rows in self.labelled(observed, calibrators).items():
            before = Performance(**reference.outcomes[output])
            now = rows.outcome().model_copy(update={"auroc": before.auroc, "sensitivity": before.sensitivity})
            reference.outcomes[output] = now.model_dump(exclude_none=True)

    def label_from(self, truth: pd.DataFrame) -> pd.Series:
        """The inverse of `truth`."""
        return truth[self.target.name]

    def labelled(self, observed: pd.DataFrame, calibrators: Calibrators) -> dict[str, Labelled]:
        """By output."""
        log_odds, found = calibrated_log_odds(calibrators, _raw_scores(observed)), {}
        for output in Scores.of(self.target).outputs:
            y, raw = observed.reindex(columns=[f"{TRUTH}:{output}", f"{RAW}:{output}"]).to_numpy(float).T
            known = observed.filter(IDENTIFIERS).reset_index(drop=True)[~np.isnan(y)]
            rows = Labelled(y == 1, raw, log_odds.get(output), operating_points(calibrators).get(output))
            found[output] = rows.take(one_per_patient(known).index)
        return found


def _raw_scores(observed: pd.DataFrame) -> pd.DataFrame:
    """Under their names in a predictions table."""
    return in_group(observed, RAW).add_prefix("p_").astype(float)
