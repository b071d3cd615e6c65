"""A recalibrated version, fitted on the window's labelled patients."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd

from chordae.cohort.patient_sets import save_observed_patients
from chordae.core.workspace import Workspace
from chordae.model.saved import save_calibrators
from chordae.operations.drift.assessment import Assessment
from chordae.operations.drift.input_checks import FEWEST_PATIENTS_NOW
from chordae.tasks.binary.drift_checks import SENSITIVITY
from chordae.tasks.binary.drift_outcomes import outcomes_of, scores_in
from chordae.tasks.calibrators import (
    AnyCalibrator,
    Calibrators,
    Labels,
    fit_calibrators,
    labels_of,
    operating_points,
    outputs_of,
    with_lines,
)
from chordae.tasks.drift_reference import Reference
from chordae.tasks.observations import RAW, TRUTH, in_group, one_per_patient
from chordae.tracking.importing import register_folder
from chordae.tracking.last_publication import Publication
from chordae.tracking.model_provenance import ModelProvenance


def mended_points(
    assessment: Assessment, observed: pd.DataFrame, operating: Calibrators
) -> dict[str, AnyCalibrator]:
    """A new calibrator for each miscalibrated label. Its threshold moves only if it has lost sensitivity."""
    labels, points = labels_of(operating), operating_points(operating)
    insensitive = {check.name for check in assessment.alarms if check.measure == SENSITIVITY}
    wanted = [
        label for label in labels if set(outputs_of(label, labels[label])) & {*assessment.miscalibrated}
    ]
    mended: dict[str, AnyCalibrator] = {}
    for label in wanted:
        rows = _predictions(observed, labels, label)
        if (rows[f"y_{label}"].value_counts() >= FEWEST_PATIENTS_NOW).sum() >= 2:
            new = fit_calibrators(rows, labels, points[label].sensitivity if label in points else 1, [label])
            mended = with_lines(operating, new) | mended
            mended |= new if label in insensitive else {}
    return mended


def _predictions(observed: pd.DataFrame, labels: Labels, label: str) -> pd.DataFrame:
    """A predictions table, with one examination of each patient who has this label."""
    known = f"{TRUTH}:{outputs_of(label, labels[label])[0]}"
    rows = one_per_patient(observed.dropna(subset=[known, *observed.filter(regex=f"^{RAW}:")]))
    table = pd.concat([rows["patient_id"], scores_in(rows)], axis=1)
    for name, classes in labels.items():
        truth = in_group(rows, TRUTH).reindex(columns=outputs_of(name, classes)).dropna()
        table[f"y_{name}"] = truth.set_axis(list(classes), axis=1).idxmax(axis=1) if classes else truth[name]
    return table


def mended_reference(reference: Reference, observed: pd.DataFrame, points: Calibrators) -> Reference:
    """The window is a calibrator's new normal. AUROC and sensitivity stay, so losses cannot add up."""
    outcomes = {
        output: own.model_copy(
            update={name: getattr(reference.outcomes[output], name) for name in ("auroc", "sensitivity")}
        )
        for output, own in outcomes_of(observed, _outputs(points), points, FEWEST_PATIENTS_NOW).items()
    }
    return reference.model_copy(update={"outcomes": reference.outcomes | outcomes})


def _outputs(points: Calibrators) -> list[str]:
    return [output for label in labels_of(points).items() for output in outputs_of(*label)]


def register_mended(
    origin: ModelProvenance, name: str, reference: Reference, observed: pd.DataFrame, points: Calibrators
) -> Publication:
    """It takes no alias from a champion."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(origin.folder, Path(scratch, "model")))
        fitted = observed.dropna(subset=[f"{TRUTH}:{output}" for output in _outputs(points)], how="all")
        cohort = save_observed_patients(Workspace.find(), fitted)
        save_calibrators(folder, points, synthetic=bool(observed["synthetic"].any()), other_cohort=cohort)
        mended_reference(reference, observed, points).save(folder)
        tags = {"kind": "recalibration", "method": "platt", "parent": origin.title, "cohort": "drift"}
        return register_folder(folder, name, tags | origin.citation)
