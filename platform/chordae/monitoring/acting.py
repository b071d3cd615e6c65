"""What a finding can set off. Either way, only the gate makes a champion."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from chordae.console import noise_to
from chordae.errors import InputError
from chordae.life_cycle.exposure import held_out_patients
from chordae.life_cycle.gating import challenge
from chordae.life_cycle.locking import BusyError
from chordae.life_cycle.retraining import retrain
from chordae.life_cycle.summary import Outcome, Summary
from chordae.monitoring.assessment import Finding
from chordae.monitoring.findings import Findings
from chordae.monitoring.mending import mended_points, register_mended
from chordae.monitoring.running import Request, Subject
from chordae.params.loading import load_study
from chordae.params.study import Study
from chordae.report.formatting import listing
from chordae.workspace.layout import Workspace


@dataclass(frozen=True)
class Remedies:
    allowed: Collection[Finding]
    workspace: Workspace
    study: Study

    @classmethod
    def of(cls, allowed: Collection[Finding], subject: Subject) -> "Remedies":
        if not subject.pinned.name:
            raise InputError("--recalibrate and --retrain need a registered version, and not a folder.")
        workspace = Workspace.find()
        return cls(allowed, workspace, load_study(workspace.params, subject.pinned.name))

    def apply(self, subject: Subject, request: Request, findings: Findings) -> dict[str, Any] | None:
        """The summary of what was done, if the finding called for anything that is allowed."""
        if (finding := findings.assessment.finding) not in self.allowed:
            return None
        if finding == Finding.RETRAIN:
            return {"kind": finding.value, **retrain(self.workspace, self.study.name).as_json()}
        return {"kind": finding.value, **self._recalibrate(subject, request, findings)}

    def _recalibrate(self, subject: Subject, request: Request, findings: Findings) -> dict[str, Any]:
        name, observed = self.study.name, findings.window.observed
        if request.shares_identifiers(subject.model):
            observed = observed[~observed["patient_id"].isin(held_out_patients(self.workspace, name))]
        points = mended_points(findings.assessment, observed, subject.model.operating)
        if not points:
            headline = "nothing was recalibrated: too few labels are left without the test and gate patients."
            return Summary(name, Outcome.UNCHANGED, headline).as_json()
        version = register_mended(subject.origin, name, findings.reference, observed, points).version
        try:
            with noise_to(self.workspace.log("drift")):
                summary = challenge(self.workspace, self.study, version)
        except BusyError as error:
            summary = Summary(name, Outcome.BUSY, str(error), challenger=version)
        text = f"Version {version} is recalibrated for {listing(points)}. {summary.text}"
        return summary.as_json() | {"text": text}
