"""What a finding can set off. Either way, only the gate makes a champion."""

import traceback
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from chordae.cohort.ledger import Ledger, ledger_path
from chordae.cohort.patient_sets import PatientSet
from chordae.core.console import complain, noise_to
from chordae.core.errors import BusyError, InputError
from chordae.core.workspace import Workspace
from chordae.operations.drift.assessment import Finding
from chordae.operations.drift.recalibration import mended_points, register_mended
from chordae.operations.drift.result import DriftResult
from chordae.operations.drift.running import Request
from chordae.operations.promotion.automatic import gate_version
from chordae.operations.promotion.retraining import retrain
from chordae.operations.promotion.summary import Summary
from chordae.report.formatting import listing
from chordae.study.loading import load_study
from chordae.study.params import Study
from chordae.tasks.calibrators import operating_points
from chordae.tracking.decisions.records import Outcome
from chordae.tracking.loaded_model import LoadedModel
from chordae.tracking.pinning import Pinned


@dataclass(frozen=True)
class Remedies:
    allowed: Collection[Finding]
    workspace: Workspace
    study: Study

    @classmethod
    def of(cls, allowed: Collection[Finding], subject: LoadedModel) -> "Remedies":
        """Before the slow work."""
        name = subject.pinned.name
        if not name or subject.pinned != Pinned.of(f"{name}@champion"):
            raise InputError("--recalibrate and --retrain are for the champion: give NAME@champion.")
        workspace = Workspace.find()
        study = load_study(workspace.params, name)
        outputs = (ledger_path(workspace, name), workspace.results(name) / "model")
        if Finding.RECALIBRATE in allowed and not all(path.exists() for path in outputs):
            raise InputError(f"--recalibrate needs the outputs of {name}: run `dvc pull` or `chordae run`.")
        return cls(allowed, workspace, study)

    def apply(self, subject: LoadedModel, request: Request, findings: DriftResult) -> dict[str, Any] | None:
        """The summary of what was done, if the finding called for anything that is allowed."""
        if (finding := findings.assessment.finding) not in self.allowed:
            return None
        name = self.study.name
        try:
            retraining = finding == Finding.RETRAIN
            summary = (
                retrain(self.workspace, name) if retraining else self._recalibrate(subject, request, findings)
            )
        except BusyError as error:
            summary = Summary(name, Outcome.BUSY, str(error))
        except Exception as error:  # the finding must still reach the scheduler. The cause may name a patient
            complain(f"error: {error}" if isinstance(error, InputError) else traceback.format_exc())
            summary = Summary(name, Outcome.FAILED, "the recalibration failed. The output has the cause.")
        return {"kind": finding.value, **summary.as_json()}

    def _recalibrate(self, subject: LoadedModel, request: Request, findings: DriftResult) -> Summary:
        name, observed = self.study.name, findings.window.observed
        held_out = PatientSet.of_ledger(Ledger.load(ledger_path(self.workspace, name)), development=False)
        observed = observed[
            ~held_out.has_patient(observed, same_identifiers=request.shares_identifiers(subject.model))
        ]
        points = mended_points(findings.assessment, observed, subject.model.operating)
        if not points:
            headline = "nothing was recalibrated: too few labels are left without the test and gate patients."
            return Summary(name, Outcome.UNCHANGED, headline)
        version = register_mended(subject.origin, name, findings.reference, observed, points).version
        with noise_to(self.workspace.log("drift")):
            summary = gate_version(self.workspace, self.study, version)
        made = f"Version {version} is {subject.pinned.title}, recalibrated for {listing(points)}."
        short = [
            f"{label}: {own.shortfall}" for label, own in operating_points(points).items() if own.shortfall
        ]
        return replace(summary, reasons=(made, *short, *summary.reasons))
