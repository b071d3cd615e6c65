"""The ordinal head, its pooling, its calibrator and its calls."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score

from chordae.tasks.grades.calibrator import fit_grade_calibrator
from chordae.tasks.grades.cuts import at_least, log_probabilities, severity
from chordae.tasks.loss import Loss
from chordae.tasks.outputs import search_metrics, truth_matrix
from chordae.tasks.scores import Scores
from chordae.tasks.task import Target

TARGET = Target("g", "grades", tuple("abcd"))
OFFSETS = np.array([1.0, 0.0, -2.0])


def raw_scores(logits):
    return (
        replace(Loss.of(TARGET), constants=OFFSETS.tolist()).scores(torch.tensor(logits)[..., None]).numpy()
    )


def cohort(rows, intercepts=(1.5, 0.0, -1.0), slope=2.0):
    generator = np.random.default_rng(0)
    logits = generator.normal(size=rows)
    truth = (slope * logits[:, None] + intercepts > generator.logistic(size=(rows, 1))).sum(axis=1)
    return truth, raw_scores(logits)


def test_any_logit_gives_probabilities_whose_cuts_never_cross():
    logits = np.linspace(-20, 20, 81)
    scores = raw_scores(logits)
    assert (scores > 0).all()
    assert scores.sum(axis=1) == pytest.approx(1)
    assert at_least(scores) == pytest.approx(expit(logits[:, None] + OFFSETS))
    assert severity(scores) == pytest.approx(logits + OFFSETS.mean())
    assert np.exp(log_probabilities(logits[:, None] + OFFSETS)) == pytest.approx(scores)


def test_an_untrained_head_gives_the_shares_of_the_grades_and_a_distant_error_costs_more():
    truth = np.eye(4)[[0] * 50 + [1] * 30 + [3] * 20]
    loss = replace(Loss.of(TARGET), constants=Loss.of(TARGET).fit(truth))
    assert loss.scores(torch.zeros(1)).numpy() == pytest.approx([0.5, 0.3, 0, 0.2], abs=0.01)
    assert (loss.loss(torch.full((4, 1), -3.0), torch.eye(4)).diff() > 0).all()
    assert loss.untrainable(truth) is None
    assert "one grade" in loss.untrainable(truth[:50])


def test_members_are_pooled_in_their_logits():
    logits = np.random.default_rng(0).normal(size=(3, 5)) * 4
    pooled = Scores.of(TARGET).pool(raw_scores(logits), np.full((3, 5), 1 / 3))
    assert pooled == pytest.approx(raw_scores(logits.mean(axis=0)))


def test_the_calibrator_finds_the_true_risks_and_calls_each_grade_as_often_as_it_occurs():
    truth, raw = cohort(20_000)
    fitted = fit_grade_calibrator(TARGET.classes, truth, raw, np.zeros(len(truth)))
    assert fitted.cut_log_odds(raw_scores(np.array([0.0, 1.0]))) == pytest.approx(
        np.array([[1.5, 0, -1], [3.5, 2, 1]]), abs=0.1
    )
    assert np.bincount(fitted.decide(raw)) == pytest.approx(np.bincount(truth), abs=1)
    assert replace(fitted, slope=9, thresholds=()).keeping_threshold(fitted).thresholds == fitted.thresholds


@pytest.mark.parametrize("absent", [0, 1, 3])
def test_a_grade_that_development_lacks_is_never_called(absent):
    truth, raw = cohort(60)
    kept = truth != absent
    fitted = fit_grade_calibrator(TARGET.classes, truth[kept], raw[kept], np.zeros(kept.sum()))
    new = raw_scores(np.linspace(-9, 9, 999))
    assert set(fitted.decide(new)) == {0, 1, 2, 3} - {absent}
    assert np.exp(fitted.log_risk(new)).sum(axis=1) == pytest.approx(1)


def test_a_search_raises_the_mean_kappa_of_its_labels():
    truth, raw = cohort(300)
    fitted = fit_grade_calibrator(TARGET.classes, truth, raw, np.zeros(len(truth)))
    targets = [TARGET, Target("h", "grades", ("low", "high"))]
    labels = pd.DataFrame({"g": np.take(TARGET.classes, truth), "h": ["low", "high", None] * 100})
    known = truth_matrix(targets, labels)
    figures = search_metrics(targets, np.hstack([raw, known[:, 4:]]), known)
    kappa = cohen_kappa_score(truth, fitted.decide(raw), weights="quadratic")
    assert figures["development_kappa"] == pytest.approx((kappa + 1) / 2)
