"""From a model and its new examinations to a report."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chordae.cohort.datasets import MANIFEST
from chordae.core.errors import InputError
from chordae.core.hashing import folder_hash
from chordae.core.workspace import Workspace
from chordae.model.saved import SavedModel
from chordae.operations.drift.assessment import assess
from chordae.operations.drift.late_labels import read_labels, with_labels
from chordae.operations.drift.report import drift_page
from chordae.operations.drift.result import DriftResult
from chordae.operations.drift.scoring_log import ScoringLog, network_key, now
from chordae.operations.drift.timeline import timeline
from chordae.operations.drift.window import (
    Span,
    Window,
    cohort_window,
    logged_window,
    without_development,
    without_labels_of,
    without_synthetic,
)
from chordae.operations.external_data import label_columns, with_dataset_settings
from chordae.report.output import write_report
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tasks.drift_reference import load_reference
from chordae.tracking.loaded_model import LoadedModel
from chordae.tracking.pinning import Pinned


@dataclass(frozen=True, kw_only=True)
class Request:
    span: Span
    data: Path | None = None  # None: the scoring log
    dataset: str = MANIFEST
    labels: Path | None = None
    columns: Sequence[str] = ()  # MODEL=COLUMN
    other_site: bool = False
    max_unreadable: float | None = None
    alpha: float = 0.05
    coding: Coding = UNDECLARED

    def shares_identifiers(self, model: SavedModel) -> bool:
        """Whether a patient_id here means what it does in the model's study."""
        return not self.other_site and self.dataset in (MANIFEST, model.data.dataset)


def look_for_drift(subject: LoadedModel, request: Request) -> DriftResult:
    model, folder = subject.model, subject.origin.folder
    reference = load_reference(folder, subject.pinned.reference)
    columns = label_columns(model, request.columns)
    truth = read_labels(request.labels, model, columns) if request.labels else None
    window = _window(subject, request, {} if request.labels else columns)
    if truth is not None:
        window = with_labels(window, truth)
    window = _unflattering(without_synthetic(window), subject, request)
    observed = window.observed
    return DriftResult(
        model=subject.pinned,
        sha256=folder_hash(folder),
        synthetic=model.synthetic or bool(observed["synthetic"].any()),
        reference=reference,
        window=window,
        assessment=assess(reference, observed, model.operating, model.covariates, request.alpha),
        timeline=timeline(observed, model.operating),
        at=now(),
    )


def _window(subject: LoadedModel, request: Request, columns: Mapping[str, str]) -> Window:
    if request.data:
        model = subject.model.with_coding(request.coding)
        model = with_dataset_settings(model, request.dataset, request.max_unreadable)
        return cohort_window(model, request.dataset, request.data, columns, request.span)
    if columns or request.dataset != MANIFEST:
        raise InputError("--dataset needs --data, and --label needs --data or --labels.")
    return logged_window(ScoringLog.of(Workspace.find()), network_key(subject.origin.folder), request.span)


def _unflattering(window: Window, subject: LoadedModel, request: Request) -> Window:
    development, recalibration = subject.origin.developed_on(), subject.recalibrated_on()
    window = without_development(window, development)
    if development:
        window = without_labels_of(
            window, development, "developed", same_identifiers=request.shares_identifiers(subject.model)
        )
    if recalibration:
        return without_labels_of(
            window, recalibration, "recalibrated", same_identifiers=not request.other_site
        )
    unknown = "Whom the model was recalibrated on is not known here. Their labels would flatter it."
    return window.with_rows(window.observed, unknown)


def report_folder(out: Path | None, pinned: Pinned) -> Path:
    """Checked before the slow work."""
    out = out or Workspace.find().results(pinned.name or "unregistered") / "drift"
    if out.is_file() or ((out / "report.html").exists() and not (out / "checks.csv").exists()):
        raise InputError(f"{out} is a file, or holds another kind of report. Choose another --out.")
    return out


def write_findings(findings: DriftResult, out: Path) -> None:
    tables = {"checks.csv": findings.check_table(), "timeline.csv": findings.timeline}
    write_report(drift_page(findings), tables, out)


def write_summary(document: Mapping[str, Any], out: Path) -> None:
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as scratch:
        (draft := Path(scratch, "drift.json")).write_text(json.dumps(document, indent=1))
        draft.replace(out / draft.name)
