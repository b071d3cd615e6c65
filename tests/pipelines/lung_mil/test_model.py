from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from chordae.cohort.cohort import Cohort
from chordae.model.ensemble import Ensemble
from chordae_pipelines.lung_mil import pipeline
from chordae_pipelines.lung_mil.instances import Instances
from chordae_pipelines.lung_mil.normalisers import NORMALISERS
from support.bags import bag_cohort, problem, recipe, trained, with_table

MODELS = [
    *({"normaliser": name} for name in NORMALISERS),
    {"head": "baseline"},
    {"inputs": "early", "penalty": 0.5, "balanced": True},
]


def ensemble_of(cohort, model, **train):
    task = problem(cohort, model, **train)
    folds = [member.fold for member in task.members]
    return Ensemble.of(pipeline, recipe(model, **train), task.method.layout, folds, trained(task).weights)


@pytest.fixture(scope="module", params=MODELS, ids=str)
def ensemble(request):
    return ensemble_of(bag_cohort(), request.param)


@given(seed=st.integers(0, 999))
def test_padding_order_and_company_do_not_change_a_score(ensemble, seed):
    cohort = bag_cohort(patients=6, seed=seed)
    together, _ = ensemble.predict(cohort)
    alone = cohort.cohort.where(cohort.cohort.examinations.index == seed % 6)
    shuffled = Cohort(alone.examinations, alone.recordings.sample(frac=1, random_state=seed))
    scores, _ = ensemble.predict(replace(cohort, cohort=shuffled))
    assert scores["p_sick"][0] == pytest.approx(together["p_sick"][seed % 6], abs=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_heads_trained_together_equal_heads_trained_alone(model):
    task = problem(bag_cohort(), model, seeds=(0, 1), weight_decay=0.1)
    together = trained(task)
    for index in (0, 3, 5):
        alone = trained(replace(task, members=[task.members[index]]))
        own = {name: tensor[index : index + 1] for name, tensor in together.weights.items()}
        torch.testing.assert_close(own, alone.weights, atol=2e-5, rtol=0)


def test_the_head_is_the_papers_equations():
    cohort = bag_cohort()
    ensemble = ensemble_of(cohort, {})
    w = {
        name.removeprefix("images."): t[0].double().numpy()
        for name, t in ensemble.network.state_dict().items()
    }
    recordings = cohort.cohort.recordings.query("exam_id == 'P0003'")  # in fold 0
    x = np.concatenate([cohort.arrays[key] for key in recordings["sha256"]])
    sites = [ensemble.method.layout["sites"].index(view) for view in recordings["view"]]
    h = (x - w["normaliser.mean"][0]) / np.sqrt(w["normaliser.variance"][0] + 1e-5) + w[
        "site_embedding.weight"
    ][sites]
    a = np.exp(np.tanh(h @ w["pooling.v.weight"] + w["pooling.v.bias"]) @ w["pooling.w.weight"])
    logit = (a / a.sum() * h).sum(axis=0) @ w["classifier.weight"] + w["classifier.bias"][0]
    scores, tables = ensemble.predict(cohort)
    attention = tables["attention"].query("exam_id == 'P0003'").set_index("view")["attention"]
    assert scores["p_sick"][3] == pytest.approx(1 / (1 + np.exp(-logit[0])), abs=1e-6)
    np.testing.assert_allclose(attention[recordings["view"]], a[:, 0] / a.sum(), atol=1e-6)


def test_on_single_recordings_the_penalised_head_is_balanced_ridge_regression():
    cohort = bag_cohort(patients=45)
    first = cohort.cohort.recordings.drop_duplicates("exam_id").assign(view=None).astype({"view": "str"})
    table = cohort.cohort.examinations.assign(sick=lambda rows: rows["sick"].where(rows.index < 24, 0))
    cohort = replace(cohort, cohort=Cohort(table, first))
    task = problem(cohort, {"penalty": 0.5, "balanced": True}, epochs=150, batch_size=30, learning_rate=0.1)
    x, member = np.concatenate([cohort.arrays[key] for key in first["sha256"]]), task.members[0]
    x = (x - x[member.training].mean(axis=0)) / x[member.training].std(axis=0)
    y = table["sick"][member.training]
    reference = LogisticRegression(C=1 / (0.5 * 12), class_weight={0: 1, 1: 1 / y.mean() - 1}, tol=1e-8)
    expected = reference.fit(x[member.training], y).predict_proba(x[member.reported])[:, 1]
    np.testing.assert_allclose(trained(task).scores[0][:, 0], expected, atol=0.001)


def test_a_held_out_score_is_the_mean_log_odds_of_the_fold_heads():
    ensemble, new = ensemble_of(bag_cohort(), {}), bag_cohort(patients=5, seed=1)
    by_head = [ensemble.predict(with_table(new, fold=fold))[0]["p_sick"] for fold in range(3)]
    np.testing.assert_allclose(
        ensemble.predict(with_table(new, fold=np.nan))[0]["p_sick"], expit(logit(by_head).mean(axis=0))
    )


def test_batch_norm_is_torchs_on_the_real_recordings():
    features, mask = torch.randn(1, 4, 5, 3) * 3 + 1, torch.arange(20).reshape(1, 4, 5) % 3 > 0
    ours, reference = NORMALISERS["batch_norm"](1, 3), torch.nn.BatchNorm1d(3)
    for training in (True, False):
        x, scale, shift = ours.train(training)(features, mask)
        torch.testing.assert_close(x[mask] * scale[0] + shift[0], reference.train(training)(features[mask]))


def test_folding_the_normaliser_into_the_weights_changes_no_value_or_gradient():
    features, codes = torch.randn(2, 3, 4, 5).double(), torch.rand(2, 3, 4, 3).double()
    scale, offsets, weight = (
        torch.randn(2, *shape).double().requires_grad_() for shape in ((1, 5), (3, 5), (5, 6))
    )
    formed = features * scale[:, None] + codes @ offsets[:, None]
    fast, slow = Instances(features, scale, codes, offsets).times(weight), formed @ weight[:, None]
    gradients = [torch.autograd.grad(y.sin().sum(), (scale, offsets, weight)) for y in (fast, slow)]
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("model", [{}, {"penalty": 0.5}], ids=str)
def test_attention_finds_the_recording_that_shows_the_finding(model):
    cohort = bag_cohort(patients=120)
    _, tables = ensemble_of(cohort, model, epochs=20).predict(cohort)
    first = cohort.cohort.recordings.drop_duplicates("exam_id")
    sick = first[first["exam_id"].isin(cohort.cohort.examinations.query("sick == 1")["exam_id"])]
    assert tables["attention"].merge(sick, on=["exam_id", "view"])["attention"].mean() > 0.8


def test_shuffled_labels_give_chance_and_true_ones_do_not():
    cohort, rng = bag_cohort(patients=120, width=64), np.random.default_rng(0)

    def area(examinations):
        return trained(problem(examinations, {"inputs": "early"}, epochs=8)).curves[-1]["development_auroc"]

    shuffled = [
        area(with_table(cohort, sick=rng.permutation(cohort.cohort.examinations["sick"]))) for _ in range(8)
    ]
    assert area(cohort) > 0.9
    assert np.mean(shuffled) == pytest.approx(0.5, abs=0.06)


def test_an_unknown_site_and_a_missing_value_are_reported():
    ensemble, new = ensemble_of(bag_cohort(), {"inputs": "average"}), bag_cohort(patients=5)
    moved = Cohort(new.cohort.examinations.assign(marker=np.nan), new.cohort.recordings.assign(view="X9"))
    site, value = ensemble.method.input_warnings(replace(new, cohort=moved))
    assert "X9" in site
    assert "marker is missing or unknown in 5" in value
