"""Builds the reference that a model carries for drift checks, from its development data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from chordae.evaluation.distributions import distributions_of
from chordae.model.drift_observations import observe
from chordae.model.ensemble import Ensemble
from chordae.model.method import Examinations
from chordae.pipeline import Pipeline
from chordae.tasks.calibration import fit_calibrators, keeping_thresholds, targets_of
from chordae.tasks.drift import Drift
from chordae.tasks.drift_observations import ACCURACY, INPUTS, in_group, one_per_patient
from chordae.tasks.drift_reference import Reference
from chordae.tasks.scores import Calibrators, Scores, Tables
from chordae.tasks.search_goal import is_mixed
from chordae.tasks.task import Target

MOST_PATIENTS = 20_000  # more would sharpen no test, and each costs a reading of their arrays
_TOO_FAR_BEHIND = 4  # standard errors: such a trial would not have won on other patients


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
    rows = out_of_fold[0].drop(columns=noise, errors="ignore")
    rows = rows[rows["exam_id"].isin(table["exam_id"])]
    for_members = keeping_thresholds(calibrators, fit_calibrators(rows, targets_of(calibrators), 1))
    return reference_of(observe(pipeline, ensemble, chosen, out_of_fold), targets, for_members, trials)


def reference_of(
    observed: pd.DataFrame, targets: Sequence[Target], calibrators: Calibrators, trials: Sequence[float] = ()
) -> Reference:
    """`calibrators` were fitted on these rows, and `trials` are the figures on them of a search's trials."""
    patients = one_per_patient(observed)
    inputs = {group: distributions_of(in_group(patients, group)) for group in INPUTS}
    reference = Reference(patients=len(patients), distributions=inputs | {ACCURACY: {}}, outcomes={})
    drifts = [Drift.of(target) for target in targets]
    searched = drifts if len(trials) > 1 else []
    # A trial's figure is a mean over outputs, of which the least certain had most of the luck.
    errors = [error for drift in searched for error in drift.search_errors(observed).values()]
    luck = optimism(trials, error := float(np.mean(errors))) / error if errors else None
    if errors and is_mixed(targets):  # errors have no common unit, so each label may have had all the luck
        luck = _luckiest(len(trials))
    for drift in drifts:
        drift.add_to(reference, observed, calibrators, luck)
    return reference


def optimism(trials: Sequence[float], standard_error: float) -> float:
    """The most by which the best of these figures is expected to overstate its own trial.

    That trial is no worse than the mean of those that could have won, and had no more luck than the luckiest
    of so many independent draws, which is Blom's approximation.
    """
    behind = np.max(trials) - np.array(trials)
    close = behind[behind <= _TOO_FAR_BEHIND * standard_error]
    return float(min(close.mean(), _luckiest(len(close)) * standard_error))


def _luckiest(draws: int) -> float:
    """In standard errors."""
    return float(ndtri((draws - 0.375) / (draws + 0.25)))
