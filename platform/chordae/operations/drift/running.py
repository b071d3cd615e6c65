"""From a model and its new examinations to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chordae.cohort.datasets import MANIFEST
from chordae.core.console import complain
from chordae.core.errors import InputError
from chordae.core.files import write_json
from chordae.core.hashing import folder_hash
from chordae.core.workspace import Workspace
from chordae.operations.drift.assessment import Finding, assess
from chordae.operations.drift.late_labels import read_labels, with_labels
from chordae.operations.drift.report import drift_page
from chordae.operations.drift.result import DriftResult
from chordae.operations.drift.scoring_log import ScoringLog, network_key, now
from chordae.operations.drift.timeline import timeline
from chordae.operations.drift.window import Span, Window, cohort_window, logged_window, without_synthetic
from chordae.operations.external_data import label_columns, with_dataset_settings
from chordae.report.output import write_report
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.table import Table
from chordae.tasks.drift_reference import load_reference
from chordae.tracking.loaded_model import LoadedModel


@dataclass(frozen=True, kw_only=True)
class Request:
    span: Span
    data: Path | Table | None = None  # None: the scoring log
    dataset: str = MANIFEST
    labels: Path | Table | None = None
    columns: Sequence[str] = ()  # MODEL=COLUMN
    other_site: bool = False
    max_unreadable: float | None = None
    alpha: float = 0.05
    coding: Coding = UNDECLARED
    recalibrate: bool = False  # if that is the finding
    retrain: bool = False

    def same_identifiers(self, loaded: LoadedModel) -> bool:
        """Whether a patient_id here means what it does in the model's study."""
        return not self.other_site and self.dataset in (MANIFEST, loaded.model.data.dataset)


def check_drift(model: str, request: Request, out: Path | None) -> tuple[dict[str, Any], Path]:
    """Writes the report, and applies any remedy. Gives what drift.json holds, and the report's folder."""
    loaded = LoadedModel.of(model)
    out = out or Workspace.find().results(loaded.pinned.name or "unregistered") / "drift"
    if out.is_file() or ((out / "report.html").exists() and not (out / "checks.csv").exists()):
        raise InputError(f"{out} is a file, or holds another kind of report. Choose another --out.")
    remedies = None
    if allowed := [Finding.RECALIBRATE] * request.recalibrate + [Finding.RETRAIN] * request.retrain:
        from chordae.operations.drift.remedies import Remedies  # which imports MLflow and the stages

        remedies = Remedies.of(allowed, loaded)
    result = _compare_with_reference(loaded, request)
    tables = {"checks.csv": result.check_table(), "timeline.csv": result.timeline.drop(columns="reference")}
    write_report(drift_page(result), tables, out)
    write_json(out / "drift.json", document := result.as_json())
    warnings = (f"warning: {warning}" for warning in result.window.warnings)
    for line in (*result.window.notes, document["text"], *warnings, f"Report: {out / 'report.html'}"):
        complain(line)
    if remedies and (action := remedies.apply(result, request.same_identifiers(loaded))):
        complain(action["text"])
        document |= {"action": action, "text": f"{document['text']}\n{action['text']}"}
        write_json(out / "drift.json", document)
    return document, out


def _compare_with_reference(loaded: LoadedModel, request: Request) -> DriftResult:
    model, folder = loaded.model, loaded.provenance.folder
    reference = load_reference(folder, loaded.pinned.reference)
    columns = label_columns(model, request.columns)
    truth = read_labels(request.labels, model, columns) if request.labels else None
    window = _window(loaded, request, {} if request.labels else columns)
    if truth is not None:
        window = with_labels(window, truth)
    window = _without_learnt_patients(without_synthetic(window), loaded, request)
    observed, targets, calibrators = window.observed, model.targets, model.calibrators
    return DriftResult(
        model=loaded.pinned,
        targets=targets,
        sha256=folder_hash(folder),
        synthetic=model.synthetic or bool(observed["synthetic"].any()),
        reference=reference,
        window=window,
        assessment=assess(reference, observed, targets, calibrators, model.covariates, request.alpha),
        timeline=timeline(reference, observed, targets, calibrators),
        at=now(),
    )


def _window(loaded: LoadedModel, request: Request, columns: Mapping[str, str]) -> Window:
    if request.data:
        model = loaded.model.with_coding(request.coding)
        model = with_dataset_settings(model, request.dataset, request.max_unreadable)
        return cohort_window(model, request.dataset, request.data, columns, request.span)
    if columns or request.dataset != MANIFEST:
        raise InputError("--dataset needs --data, and --label needs --data or --labels.")
    log, network = ScoringLog.of(Workspace.find()), network_key(loaded.provenance.folder)
    return logged_window(log, network, request.span, loaded.model.data.unit)


def _without_learnt_patients(window: Window, loaded: LoadedModel, request: Request) -> Window:
    """The very recordings that the model learnt from say nothing of what comes in."""
    if development := loaded.provenance.developed_on():
        learnt, same = development.has_recording(window.observed["content"]), request.same_identifiers(loaded)
        window = window.without(learnt, "the model was developed on them")
        window = window.without_labels_of(development, "developed", same_identifiers=same)
    else:
        unchecked = "The model’s ledger is not here, so any overlap with its training data went unchecked."
        window = window.with_rows(window.observed, unchecked)
    if patients := loaded.recalibrated_on():
        return window.without_labels_of(patients, "recalibrated", same_identifiers=not request.other_site)
    unknown = "Whom the model was recalibrated on is not known here. Their labels would flatter it."
    return window.with_rows(window.observed, unknown)
