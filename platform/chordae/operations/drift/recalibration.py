"""A recalibrated version, fitted on the window's labelled patients."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from chordae.cohort.patient_sets import save_observed_patients
from chordae.core.workspace import Workspace
from chordae.evaluation.drift_checks import CALIBRATION, DriftCheck
from chordae.model.saved import save_calibrators
from chordae.tasks.calibration import targets_of
from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import TRUTH
from chordae.tasks.drift_reference import Reference
from chordae.tasks.outputs import output_names
from chordae.tasks.scores import Calibrators, FittedPostprocessor
from chordae.tracking.importing import register_folder
from chordae.tracking.last_publication import Publication
from chordae.tracking.model_provenance import ModelProvenance


def refit_calibrators(
    alarms: Sequence[DriftCheck], observed: pd.DataFrame, calibrators: Calibrators
) -> dict[str, FittedPostprocessor]:
    """For each miscalibrated target, and any that it rests on."""
    refitted: dict[str, FittedPostprocessor] = {}
    for target in targets_of(calibrators):
        about = [each for each in alarms if each.group == CALIBRATION and each.label == target.name]
        if about and (new := Drift.of(target).recalibrated(about, observed, calibrators)):
            refitted.pop(target.name, None)  # its own fit replaces one that was made for another target
            refitted = {**new, **refitted}
    return refitted


def updated_reference(reference: Reference, observed: pd.DataFrame, refitted: Calibrators) -> Reference:
    reference = reference.model_copy(deep=True)
    for target in targets_of(refitted):
        Drift.of(target).update(reference, observed, refitted)
    return reference


def register_recalibrated(
    origin: ModelProvenance, name: str, reference: Reference, observed: pd.DataFrame, refitted: Calibrators
) -> Publication:
    """It takes no alias from a champion."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(origin.folder, Path(scratch, "model")))
        labels = [f"{TRUTH}:{output}" for output in output_names(targets_of(refitted))]
        cohort = save_observed_patients(Workspace.find(), observed.dropna(subset=labels, how="all"))
        save_calibrators(folder, refitted, synthetic=bool(observed["synthetic"].any()), other_cohort=cohort)
        updated_reference(reference, observed, refitted).save(folder)
        tags = {"kind": "recalibration", "method": "platt", "parent": origin.title, "cohort": "drift"}
        return register_folder(folder, name, tags | origin.citation)
