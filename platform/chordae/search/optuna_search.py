"""Optuna proposes trials and ASHA stops the poor ones early, on the development folds alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from chordae.errors import InputError
from chordae.params.sections import Search
from chordae.params.space import Choice, Dimension, Settings
from chordae.search.tuning import run_trials
from chordae.training.in_process import train_in_process
from chordae.training.loop import DivergedError
from chordae.training.problem import Problem

METRIC = "development_auroc"
_CURVE = ("epoch", "training_loss", "held_out_loss", METRIC, "development_brier")


@dataclass(frozen=True)
class Trial:
    settings: Settings
    curves: list[dict[str, float]]
    complete: bool  # False where ASHA stopped it, or it diverged


def search(
    problem_for: Callable[[Settings], Problem], space: dict[str, Dimension], settings: Search, threads: int
) -> list[Trial]:
    """The first trial is the space's default. With `parallel: 1` the same study gives the same trials."""

    def trainable(point: dict[str, Any]) -> None:
        try:
            for progress in train_in_process(problem_for(point)):
                tune.report(progress.curves[-1] | {"complete": progress.finished})
        except DivergedError:
            tune.report({METRIC: 0.0, "epoch": 0, "complete": False})

    trials: dict[str, Trial] = {}

    def record(trial_id: str, point: Settings, result: dict[str, Any]) -> None:
        curves = trials[trial_id].curves if trial_id in trials else []
        latest = [{name: result[name] for name in _CURVE if name in result}] if result["epoch"] else []
        trials[trial_id] = Trial(point, curves + latest, result["complete"])

    # Optuna's default of 10 random trials would be the whole of a small search.
    sampler = optuna.samplers.TPESampler(seed=settings.seed, n_startup_trials=min(10, settings.trials // 2))
    config = tune.TuneConfig(
        metric=METRIC,
        mode="max",
        num_samples=settings.trials,
        max_concurrent_trials=settings.parallel,
        reuse_actors=True,
        search_alg=OptunaSearch(
            sampler=sampler, points_to_evaluate=[{key: dimension.default for key, dimension in space.items()}]
        ),
        scheduler=ASHAScheduler(
            time_attr="epoch",
            max_t=2**31,
            grace_period=settings.min_epochs,
            reduction_factor=settings.reduction,
        ),
    )
    domains = {key: _domain(dimension) for key, dimension in space.items()}
    run_trials("Searching", trainable, domains, config, settings.trials, threads, record)
    return list(trials.values())


def best_trial(trials: list[Trial]) -> Trial:
    """The highest out-of-fold AUROC of the trials that ran to their end, then the lowest Brier score."""
    complete = [trial for trial in trials if trial.complete]
    if not complete:
        raise InputError("every trial of the search diverged: lower train.learning_rate.")
    return max(complete, key=lambda trial: (trial.curves[-1][METRIC], -trial.curves[-1]["development_brier"]))


def _domain(dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return tune.choice(list(dimension.options))
    return (tune.loguniform if dimension.log else tune.uniform)(dimension.low, dimension.high)
