"""The shortcut audit: how much of a model's figure the way of recording alone would give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from chordae.evaluation.delong import delong
from chordae.evaluation.estimate import TAIL, Estimate, effective_patients
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import FOLDS, can_cross_fit, patient_folds
from chordae.evaluation.resampling import patient_codes
from chordae.evaluation.small_sample import (
    auroc_score,
    auroc_variance,
    score_interval,
    standard_error_inflation,
)
from chordae.evaluation.subgroups import levels
from chordae.tasks.binary.scores import BinaryScores
from chordae.tasks.predictions import Predictions
from chordae.tasks.scores import Scores

TOGETHER = "all facts together"
BANDS = 10
EXACT_VALUES = 40  # a count with no more values than this is matched exactly


@dataclass(frozen=True)
class FactAudit:
    label: str
    split: str
    fact: str
    alone: Estimate  # the AUROC of the fact, without the recordings
    matched: Estimate  # the model's AUROC among examinations that share the fact
    matched_n: int
    n: int
    beats_chance: bool  # allowing for the number of labels, or a study with a dozen would always warn
    varies: bool  # within this split


def audit_shortcuts(predictions: Predictions, acquisition: pd.DataFrame, seed: int) -> list[FactAudit]:
    """Facts are modelled on development rows: out of fold for their own figure, and whole for the others'."""
    rows = predictions.frame[predictions.frame["variant"] == MAIN].sort_values("exam_id")
    facts = acquisition.loc[rows["exam_id"]].reset_index(drop=True)
    facts = facts.loc[:, facts.nunique(dropna=False) > 1]
    strata = {
        name: levels(values, BANDS, EXACT_VALUES).cat.codes.to_numpy() for name, values in facts.items()
    }
    designs = {name: _design(facts[name], strata[name]) for name in strata}
    if len(strata) > 1:
        designs[TOGETHER] = sparse.hstack(list(designs.values()), format="csr")
        strata[TOGETHER] = np.unique(np.stack(list(strata.values()), axis=1), axis=0, return_inverse=True)[1]
    patient, split = patient_codes(rows["patient_id"]), rows["split"].to_numpy()
    audits, outputs = [], list(_outputs(predictions, rows))
    for label, known, y, score in outputs:
        fitted_on = known & (split == predictions.development_split)
        if not can_cross_fit(y[fitted_on], patient[fitted_on]):
            continue
        for fact, design in designs.items():
            guess = _guess(design, y, patient, fitted_on, seed)
            for name in predictions.splits:
                kept = known & (split == name)
                if y[kept].any() and not y[kept].all():
                    alone = auroc_score(y[kept], guess[kept], patient[kept])
                    matched = matched_auroc(y[kept], score[kept], patient[kept], strata[fact][kept])
                    surely = auroc_score(y[kept], guess[kept], patient[kept], TAIL / len(outputs)).lower
                    size, varies = int(kept.sum()), bool(np.ptp(strata[fact][kept]))
                    audits.append(FactAudit(label, name, fact, alone, *matched, size, surely > 0.5, varies))
    return audits


def matched_auroc(
    y: np.ndarray, score: np.ndarray, patient: np.ndarray, stratum: np.ndarray
) -> tuple[Estimate, int]:
    """The AUROC within strata, with van Elteren's weights, and how many rows have a match.

    With one stratum it is `auroc_score`.
    """
    mixed = (np.bincount(stratum, y) > 0) & (np.bincount(stratum, ~y) > 0)
    matched = np.flatnonzero(mixed[stratum])
    if not len(matched):
        return Estimate(note="no case shares this fact with a control"), 0
    members = [matched[rows] for rows in pd.Series(matched).groupby(stratum[matched]).indices.values()]
    cases = np.array([effective_patients(patient[rows][y[rows]]) for rows in members])
    controls = np.array([effective_patients(patient[rows][~y[rows]]) for rows in members])
    weights = cases * controls / (cases + controls + 1)
    weights /= weights.sum()
    areas = [delong(y[rows], score[rows], patient[rows]) for rows in members]
    value = min(float(weights @ [area.value for area in areas]), 1.0)
    expected = auroc_variance(value, cases, controls)
    observed = np.square([area.standard_error for area in areas])  # NaN where a class has one patient
    squares = np.where(np.isnan(observed), 0, weights**2)
    freedom = (np.minimum(cases, controls) - 1).sum()
    factor = standard_error_inflation(
        np.sqrt(squares @ np.nan_to_num(observed)), np.sqrt(squares @ expected), freedom
    )
    # A patient who appears in several strata counts once.
    repeats = (cases + controls).sum() / sum(
        effective_patients(patient[matched][side]) for side in (y[matched], ~y[matched])
    )
    return score_interval(value, cases, controls, weights * factor * np.sqrt(max(repeats, 1))), len(matched)


def _outputs(
    predictions: Predictions, rows: pd.DataFrame
) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Each binary label and class: its name, the rows that have it, the truth and the scores."""
    for scores in map(Scores.of, predictions.targets):
        if isinstance(scores, BinaryScores):
            truth = scores.truth_matrix(rows[scores.truth_column].to_frame(scores.target.name))
            for output, y, score in zip(scores.outputs, truth.T, scores.raw(rows).T, strict=True):
                yield output, ~np.isnan(y), y == 1, score


def _design(values: pd.Series, stratum: np.ndarray) -> sparse.csr_array:
    """An indicator a level and, for a number, its rank, so that sparse levels still show a trend."""
    indicators = sparse.csr_array((np.ones(len(stratum)), (np.arange(len(stratum)), stratum)))
    if not pd.api.types.is_numeric_dtype(values):
        return indicators
    rank = (values.rank(pct=True).fillna(0.5).to_numpy(float) - 0.5) * np.sqrt(12)  # of variance about 1
    return sparse.hstack([indicators, sparse.csr_array(rank[:, None])], format="csr")


def _guess(
    design: sparse.csr_array, y: np.ndarray, patient: np.ndarray, fitted_on: np.ndarray, seed: int
) -> np.ndarray:
    def fitted(rows: np.ndarray) -> LogisticRegression:
        # Balanced weights give every fold the same base rate, so that their scores can be pooled.
        return LogisticRegression(class_weight="balanced", max_iter=1000).fit(design[rows], y[rows])

    rows = np.flatnonzero(fitted_on)
    guess, folds = fitted(rows).decision_function(design), patient_folds(y[rows], patient[rows], seed)
    for held_out in (folds == each for each in range(FOLDS)):
        guess[rows[held_out]] = fitted(rows[~held_out]).decision_function(design[rows[held_out]])
    return guess
