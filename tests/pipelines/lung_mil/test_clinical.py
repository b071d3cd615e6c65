import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from chordae.core.errors import InputError
from chordae_pipelines.lung_mil.clinical import Ridge, select_greedily
from support.bags import bag_cohort, problem, trained, with_table


def test_the_clinical_model_is_scikit_learns_pipeline_inside_each_fold():
    cohort = bag_cohort()
    task, table = problem(cohort, {"inputs": "clinical", "clinical_penalty": 2}), cohort.cohort.examinations
    model = make_pipeline(
        SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression(C=0.5, tol=1e-10)
    )
    x = pd.get_dummies(table[["marker", "noise", "sex"]], dtype=float)
    expected = cross_val_predict(
        model, x, table["sick"], cv=PredefinedSplit(table["fold"]), method="predict_proba"
    )
    actual = task.out_of_fold(trained(task).scores)
    np.testing.assert_allclose(actual[:, 0], expected[:, 1], atol=1e-5)


def test_score_averaging_is_the_mean_of_two_models_trained_apart():
    images, clinical, average = (
        torch.cat(trained(problem(bag_cohort(), {"inputs": inputs})).scores)
        for inputs in ("images", "clinical", "average")
    )
    torch.testing.assert_close(average, (images + clinical) / 2, atol=1e-6, rtol=0)


def test_greedy_selection_takes_the_informative_variables_with_all_their_levels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 6))
    labels = (2 * x[:, 1] + x[:, 4] + rng.normal(size=300) > 0).astype(float)[:, None]
    variables, ridge = ["a", "b", "c", "d", "d", "e"], Ridge(problem(bag_cohort()).method.joint_loss, 1)
    assert select_greedily(x, labels, np.arange(300), variables, 1, ridge).tolist() == [0, 1, 0, 0, 0, 0]
    assert select_greedily(x, labels, np.arange(300), variables, 2, ridge).tolist() == [0, 1, 0, 1, 1, 0]
    assert not select_greedily(np.ones((300, 1)), labels, np.arange(300), ["constant"], 1, ridge).any()


def test_a_variable_that_selection_left_out_cannot_move_a_score():
    cohort, model = bag_cohort(patients=120), {"inputs": "early", "select": 1}
    first, second = (trained(problem(each, model)).scores for each in (cohort, with_table(cohort, noise=0.0)))
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_free_text_is_no_clinical_variable():
    with pytest.raises(InputError, match="'sex' has 60 levels"):
        problem(
            with_table(bag_cohort(), sex=[f"note {index}" for index in range(60)]), {"inputs": "clinical"}
        )
