"""All that a drift check found, in sentences and as a document for a scheduler."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from chordae.core.errors import first_few
from chordae.evaluation.drift_checks import (
    CALIBRATION,
    DISCRIMINATION,
    FEWEST_PATIENTS_NOW,
    PERFORMANCE,
    PREVALENCE,
    DriftCheck,
)
from chordae.evaluation.metric import LOWER
from chordae.operations.drift.assessment import Assessment, Finding
from chordae.operations.drift.window import Window
from chordae.report import formatting as text
from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import FEATURES, SCORES, label_columns_in
from chordae.tasks.drift_reference import Reference
from chordae.tasks.task import Target
from chordae.tracking.pinning import Pinned

FORMAT = 1
_FIELDS = ("group", "name", "measure", "reference", "current", "patients", "p", "p_adjusted", "state", "note")


@dataclass(frozen=True)
class DriftResult:
    model: Pinned
    targets: tuple[Target, ...]
    sha256: str
    synthetic: bool
    reference: Reference
    window: Window
    assessment: Assessment
    timeline: pd.DataFrame
    at: datetime

    @property
    def counts(self) -> dict[str, int]:
        observed = self.window.observed
        has_label = observed[label_columns_in(observed)].notna().any(axis=1)
        return {
            "examinations": len(observed),
            "patients": observed["patient_id"].nunique(),
            "labelled_patients": observed["patient_id"][has_label].nunique(),
        }

    @property
    def headline(self) -> str:
        assessment, patients = self.assessment, text.count(self.counts["patients"], "patient")
        match assessment.finding:
            case Finding.TOO_FEW:
                return (
                    f"Too few to tell: {self.window.source}{self.window.span.describe()} has {patients} for "
                    f"this model, and a check needs {FEWEST_PATIENTS_NOW} there and in the reference."
                )
            case Finding.STABLE:
                checks = text.count(sum(check.made for check in assessment.checks), "check")
                return f"No drift found in {patients}, by {checks}."
            case Finding.SHIFTED:
                return f"Shifted: {_moved(assessment.alarms)} moved, in {patients}."
            case Finding.RECALIBRATE:
                return f"Recalibrate: {self._miscalibrated()} are off, but no loss of ranking was found."
        return f"Retrain: {first_few(map(_fall, assessment.degraded), 3)}. No calibrator can mend that."

    @property
    def detail(self) -> str:
        """What else moved, and what the labels could and could not show."""
        return " ".join(self._details())

    def _miscalibrated(self) -> str:
        words = {each.name: Drift.of(each).calibrated for each in self.targets}
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for check in self.assessment.alarms:
            if check.group == CALIBRATION:
                names[words[check.label]][check.name] = None
        return text.listing(f"the {what} for {text.listing(which)}" for what, which in names.items())

    def _details(self) -> Iterator[str]:
        assessment = self.assessment
        if assessment.finding == Finding.TOO_FEW:
            return
        others = [check for check in assessment.alarms if check.group not in PERFORMANCE]
        if others and assessment.finding != Finding.SHIFTED:
            yield f"Also moved: {_moved(others)}."
        rankings = [check for check in assessment.checks if check.group == DISCRIMINATION]
        if not (made := [check for check in rankings if check.made]):
            reason = "too few labels" if self.counts["labelled_patients"] else "no label"
            yield f"With {reason}, nothing is known of how well the model does here."
            return
        if assessment.finding != Finding.RETRAIN:
            if near := assessment.near_alarms:
                names = [each.name if each.medians else f"the {each.measure} of {each.name}" for each in near]
                yield f"Short of an alarm, but in doubt: {first_few(names, 3)}."
            elif assessment.finding == Finding.SHIFTED:
                yield "No harm to the model was found."
            yield from _harm_left_open(made)
        if unjudged := [check.name for check in rankings if check.measure and not check.made]:
            yield f"There are too few cases to judge {first_few(unjudged)}."

    def as_json(self) -> dict[str, Any]:
        finding, span = self.assessment.finding, self.window.span
        return {
            "format": FORMAT,
            "finding": finding.value,
            "status": finding.status,
            "text": "Synthetic data. " * self.synthetic
            + f"{self.model.title}: {self.headline} {self.detail}".strip(),
            "model": {"name": self.model.name, "version": self.model.version, "sha256": self.sha256},
            "synthetic": self.synthetic,
            "source": self.window.source,
            **{name: _stamp(moment) for name, moment in {"at": self.at, **vars(span)}.items()},
            **self.counts,
            "reference_patients": self.reference.patients,
            "alpha": self.assessment.alpha,
            "checks": sum(check.made for check in self.assessment.checks),
            "alarms": [_record(check) for check in self.assessment.alarms],
            "warnings": list(self.window.warnings),
            "action": None,
        }

    def check_table(self) -> pd.DataFrame:
        return pd.DataFrame(map(_record, self.assessment.checks), columns=list(_FIELDS))


def _record(check: DriftCheck) -> dict[str, Any]:
    values = {name: getattr(check, name) for name in _FIELDS}
    return {name: None if pd.isna(value) else value for name, value in values.items()}


def _stamp(moment: datetime | None) -> str | None:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else None


def _moved(alarms: Iterable[DriftCheck]) -> str:
    wholes = {FEATURES: "the recordings’ features", SCORES: "the scores", PREVALENCE: "the prevalence"}
    words = (
        f"the true values of {check.name}"
        if check.group == PREVALENCE and check.medians
        else wholes.get(check.group, check.name.replace("_", " "))
        for check in alarms
    )
    names = list(dict.fromkeys(words))
    return text.listing(names) if len(names) <= 8 else first_few(names, 7)


def _harm_left_open(checks: Iterable[DriftCheck]) -> Iterator[str]:
    """The most for each measure, since they have no common unit."""
    worst = {check.measure: check for check in sorted(checks, key=lambda check: check.most_harm)}
    for check in worst.values():
        subject = f"The {check.measure} of {check.name} may still have"
        if check.direction == LOWER and check.most_harm > 0:
            yield f"{subject} risen by up to {text.percent(check.most_harm / check.reference, 0)}."
        elif check.most_harm > 0.005:
            yield f"{subject} fallen by up to {check.most_harm:.2f}."


def _fall(check: DriftCheck) -> str:
    if check.medians:
        return f"the median {check.name} went from {check.medians[0]:.3g} to {check.medians[1]:.3g}"
    if check.direction == LOWER:
        return f"the {check.measure} of {check.name} rose from {check.reference:.3g} to {check.current:.3g}"
    return f"the {check.measure} of {check.name} fell from {check.reference:.2f} to {check.current:.2f}"
