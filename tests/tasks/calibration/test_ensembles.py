"""What is fitted on single members' scores holds for the ensemble."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

from chordae.evaluation.logistic import fit_temperature
from chordae.model.ensemble import Ensemble
from chordae.model.inference import score_members
from chordae.tasks.classes.calibrators import fit_class_calibrator
from chordae.tasks.outputs import POOLING
from chordae.tasks.scores import Scores
from chordae.tasks.task import Target
from chordae.training.plan import TrainingPlan
from chordae_pipelines.lung_mil import pipeline
from chordae_pipelines.lung_mil.method import LungMethod
from support import bags
from tasks.calibration.ensembles import BINARY, NOISES, SIZES, World


@pytest.mark.parametrize("world", [World(1, 1.0), *(World(5, noise) for noise in NOISES)], ids=str)
@pytest.mark.parametrize("cases", SIZES)
@pytest.mark.slow
def test_mean_sensitivity_on_new_patients_reaches_the_target(world, cases):
    assert world.sensitivity(cases) >= 0.9 - 0.01


@pytest.mark.parametrize(("world", "target"), [(World(5, 1.0), 0.3), (World(5, 1.0, 6, hidden=0.14), 0.9)])
def test_it_does_so_where_members_noise_finds_cases_that_the_ensemble_misses(world, target):
    assert world.sensitivity(200, target, cohorts=60) >= target - 0.01


@pytest.mark.parametrize("held_out", [1, 2])
@pytest.mark.parametrize("noise", NOISES)
def test_the_ensembles_slope_is_one_however_much_its_members_disagree(noise, held_out):
    ensemble, _, mean_probability = World(5, noise, held_out=held_out).slopes(400, cohorts=9)
    assert ensemble == pytest.approx(1, abs=0.12)
    assert abs(ensemble - 1) < abs(mean_probability - 1)


def test_the_same_holds_for_classes():
    rng, classes, folds = np.random.default_rng(0), ("a", "b", "c"), np.arange(5)
    scores = Scores.of(Target("kind", "classes", classes))

    def draw(count):
        truth = rng.choice(3, count, p=[0.7, 0.2, 0.1])
        return truth, softmax(
            2 * (rng.normal(1.5 * np.eye(3)[truth]) + rng.normal(size=(5, count, 3))), axis=2
        )

    (truth, members), (new_truth, new), fold = draw(4000), draw(20_000), np.arange(4000) % 5
    noise = scores.member_noise(members, folds, folds[:, None] != fold)
    fitted = fit_class_calibrator(classes, truth, members[fold, np.arange(4000)], noise)
    log_risk = fitted.log_risk(scores.pool(new, np.full((5, 20_000), 0.2)))
    assert fit_temperature(new_truth, log_risk[None])[-1] == pytest.approx(1, abs=0.1)
    assert np.exp(log_risk).mean(axis=0) == pytest.approx([0.7, 0.2, 0.1], abs=0.015)


@pytest.mark.parametrize("held_out", [1, 2])
def test_the_noise_is_what_new_patients_show_with_several_seeds_and_despite_memorising(held_out):
    rng, member_folds, fold = np.random.default_rng(0), np.repeat(np.arange(4), 3), np.arange(8000) % 4
    logits = rng.normal(size=(4, 8000))[member_folds] + rng.normal(0, 2, (12, 8000))
    trained = (fold - member_folds[:, None]) % 4 >= held_out
    noise = Scores.of(BINARY).member_noise(expit(logits + 3 * trained)[..., None], member_folds, trained)
    assert np.mean(noise**2) == pytest.approx(np.var(logits[:3].mean(axis=0) - logits.mean(axis=0)), rel=0.05)


@pytest.fixture(scope="module")
def trained():
    development = bags.bag_cohort()
    problem = bags.problem(development, seeds=(0, 1))
    last, folds = bags.trained(problem), [member.fold for member in problem.members]
    ensemble = Ensemble.of(pipeline, bags.recipe(), problem.method.layout, folds, last.weights)
    return development, ensemble, problem.out_of_fold(last.scores)


def test_the_search_and_the_report_pool_a_folds_seeds_alike(trained):
    development, ensemble, searched = trained
    assert ensemble.predict(development)[0]["p_sick"].to_numpy() == pytest.approx(searched[:, 0], abs=1e-6)


def test_with_early_stopping_the_noise_is_that_of_the_two_members_to_whom_a_patient_is_new():
    development = bags.bag_cohort(folds=4)
    problem, fold = bags.problem(development, patience=2), np.arange(60) % 4
    weights, layout = bags.trained(problem).weights, problem.method.layout
    ensemble = Ensemble.of(pipeline, bags.recipe(patience=2), layout, [0, 1, 2, 3], weights)
    members = logit(
        score_members(ensemble.method, ensemble.network, development, np.full((4, 60), 0.25)).members
    )
    unseen = np.array([~np.isin(range(60), member.training) for member in problem.members])
    expected = members[..., 0].std(axis=0, ddof=1, where=unseen) * np.sqrt(3 / 4)
    assert ensemble.noise(development)["noise_sick"].to_numpy() == pytest.approx(expected)
    share = replace(development, cohort=development.cohort.where(pd.Series(fold == 0)))
    assert ensemble.noise(share, range(4))["noise_sick"].to_numpy() == pytest.approx(expected[::4], abs=1e-5)


def test_a_method_keeps_an_entry_of_its_own_that_is_called_pooling():
    class Attending(LungMethod):
        @staticmethod
        def layout_for(params, development):
            return LungMethod.layout_for(params, development) | {"pooling": "attention"}

    assert (
        TrainingPlan.of(Attending, bags.recipe(), bags.bag_cohort()).method.layout["pooling"] == "attention"
    )


def test_a_saved_model_keeps_its_way_of_pooling(trained, tmp_path):
    development, ensemble, _ = trained
    new = bags.with_table(development, fold=np.nan)
    members = score_members(ensemble.method, ensemble.network, new, np.full((6, 60), 1 / 6)).members[..., 0]
    before = {name: own for name, own in ensemble.method.layout.items() if name != POOLING}
    ensemble.save(tmp_path / "today")
    replace(ensemble, method=type(ensemble.method)(ensemble.recipe.model, before)).save(tmp_path / "0.1.0")
    for folder, expected in (("today", expit(logit(members).mean(axis=0))), ("0.1.0", members.mean(axis=0))):
        scores = Ensemble.load(pipeline, tmp_path / folder).predict(new)[0]["p_sick"]
        assert scores.to_numpy() == pytest.approx(expected, abs=1e-12)
