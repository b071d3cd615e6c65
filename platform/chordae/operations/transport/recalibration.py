"""Registers a version with calibrators for the target site. Every threshold stays as it was."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from chordae.cohort.patient_sets import save_patient_set
from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.evaluation.recalibration import PRIOR_SHIFT
from chordae.model.saved import save_calibrators
from chordae.report import formatting as text
from chordae.tasks.calibration import keeping_thresholds
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.scores import Calibrators, FittedPostprocessor, Scores
from chordae.tasks.task import Target
from chordae.tasks.transport import Site, Transport
from chordae.tracking.importing import register_folder
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.server import any_workspace


def check_method(method: str, targets: Sequence[Target]) -> None:
    """Before the slow work."""
    if not (fitted := [target for target in targets if Scores.of(target).fitted_types]):
        raise InputError("this model has nothing to recalibrate: leave out --register.")
    if not _served_by(method, fitted):
        methods = dict.fromkeys(each for target in fitted for each in Transport.of(target).methods)
        raise InputError(f"--register {method} is for another kind of label. Give {' or '.join(methods)}.")


def recalibrated(
    method: str, targets: Sequence[Target], site: Predictions, options: EvaluationOptions
) -> dict[str, FittedPostprocessor]:
    """For those of the model's `targets` that the method can serve."""
    new: dict[str, FittedPostprocessor] = {}
    for part in (parts := _served_by(method, targets)):
        new |= part.recalibrate(method, site, options)
    if not new:
        need = " or ".join(dict.fromkeys(part.needs for part in parts))
        need = "a prevalence: give --prior" if method == PRIOR_SHIFT else need
        raise InputError(f"--register {method}: no label can be recalibrated, since that needs {need}.")
    if kept := [target.name for target in targets if target.name not in new]:
        say(f"Left as they were, since {method} cannot serve them here: {text.listing(kept)}.")
    return keeping_thresholds(options.frozen or {}, new)


def register(
    calibrators: Calibrators, method: str, name: str, parent: ModelProvenance, site: Site, *, local: bool
) -> None:
    """A `local` calibrator rests on the site's own labels or prevalence."""
    patients = site.predictions.frame["patient_id"]
    cohort = save_patient_set(any_workspace(), patients, site.recordings, site.identity) if local else None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(parent.folder, Path(scratch, "model")))
        save_calibrators(
            folder, calibrators, synthetic=local and site.predictions.synthetic, other_cohort=cohort
        )
        tags = {"kind": "recalibration", "method": method, "parent": parent.title, "cohort": site.name}
        publication = register_folder(folder, name, tags | parent.citation)
    say(f"Recalibrated {text.listing(calibrators)}: {publication.reference} ({publication.describe()}).")


def _served_by(method: str, targets: Sequence[Target]) -> list[Transport]:
    return [part for part in map(Transport.of, targets) if method in part.methods]
