"""One network, clinical model and selection for every kind of label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as LeastSquares

from chordae.tasks.data import Data
from chordae_pipelines.lung_mil.clinical import Ridge, select_greedily
from support.bags import bag_cohort, problem, trained, with_table

KINDS = {"sick": "binary", "cause": "classes", "grade": "grades", "volume": "number"}
CLASSES = {"cause": ("none", "viral", "bacterial"), "grade": ("0", "1", "2")}


def cohort_of(*labels, unknown=0.0):
    """The recordings and the marker show `sick`, and every other label rises with it."""
    cohort, rng = bag_cohort(patients=90), np.random.default_rng(1)
    sick = cohort.cohort.examinations["sick"].to_numpy(int)
    level = sick * rng.integers(1, 3, len(sick))
    columns = {name: pd.Categorical.from_codes(level, classes) for name, classes in CLASSES.items()}
    columns |= {"sick": 1.0 * sick, "volume": 300 + 100 * sick + rng.normal(0, 20, len(sick))}
    known = {name: pd.Series(each).mask(rng.random(len(sick)) < unknown) for name, each in columns.items()}
    data = Data(
        labels=labels,
        tasks={name: KINDS[name] for name in labels},
        classes={name: CLASSES[name] for name in labels if name in CLASSES},
        covariates=cohort.data.covariates,
        unknown_labels=True,
    )
    return replace(with_table(cohort, **known), data=data)


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"head": "baseline", "positive_weight": 1.6},
        {"network": "pipelines.my_networks:MaxPooling"},
        {"inputs": "clinical", "select": 2},
        {"inputs": "average"},
        {"inputs": "early"},
    ],
    ids=str,
)
def test_mixed_labels_are_all_learnt_though_some_are_unknown(model):
    cohort = cohort_of(*KINDS, unknown=0.2)
    plan, sick = (
        problem(cohort, model, epochs=8, learning_rate=0.03),
        bag_cohort(90).cohort.examinations["sick"],
    )
    scores = plan.out_of_fold(trained(plan).scores)
    positive, cause, grade, volume = np.split(scores, [1, 4, 7], axis=1)
    for rising in (positive[:, 0], -cause[:, 0], -grade[:, 0], volume[:, 0]):
        assert spearmanr(rising, sick).statistic > 0.35  # p < 0.001
    np.testing.assert_allclose([cause.sum(axis=1), grade.sum(axis=1)], 1, atol=1e-6)
    assert volume.mean() == pytest.approx(350, abs=20)


def fitted(label, x):
    cohort = cohort_of(label, unknown=0.2)
    method = problem(cohort).method
    weight, bias = Ridge(method.joint_loss, 2).fit(torch.tensor(x), torch.tensor(method.truth(cohort)))
    return method.joint_loss.scores(torch.tensor(x) @ weight + bias).numpy()


def test_the_clinical_model_of_classes_is_multinomial_regression_on_the_known_cases():
    y = cohort_of("cause", unknown=0.2).cohort.examinations["cause"].cat.codes.to_numpy()
    x = np.random.default_rng(0).normal(y[:, None], size=(len(y), 3))
    reference = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(x[y >= 0], y[y >= 0])
    np.testing.assert_allclose(fitted("cause", x), reference.predict_proba(x), atol=1e-5)


def test_the_clinical_model_of_a_number_is_ridge_regression_where_no_error_is_large():
    y = cohort_of("volume", unknown=0.2).cohort.examinations["volume"]
    x = np.random.default_rng(0).normal(y.fillna(0).to_numpy()[:, None] / 50, 0.1, (len(y), 3))
    reference = LeastSquares(alpha=2).fit(x[y.notna()], y.dropna())
    np.testing.assert_allclose(fitted("volume", x)[:, 0], reference.predict(x), atol=1e-2)


@pytest.mark.parametrize("label", KINDS)
def test_selection_finds_the_marker_of_any_label(label):
    cohort = cohort_of(label, unknown=0.2)
    method, x = problem(cohort).method, np.random.default_rng(0).normal(size=(90, 4))
    x[:, 2] += 2 * bag_cohort(90).cohort.examinations["sick"]
    kept = select_greedily(
        x, method.truth(cohort), np.arange(90), list("abcd"), 1, Ridge(method.joint_loss, 1)
    )
    assert kept.tolist() == [0, 0, 1, 0]


def test_a_class_of_one_patient_does_not_decide_the_selection():
    method, x = problem(cohort_of("cause")).method, np.random.default_rng(0).normal(size=(90, 4))
    truth = np.eye(3)[np.append(2, x[1:, 3] > 0)]
    kept = select_greedily(x, truth, np.arange(90), list("abcd"), 1, Ridge(method.joint_loss, 1))
    assert kept.tolist() == [0, 0, 0, 1]
