"""Optuna proposes trials and ASHA stops the poor ones early, on the development folds alone.

Each trial that ends goes into a journal. A resumed search starts afresh, and trials that the journal has
repeat their reports without training, so Optuna and ASHA decide exactly as if nothing had happened.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from chordae.cluster.worker_loss import resume_after_worker_loss
from chordae.core.errors import InputError
from chordae.training.in_process import train_in_process
from chordae.training.loop import DivergedError
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import read_json, run_directory, write_json
from chordae.training.search.params import Search
from chordae.training.search.space import Choice, Dimension, Settings
from chordae.training.search.tuning import Report, TrialResources, report, run_trials
from chordae_store import key_of

_JOURNAL = "journal.json"


@dataclass(frozen=True)
class Trial:
    settings: Settings
    curves: list[dict[str, float]]
    complete: bool  # False where ASHA stopped it, or it diverged


def search(
    plan_for: Callable[[Settings], TrainingPlan],
    space: dict[str, Dimension],
    settings: Search,
    goal: str,
    resources: TrialResources,
    run_folder: Path,
) -> list[Trial]:
    """The first trial is the space's default. With `parallel: 1` the same study gives the same trials."""
    place = run_directory(run_folder)
    journal: dict[str, Any] = read_json(place, _JOURNAL) or {}  # by the key of a trial's settings

    def attempt() -> list[Trial]:
        trials, known = list[Trial](), dict(journal)

        def trainable(point: dict[str, Any]) -> None:
            _run_trial(plan_for, point, goal, known.get(key_of(**point), {}).get("reports", []))

        def record(point: Settings, reports: list[Report]) -> None:
            trials.append(_trial(point, reports))
            if len(reports) > len(journal.get(key_of(**point), {}).get("reports", [])):
                journal[key_of(**point)] = {"settings": point, "reports": reports}
                write_json(place, _JOURNAL, journal)

        config = _config(space, settings, goal, [entry["settings"] for entry in known.values()])
        domains = {key: _domain(dimension) for key, dimension in space.items()}
        run_trials("Searching", trainable, domains, config, settings.trials, resources, record)
        return trials

    return resume_after_worker_loss(attempt, journal.__len__)


def best_trial(trials: list[Trial], goal: str, tie_break: str) -> Trial:
    """Of the trials that ran to their end."""
    complete = [trial for trial in trials if trial.complete]
    if not complete:
        raise InputError("every trial of the search diverged: lower train.learning_rate.")
    return max(complete, key=lambda trial: (trial.curves[-1][goal], -trial.curves[-1][tie_break]))


def _run_trial(
    plan_for: Callable[[Settings], TrainingPlan], point: Settings, goal: str, known: list[Report]
) -> None:
    for figures in known:
        report(figures)
    if known and (known[-1]["complete"] or not known[-1]["epoch"]):
        return
    try:
        for state in train_in_process(plan_for(point)):
            if state.curves[-1]["epoch"] > len(known):
                report(state.curves[-1] | {"complete": state.finished})
    except DivergedError:
        report({goal: -math.inf, "epoch": 0, "complete": False})


def _trial(point: Settings, reports: list[Report]) -> Trial:
    epochs = (figures for figures in reports if figures["epoch"])
    curves = [{name: value for name, value in epoch.items() if name != "complete"} for epoch in epochs]
    return Trial(point, curves, reports[-1]["complete"])


def _config(
    space: dict[str, Dimension], settings: Search, goal: str, finished: list[Settings]
) -> tune.TuneConfig:
    first = [{key: dimension.default for key, dimension in space.items()}]
    seed = settings.seed
    if settings.parallel > 1:
        # Timing decided what was proposed, so the finished trials are asked for, and new draws follow them.
        again = [{key: _as_listed(space[key], value) for key, value in point.items()} for point in finished]
        first += [point for point in again if point != first[0]]
        seed += len(finished)
    # Optuna's default of 10 random trials would be the whole of a small search.
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, settings.trials // 2))
    return tune.TuneConfig(
        metric=goal,
        mode="max",
        num_samples=settings.trials,
        max_concurrent_trials=settings.parallel,
        reuse_actors=True,
        search_alg=OptunaSearch(sampler=sampler, points_to_evaluate=first),
        scheduler=ASHAScheduler(
            time_attr="epoch",
            max_t=2**31,
            grace_period=settings.min_epochs,
            reduction_factor=settings.reduction,
        ),
    )


def _as_listed(dimension: Dimension, value: object) -> object:
    """The journal's JSON has lists where an option has tuples."""
    options = dimension.options if isinstance(dimension, Choice) else [value]
    return next(option for option in options if key_of(value=option) == key_of(value=value))


def _domain(dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return tune.choice(list(dimension.options))
    return (tune.loguniform if dimension.log else tune.uniform)(dimension.low, dimension.high)
