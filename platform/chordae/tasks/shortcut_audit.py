"""The shortcut audit: how much of a model's figure the way of recording alone would give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression, Ridge

from chordae.evaluation.concordance import matched_auroc, matched_concordance
from chordae.evaluation.estimate import TAIL, Estimate
from chordae.evaluation.metric import SHARE, SHARED_IN_RANKING
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import can_cross_fit, patient_folds
from chordae.evaluation.resampling import patient_codes
from chordae.evaluation.results import Group
from chordae.evaluation.small_sample import auroc_score
from chordae.evaluation.subgroups import levels
from chordae.tasks.evaluation import Evaluation
from chordae.tasks.folds import FOLD
from chordae.tasks.report import Ranked, Report

TOGETHER = "all facts together"
BANDS = 10
EXACT_VALUES = 40  # a count with no more values than this is matched exactly
AUROC, CONCORDANCE = "auroc", "concordance"


@dataclass(frozen=True)
class FactAudit:
    label: str
    split: str
    fact: str
    metric: str  # AUROC or, where the label has more than two values, CONCORDANCE
    alone: Estimate  # of the fact, without the recordings
    model: Estimate
    matched: Estimate  # the model's, among examinations that share the fact
    matched_n: int
    n: int
    beats_chance: bool  # allowing for the number of labels, or a study with a dozen would always warn


def audit_shortcuts(evaluation: Evaluation, acquisition: pd.DataFrame) -> list[FactAudit] | None:
    """Facts are modelled on development rows: out of fold for their own figure, and whole for the others'.

    A cross-validated study uses its own folds. None if the study has no label to audit.
    """
    predictions = evaluation.predictions
    rows = predictions.frame[predictions.frame["variant"] == MAIN].sort_values("exam_id")
    if not (outputs := [each for target in predictions.targets for each in Report.of(target).ranked(rows)]):
        return None
    facts = _facts(acquisition.loc[rows["exam_id"]].reset_index(drop=True))
    tail = TAIL / len(outputs)
    return [audit for output in outputs for audit in _audits(evaluation, rows, output, facts, tail)]


@dataclass(frozen=True)
class _Fact:
    design: sparse.csr_array  # (rows, features), for a model of the label
    stratum: np.ndarray  # the rows that share the fact have the same


def _facts(table: pd.DataFrame) -> dict[str, _Fact]:
    facts = {}
    for name, values in table.loc[:, table.nunique(dropna=False) > 1].items():
        stratum = levels(values, BANDS, EXACT_VALUES).cat.codes.to_numpy()
        facts[str(name)] = _Fact(_design(values, stratum), stratum)
    if len(facts) > 1:
        design = sparse.hstack([fact.design for fact in facts.values()], format="csr")
        facts[TOGETHER] = _Fact(design, _combined(*(fact.stratum for fact in facts.values())))
    return facts


def _audits(
    evaluation: Evaluation, rows: pd.DataFrame, output: Ranked, facts: dict[str, _Fact], tail: float
) -> Iterator[FactAudit]:
    truth, known = output.truth, ~np.isnan(output.truth)
    metric = AUROC if np.isin(truth[known], (0, 1)).all() else CONCORDANCE
    patient, split = patient_codes(rows["patient_id"]), rows["split"].to_numpy()
    crossed = evaluation.predictions.is_cross_validated
    fitted_on = known & (crossed or split == evaluation.predictions.development_split)
    halves = truth == 1 if metric == AUROC else pd.Series(truth).rank(pct=True).to_numpy() > 0.5
    if not can_cross_fit(halves[fitted_on], patient[fitted_on]):
        return
    folds = np.full(len(rows), -1)
    folds[fitted_on] = (
        pd.factorize(rows[FOLD][fitted_on])[0]
        if crossed
        else patient_folds(halves[fitted_on], patient[fitted_on], evaluation.options.seed)
    )
    guesses = {name: _guess(fact.design, truth, folds, metric) for name, fact in facts.items()}
    for name in evaluation.predictions.splits:
        if len(np.unique(truth[kept := known & (split == name)])) < 2:
            continue
        pairs = _Pairs(metric, truth[kept], patient[kept], folds[kept] if crossed else None)
        reported = evaluation.results.get(Group(MAIN, name, output.label))
        model = reported.get(AUROC) if reported and metric == AUROC else pairs.figure(output.score[kept])
        for fact, guess in guesses.items():
            stratum = facts[fact].stratum[kept]
            matched, count = pairs.matched(output.score[kept], stratum)
            surely = pairs.figure(guess[kept], tail)
            if name == evaluation.predictions.development_split:  # its folds share their training rows
                surely = surely.widened(SHARED_IN_RANKING, SHARE)
            yield FactAudit(
                *(output.label, name, fact, metric),
                alone=pairs.figure(guess[kept]),
                model=model,
                # Matching on what a whole split shares leaves the model's own figure.
                matched=matched if np.ptp(stratum) else model,
                matched_n=count,
                n=len(stratum),
                beats_chance=surely.lower > 0.5,
            )


@dataclass(frozen=True)
class _Pairs:
    """The pairs of one split's rows that differ in the label."""

    metric: str
    truth: np.ndarray
    patient: np.ndarray
    fold: np.ndarray | None  # of cross-validated rows, whose scores can be compared only within a fold

    def figure(self, score: np.ndarray, tail: float = TAIL) -> Estimate:
        if self.metric == AUROC and self.fold is None:
            return auroc_score(self.truth == 1, score, self.patient, tail)
        return self.matched(score, np.zeros(len(score), int), tail)[0]

    def matched(self, score: np.ndarray, stratum: np.ndarray, tail: float = TAIL) -> tuple[Estimate, int]:
        stratum = stratum if self.fold is None else _combined(stratum, self.fold)
        if self.metric == AUROC:
            found, rows = matched_auroc(self.truth == 1, score, self.patient, stratum, tail)
        else:
            found, rows = matched_concordance(self.truth, score, self.patient, stratum, tail)
        return found if self.fold is None else found.widened(SHARED_IN_RANKING, SHARE), rows


def _combined(*strata: np.ndarray) -> np.ndarray:
    return np.unique(np.stack(strata, axis=1), axis=0, return_inverse=True)[1]


def _design(values: pd.Series, stratum: np.ndarray) -> sparse.csr_array:
    """An indicator a level and, for a number, its rank, so that sparse levels still show a trend."""
    indicators = sparse.csr_array((np.ones(len(stratum)), (np.arange(len(stratum)), stratum)))
    if not pd.api.types.is_numeric_dtype(values):
        return indicators
    rank = (values.rank(pct=True).fillna(0.5).to_numpy(float) - 0.5) * np.sqrt(12)  # of variance about 1
    return sparse.hstack([indicators, sparse.csr_array(rank[:, None])], format="csr")


def _guess(design: sparse.csr_array, truth: np.ndarray, folds: np.ndarray, metric: str) -> np.ndarray:
    """Each fold's from the other folds, and that of a row whose fold is negative from them all."""
    guess = np.empty(len(truth))
    for fold in np.unique(folds):
        training, held_out = (folds >= 0) & (folds != fold), folds == fold
        x, y = design[training], truth[training]
        # Balanced weights, or centred ranks, give every fold's scores the same level, so they can be pooled.
        if metric == AUROC:
            model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(x, y)
            guess[held_out] = model.decision_function(design[held_out])
        else:
            guess[held_out] = Ridge().fit(x, rankdata(y) / (len(y) + 1) - 0.5).predict(design[held_out])
    return guess
