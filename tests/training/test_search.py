import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from chordae.tasks.binary.scores import BinaryScores
from chordae.training.search.grid import fill_grid
from chordae.training.search.optuna_search import best_trial, search
from chordae.training.search.params import Search
from chordae.training.search.resources import TrialResources
from chordae.training.search.space import Choice, Interval
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_store import Store, key_of
from support import bags

pytestmark = [pytest.mark.study, pytest.mark.slow, pytest.mark.usefixtures("ray_cluster")]


@pytest.fixture(scope="module", autouse=True)
def _workers_get_the_test_cohort():
    from ray import cloudpickle

    cloudpickle.register_pickle_by_value(bags)
    yield
    cloudpickle.unregister_pickle_by_value(bags)


SPACE = {"normaliser": Choice(("standardise", "none")), "rate": Interval(1e-6, 1, log=True)}


def searched(folder, dies_in=None):
    """The trials, the points that were trained, and the function that makes a point's problem."""
    log = folder / "trained"

    def problem_for(point):
        with log.open("a") as file:
            print(point, file=file)
        if len(log.read_text().splitlines()) == dies_in:
            os._exit(1)
        return bags.problem(
            bags.bag_cohort(), {"normaliser": point["normaliser"]}, epochs=6, learning_rate=point["rate"]
        )

    trials = search(
        problem_for,
        SPACE,
        Search(trials=8, min_epochs=2),
        BinaryScores.goal,
        TrialResources(),
        folder / "run",
    )
    return trials, log.read_text().splitlines(), problem_for


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return searched(tmp_path_factory.mktemp("search"))


def test_a_search_that_loses_its_worker_repeats_one_trial_and_ends_the_same(undisturbed, tmp_path):
    trials, trained, _ = searched(tmp_path, dies_in=7)
    assert trials == undisturbed[0]
    assert trained == [*undisturbed[1][:7], *undisturbed[1][6:]]


def test_a_trial_that_diverges_ends_no_search_and_is_never_chosen(tmp_path):
    def plan_for(point):
        cohort = bags.bag_cohort()
        scaled = {key: array * point["scale"] for key, array in cohort.arrays.items()}
        return bags.problem(replace(cohort, arrays=scaled), epochs=1)

    space, goal = {"scale": Choice((1e39, 1.0))}, BinaryScores.goal
    trials = search(plan_for, space, Search(trials=4), goal, TrialResources(), tmp_path)
    assert not trials[0].complete
    assert best_trial(trials, goal, BinaryScores.tie_break).settings == {"scale": 1.0}


def test_choices_can_be_tried_in_order_and_to_their_end(tmp_path):
    def plan_for(point):
        return bags.problem(bags.bag_cohort(), epochs=2, learning_rate=point["rate"])

    space, settings = {"rate": Choice((1e-2, 1e-8, 1e-9))}, Search(trials=3, min_epochs=1, in_order=True)
    trials = search(plan_for, space, settings, BinaryScores.goal, TrialResources(), tmp_path)
    assert [trial.settings["rate"] for trial in trials if trial.complete] == [1e-2, 1e-8, 1e-9]


def test_asha_stops_poor_trials_and_the_best_complete_one_is_chosen(undisturbed):
    trials, _, problem_for = undisturbed
    complete = [trial for trial in trials if trial.complete]
    assert trials[0].settings == {"normaliser": "standardise", "rate": pytest.approx(1e-3)}
    assert len(trials) == 8
    assert {len(trial.curves) for trial in trials if not trial.complete} == {2}
    assert {len(trial.curves) for trial in complete} == {6}
    best = best_trial(trials, BinaryScores.goal, BinaryScores.tie_break)
    assert best.curves[-1]["development_auroc"] == max(
        each.curves[-1]["development_auroc"] for each in complete
    )
    assert best.curves == bags.trained(problem_for(best.settings)).curves


