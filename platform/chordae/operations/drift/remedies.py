"""Recalibrates or retrains the champion, as a drift check asks. Only the gate makes a champion."""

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
from chordae.operations.drift.recalibration import refit_calibrators, register_recalibrated
from chordae.operations.drift.result import DriftResult
from chordae.operations.promotion.automatic import gate_version
from chordae.operations.promotion.retraining import retrain
from chordae.operations.promotion.summary import Summary
from chordae.report.formatting import listing
from chordae.study.loading import load_study
from chordae.study.params import Study
from chordae.tracking.decisions.records import RetrainOutcome
from chordae.tracking.loaded_model import LoadedModel
from chordae.tracking.pinning import Pinned


@dataclass(frozen=True)
class Remedies:
    allowed: Collection[Finding]
    champion: LoadedModel
    workspace: Workspace
    study: Study

    @classmethod
    def of(cls, allowed: Collection[Finding], loaded: LoadedModel) -> "Remedies":
        """Before the slow work."""
        name = loaded.pinned.name
        if not name or loaded.pinned != Pinned.of(f"{name}@champion"):
            raise InputError("--recalibrate and --retrain are for the champion: give NAME@champion.")
        workspace = Workspace.find()
        study = load_study(workspace.params, name)
        outputs = (ledger_path(workspace, name), workspace.results(name) / "model")
        if Finding.RECALIBRATE in allowed and not all(path.exists() for path in outputs):
            raise InputError(f"--recalibrate needs the outputs of {name}: run `dvc pull` or `chordae run`.")
        return cls(allowed, loaded, workspace, study)

    def apply(self, result: DriftResult, same_identifiers: bool) -> dict[str, Any] | None:
        """The summary of what was done, if the finding called for anything that is allowed."""
        if (finding := result.assessment.finding) not in self.allowed:
            return None
        name = self.study.name
        try:
            if finding == Finding.RETRAIN:
                summary = retrain(self.workspace, name)
            else:
                summary = self._recalibrate(result, same_identifiers)
        except BusyError as error:
            summary = Summary(name, RetrainOutcome.BUSY, str(error))
        except Exception as error:  # the finding must still reach the scheduler. The cause may name a patient
            complain(f"error: {error}" if isinstance(error, InputError) else traceback.format_exc())
            summary = Summary(
                name, RetrainOutcome.FAILED, "the recalibration failed. The output has the cause."
            )
        return {"kind": finding.value, **summary.as_json()}

    def _recalibrate(self, result: DriftResult, same_identifiers: bool) -> Summary:
        name, champion, observed = self.study.name, self.champion, result.window.observed
        held_out = PatientSet.of_ledger(Ledger.load(ledger_path(self.workspace, name)), development=False)
        observed = observed[~held_out.has_patient(observed, same_identifiers=same_identifiers)]
        refitted = refit_calibrators(result.assessment.alarms, observed, champion.model.calibrators)
        if not refitted:
            headline = "nothing was recalibrated: too few labels are left without the test and gate patients."
            return Summary(name, RetrainOutcome.UNCHANGED, headline)
        version = register_recalibrated(
            champion.provenance, name, result.reference, observed, refitted
        ).version
        with noise_to(self.workspace.log("drift")):
            summary = gate_version(self.workspace, self.study, version)
        made = f"Version {version} is {champion.pinned.title}, recalibrated for {listing(refitted)}."
        warnings = [f"{label}: {fitted.warning}" for label, fitted in refitted.items() if fitted.warning]
        return replace(summary, reasons=(made, *warnings, *summary.reasons))
