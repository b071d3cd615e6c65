"""Builds the reference that a model carries for drift checks, from its development data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation.distributions import distributions_of
from chordae.evaluation.optimism import optimism
from chordae.model.drift_observations import observe
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.pipeline import Pipeline
from chordae.tasks.calibration import fit_calibrators, keeping_thresholds, targets_of
from chordae.tasks.drift import Drift
from chordae.tasks.drift_reference import Reference
from chordae.tasks.observations import ACCURACY, INPUTS, in_group, one_per_patient
from chordae.tasks.scores import Calibrators, Scores, Tables
from chordae.tasks.task import Target

MOST_PATIENTS = 20_000  # more would sharpen no test, and each costs a reading of their arrays


def training_reference(
    pipeline: Pipeline,
    ensemble: Ensemble,
    development: Examinations,
    out_of_fold: Tables,
    calibrators: Calibrators,
    trials: Sequence[float] = (),
) -> Reference:
    """Rows of `out_of_fold` that are not the development split's are passed over."""
    table, targets = development.cohort.examinations, ensemble.method.predicted
    sample = one_per_patient(table)["exam_id"].head(MOST_PATIENTS)
    chosen = replace(development, cohort=development.cohort.where(table["exam_id"].isin(sample)))
    # The model's calibrators are for the ensemble's scores, and would find a single member's too extreme.
    noise = [column for target in targets for column in Scores.of(target).noise_columns]
    rows = out_of_fold[0][out_of_fold[0]["exam_id"].isin(table["exam_id"])].drop(
        columns=noise, errors="ignore"
    )
    for_members = keeping_thresholds(calibrators, fit_calibrators(rows, targets_of(calibrators), 1))
    return reference_of(observe(pipeline, ensemble, chosen, out_of_fold), targets, for_members, trials)


def reference_of(
    observed: pd.DataFrame, targets: Sequence[Target], calibrators: Calibrators, trials: Sequence[float] = ()
) -> Reference:
    """`calibrators` were fitted on these rows, and `trials` are the figures on them of a search's trials."""
    patients, goal = one_per_patient(observed), Scores.shared_by(targets).goal
    inputs = {group: distributions_of(in_group(patients, group)) for group in INPUTS}
    reference = Reference(patients=len(patients), distributions=inputs | {ACCURACY: {}}, outcomes={})
    searched = [target for target in targets if len(trials) > 1 and Scores.of(target).goal == goal]
    # A trial's figure is a mean over outputs, of which the least certain had most of the luck.
    errors = [error for target in searched for error in Drift.of(target).search_errors(observed).values()]
    luck = optimism(trials, error := float(np.mean(errors))) / error if errors else None
    for target in targets:
        reference = Drift.of(target).added_to(
            reference, observed, calibrators, luck if target in searched else None
        )
    return reference
