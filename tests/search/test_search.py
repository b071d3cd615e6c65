import numpy as np
import pytest

from chordae.params.sections import Search
from chordae.params.space import Choice, Interval
from chordae.search.grid import fill_grid
from chordae.search.optuna_search import best_trial, search
from chordae.training.members import out_of_fold
from chordae_store import Store, key_of
from support import bags

pytestmark = [pytest.mark.study, pytest.mark.usefixtures("ray_cluster")]


@pytest.fixture(scope="module", autouse=True)
def _workers_get_the_test_cohort():
    from ray import cloudpickle

    cloudpickle.register_pickle_by_value(bags)
    yield
    cloudpickle.unregister_pickle_by_value(bags)


def test_asha_stops_poor_trials_and_the_best_complete_one_is_chosen():
    def problem_for(point):
        return bags.problem(
            bags.bag_cohort(), {"normaliser": point["normaliser"]}, epochs=6, learning_rate=point["rate"]
        )

    space = {"normaliser": Choice(("standardise", "none")), "rate": Interval(1e-6, 1, log=True)}
    trials = search(problem_for, space, Search(trials=8, min_epochs=2), threads=1)
    complete = [trial for trial in trials if trial.complete]
    assert trials[0].settings == {"normaliser": "standardise", "rate": pytest.approx(1e-3)}
    assert len(trials) == 8
    assert {len(trial.curves) for trial in trials if not trial.complete} == {2}
    assert {len(trial.curves) for trial in complete} == {6}
    best = best_trial(trials)
    assert best.curves[-1]["development_auroc"] == max(
        each.curves[-1]["development_auroc"] for each in complete
    )
    assert best.curves == bags.trained(problem_for(best.settings)).curves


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
        fill_grid(problem_for, cells, store, threads=1)
    kept = sum(key in store for key in cells)
    broken.unlink()
    assert 0 < kept < 4
    assert fill_grid(problem_for, cells, store, threads=1) == 4 - kept
    for key, cell in cells.items():
        task = problem_for(cell)
        expected = out_of_fold(task.members, [scores.numpy() for scores in bags.trained(task).scores], 60)
        np.testing.assert_array_equal(store.get(key), expected)
