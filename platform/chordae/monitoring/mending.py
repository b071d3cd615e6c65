"""A recalibrated version, fitted on the window's labelled patients."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.evaluation.operating import Calibrator, OperatingPoint, fit_operating_point
from chordae.model.whole import save_operating_points
from chordae.monitoring.assessment import Assessment
from chordae.monitoring.input_checks import FEWEST_PATIENTS_NOW
from chordae.monitoring.observations import TRUTH
from chordae.monitoring.outcome_checks import SENSITIVITY
from chordae.monitoring.outcomes import labelled, outcome_of
from chordae.monitoring.reference import Reference
from chordae.monitoring.rosters import keep_roster
from chordae.tracking.adopting import adopt
from chordae.tracking.receipt import Publication
from chordae.transport.origin import Origin
from chordae.workspace.layout import Workspace


def mended_points(
    assessment: Assessment, observed: pd.DataFrame, operating: Mapping[str, Calibrator]
) -> dict[str, Calibrator]:
    """Platt's line for each miscalibrated output. Its threshold moves only if it has lost its sensitivity."""
    insensitive = {check.name for check in assessment.alarms if check.measure == SENSITIVITY}
    points: dict[str, Calibrator] = {}
    for output in assessment.miscalibrated:
        rows, old = labelled(observed, output), operating[output]
        if min(rows["y"].sum(), (~rows["y"]).sum()) >= FEWEST_PATIENTS_NOW:
            new = fit_operating_point(
                rows["y"], rows["raw"], old.sensitivity if isinstance(old, OperatingPoint) else 1
            )
            line = replace(old, intercept=new.intercept, slope=new.slope)
            points[output] = new if output in insensitive else line
    return points


def mended_reference(
    reference: Reference, observed: pd.DataFrame, points: Mapping[str, Calibrator]
) -> Reference:
    """The window is a calibrator's new normal. AUROC and sensitivity stay, so losses cannot add up."""
    outcomes = {
        output: outcome_of(labelled(observed, output), point, FEWEST_PATIENTS_NOW).model_copy(
            update={name: getattr(reference.outcomes[output], name) for name in ("auroc", "sensitivity")}
        )
        for output, point in points.items()
    }
    return reference.model_copy(update={"outcomes": reference.outcomes | outcomes})


def register_mended(
    origin: Origin, name: str, reference: Reference, observed: pd.DataFrame, points: Mapping[str, Calibrator]
) -> Publication:
    """It takes no alias from a champion."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(origin.folder, Path(scratch, "model")))
        fitted = observed.dropna(subset=[f"{TRUTH}:{output}" for output in points], how="all")
        cohort = keep_roster(Workspace.find(), fitted)
        save_operating_points(
            folder, points, synthetic=bool(observed["synthetic"].any()), other_cohort=cohort
        )
        mended_reference(reference, observed, points).save(folder)
        tags = {"kind": "recalibration", "method": "platt", "parent": origin.title, "cohort": "drift"}
        return adopt(folder, name, tags | origin.citation)
