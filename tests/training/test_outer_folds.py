from dataclasses import replace

import numpy as np
import pytest

from chordae.model.recipe import Training
from chordae.training.in_process import train_in_process
from chordae.training.members import Role, plan_members
from chordae.training.search import outer_folds
from chordae_pipelines.lung_mil.method import LungMethod
from support import bags
from support.nested import aurocs_of_noise, outer_plans


def assert_as_if_alone(cohort, **train):
    """Returns the number of members of each network that is trained."""
    sizes = []

    def counted(plan):
        sizes.append(len(plan.members))
        return train_in_process(plan)

    recipe = bags.recipe({"normaliser": "batch_norm", "inputs": "early"}, epochs=2, **train)
    plans = outer_plans(cohort, recipe)
    found = dict(
        outer_folds.last_figures(plans, outer_folds.TrainingPlan.of(LungMethod, recipe, cohort), counted)
    )
    assert found.keys() == plans.keys()
    for fold, plan in plans.items():
        alone = bags.trained(plan).curves[-1]
        assert found[fold] == pytest.approx({name: alone[name] for name in found[fold]}, abs=1e-5)
    return sizes


def test_outer_folds_share_a_member_for_each_pair_of_folds_and_learn_as_if_alone():
    assert assert_as_if_alone(bags.bag_cohort(64, folds=4)) == [6]


def test_shared_members_stop_early_as_if_alone():
    assert len(assert_as_if_alone(bags.bag_cohort(64, folds=4), patience=1)) == 1


def test_an_outer_fold_with_another_layout_trains_apart():
    cohort = bags.bag_cohort(64, folds=4)
    table = cohort.cohort.examinations
    networks = assert_as_if_alone(bags.with_table(cohort, sex=table["sex"].mask(table["fold"] == 3, "X")))
    assert sorted(networks) == [3, 6]


def test_a_fold_that_diverges_fails_no_trial_of_its_own_search():
    cohort, recipe = bags.bag_cohort(48, folds=4), bags.recipe(epochs=1)
    arrays = {key: array * (np.inf if int(key[1:5]) % 4 == 2 else 1) for key, array in cohort.arrays.items()}
    cohort = replace(cohort, arrays=arrays)
    whole = outer_folds.TrainingPlan.of(LungMethod, recipe, cohort)
    found = dict(outer_folds.last_figures(outer_plans(cohort, recipe), whole, train_in_process))
    assert [fold for fold, figures in found.items() if figures] == [2]


@pytest.mark.parametrize("patience", [None, 2])
@pytest.mark.parametrize("fold_models", [1, 2, None])
def test_everyone_trains_a_member_of_the_registered_model(fold_models, patience):
    settings, folds = Training(fold_models=fold_models, patience=patience), np.arange(40) % 5
    members = plan_members(folds, settings, Role(learns_from_everyone=True))
    assert set(np.concatenate([member.training for member in members])) == set(range(40))


@pytest.mark.slow
def test_on_noise_the_search_flatters_itself_and_the_outer_folds_do_not():
    """A small version of benchmarks/long/nested_noise.py. The means have a standard error of about 0.025."""
    areas = [aurocs_of_noise(seed, patients=48, folds=3, trials=8, epochs=2) for seed in range(14)]
    tested, searched = np.mean(areas, axis=0)
    assert tested == pytest.approx(0.5, abs=0.06)
    assert searched > 0.58
