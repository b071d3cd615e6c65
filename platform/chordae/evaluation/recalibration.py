"""Corrections that turn scores into risks. Each starts from the raw scores, never from another."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from chordae.evaluation.calibration import Risk
from chordae.evaluation.logistic import fit_platt

# The names in the `calibration` column. For exclusive classes, Platt scaling is a temperature with offsets.
RAW = "none"
PRIOR_SHIFT = "prior_shift"
PLATT = "platt"  # out of fold, within the split that is evaluated
PLATT_DEVELOPMENT = "platt_development"  # fitted on the development split; a study registers this one
REGISTERED = "registered"  # at another site: whichever calibrator the frozen model brought with it
OWN_FOLD = "fold"  # in cross-validation: whichever was fitted on the training patients of the row's fold
CALIBRATIONS = {
    RAW: "Raw scores",
    PRIOR_SHIFT: "Prior shift",
    PLATT: "Platt, out of fold",
    PLATT_DEVELOPMENT: "Platt, from development",
    REGISTERED: "The model’s calibrator",
    OWN_FOLD: "Each fold’s calibrator",
}

FOLDS = 5


@dataclass(frozen=True)
class Prior:
    prevalence: float
    seen: float = 0.5  # the prevalence that training effectively saw: one half, with balanced class weights


def prior_shift(raw: Risk, prior: Prior) -> Risk:
    return Risk.of_log_odds(raw.log_odds + logit(prior.prevalence) - logit(prior.seen))


def patient_folds(y: np.ndarray, patient: np.ndarray, seed: int) -> np.ndarray:
    """Each row's fold. Patients are shuffled, then dealt out class by class, which spreads the events."""
    patients, position = np.unique(patient, return_inverse=True)
    highest_class = np.zeros(len(patients), int)
    np.maximum.at(highest_class, position, y.astype(int))
    shuffled, folds = (
        np.argsort(np.random.default_rng(seed).random(len(patients))),
        np.empty_like(highest_class),
    )
    folds[shuffled[np.argsort(highest_class[shuffled], kind="stable")]] = np.arange(len(patients)) % FOLDS
    return folds[position]


def can_cross_fit(y: np.ndarray, patient: np.ndarray) -> bool:
    return all(np.count_nonzero(np.bincount(patient[rows])) >= FOLDS for rows in (y, ~y))


def out_of_fold_platt(y: np.ndarray, raw: Risk, patient: np.ndarray, seed: int) -> Risk:
    folds, log_odds = patient_folds(y, patient, seed), np.empty(len(y))
    for fold in range(FOLDS):
        training, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        intercept, slope = fit_platt(y[training], raw.log_odds[training])
        log_odds[held_out] = intercept + slope * raw.log_odds[held_out]
    return Risk.of_log_odds(log_odds)