def test_outer_folds_share_blind_trials_and_a_lost_worker_repeats_one_fold(tmp_path):
    log, folds = tmp_path / "trained", range(3)

    class Apart(LungMethod):
        def inputs(self, examinations):
            with log.open("a") as file:
                file.write("x")
            if log.stat().st_size == 7:  # in the second trial's second outer fold
                os._exit(1)
            return super().inputs(examinations)

    def plan_for(point, outer_fold=None, seed=0):
        cohort = bags.bag_cohort(seed=seed)
        own = cohort.cohort.where(cohort.cohort.examinations["fold"] != outer_fold)
        plan = bags.problem(replace(cohort, cohort=own), epochs=3, learning_rate=point["rate"])
        method = Apart(plan.method.params, plan.method.layout)
        method.stacks_members = False
        return replace(plan, method=method)

    settings = {"rate": SPACE["rate"]}, Search(trials=4, min_epochs=1), BinaryScores.goal, TrialResources()
    trials = search(plan_for, *settings, tmp_path / "run", folds)
    assert log.stat().st_size == 4 * 4 + 1
    assert all(trial.complete and list(trial.outer_folds) == list(folds) for trial in trials)
    assert trials[1].figures(1) == bags.trained(plan_for(trials[1].settings, 1)).curves[-1]
    other = search(partial(plan_for, seed=1), *settings, tmp_path / "other", folds)
    assert [trial.settings for trial in other] == [trial.settings for trial in trials]


def test_trials_that_need_workers_get_them_and_end_as_in_one_process(tmp_path):
    log = tmp_path / "workers"

    class Large(LungMethod):
        def inputs(self, examinations):
            with log.open("a") as file:
                file.write(str(torch.distributed.get_world_size()))
            return super().inputs(examinations)

    def plan_for(point, **train):
        rate = 1e-2 if point["draw"] == 0.5 else 1e-9  # only the first trial, which is the default, learns
        return bags.problem(bags.bag_cohort(), epochs=3, learning_rate=rate, **train)

    def divided(point):
        plan = plan_for(point, workers=2, zero_stage=3)
        method = Large(plan.method.params, plan.method.layout)
        method.stacks_members = False
        return replace(plan, method=method)

    settings = {"draw": Interval(0, 1, log=False)}, Search(trials=2, min_epochs=2), BinaryScores.goal
    resources = TrialResources().fitted_to([divided({"draw": 0})])
    trials = search(divided, *settings, resources, tmp_path / "runs" / "run")
    assert [(trial.complete, len(trial.curves)) for trial in trials] == [(True, 3), (False, 2)]
    assert log.read_text() == "2" * 2 * 3  # the first trial resumed after ASHA's look, and the second did not
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["run"]
    for trial in trials:
        expected = bags.trained(plan_for(trial.settings)).curves[: len(trial.curves)]
        assert trial.curves == [pytest.approx(epoch, abs=2e-5) for epoch in expected]


def test_an_interrupted_grid_trains_only_what_is_missing(tmp_path):
    broken = tmp_path / "broken"
    cells = {
        key_of(cell=name): {"normaliser": name}
        for name in ("none", "standardise", "batch_norm", "layer_norm")
    }
    store = Store(tmp_path / "store")

    def problem_for(cell):
        if cell["normaliser"] == "layer_norm" and broken.exists():
            raise OSError("the machine went away")
        return bags.problem(bags.bag_cohort(), cell, seeds=(0, 1))

    broken.touch()
    with pytest.raises(OSError, match="went away"):
        fill_grid(problem_for, cells, store, TrialResources(), tmp_path)
    kept = sum(key in store for key in cells)
    broken.unlink()
    assert 0 < kept < 4
    assert fill_grid(problem_for, cells, store, TrialResources(), tmp_path) == 4 - kept
    for key, cell in cells.items():
        task = problem_for(cell)
        expected = task.out_of_fold(bags.trained(task).scores)
        np.testing.assert_array_equal(store.get(key), expected)
