"""Optuna proposes trials and ASHA stops the poor ones early, on the development folds alone.

Each trial that ends goes into a journal. A resumed search starts afresh, and trials that the journal has
repeat their reports without training, so Optuna and ASHA decide exactly as if nothing had happened.

In cross-validation each trial also runs in every outer fold, which then makes its own choice. What is tried
must depend on no fold's labels, so Optuna draws the trials at random and none is stopped.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from chordae.cluster.worker_loss import resume_after_worker_loss
from chordae.core.errors import InputError
from chordae.training.loop import DivergedError
from chordae.training.plan import TrainingPlan
from chordae.training.resumption import read_json, run_directory, write_json
from chordae.training.search.outer_folds import Figures, last_figures
from chordae.training.search.params import Search
from chordae.training.search.resources import Trainer, TrialResources
from chordae.training.search.space import Choice, Dimension, Settings
from chordae.training.search.tuning import Report, report, run_trials
from chordae_store import key_of

_JOURNAL, _OUTER_FOLD = "journal.json", "outer_fold"
_MOST_RUNGS = 20
PlanFor = Callable[..., TrainingPlan]  # of a trial's settings, and any outer fold


@dataclass(frozen=True)
class Trial:
    settings: Settings
    curves: list[dict[str, float]]
    complete: bool  # False where ASHA stopped it, or it diverged
    # Its last figures on each outer fold's own development folds, unless it diverged there.
    outer_folds: dict[int, Figures] = field(default_factory=dict)

    def figures(self, outer_fold: int | None = None) -> Figures | None:
        """None unless it ran to its end."""
        if outer_fold is not None:
            return self.outer_folds.get(outer_fold)
        return self.curves[-1] if self.complete else None


def search(
    plan_for: PlanFor,
    space: dict[str, Dimension],
    settings: Search,
    goal: str,
    resources: TrialResources,
    run_folder: Path,
    outer_folds: Sequence[int] = (),
) -> list[Trial]:
    """The first trial is the space's default. With `parallel: 1` the same study gives the same trials."""
    place = run_directory(run_folder)
    journal: dict[str, Any] = read_json(place, _JOURNAL) or {}  # by the key of a trial's settings

    stops = not (outer_folds or settings.in_order)
    rungs = [settings.min_epochs * settings.reduction**rung for rung in range(_MOST_RUNGS * stops)]

    def attempt() -> list[Trial]:
        trials, known = list[Trial](), dict(journal)

        def trainable(point: dict[str, Any]) -> None:
            reports = known.get(key_of(**point), {}).get("reports", [])
            own = [each for each in reports if _OUTER_FOLD not in each]
            outer = [each for each in reports if _OUTER_FOLD in each]
            # Trials that run at once may have the same settings, and must not share checkpoints.
            twin = tune.get_context().get_trial_id() if settings.parallel > 1 else None
            folder = run_folder.with_name(key_of(search=run_folder.name, point=point, twin=twin))
            train = resources.trainer(folder, rungs)
            _run_trial(partial(plan_for, point), train, goal, own)
            _run_outer_folds(partial(plan_for, point), train, goal, outer_folds, outer)

        def record(point: Settings, reports: list[Report]) -> None:
            trials.append(_trial(point, reports))
            keep(point, reports)

        def keep_finished_fold(point: Settings, reports: list[Report]) -> None:
            if reports[-1]["complete"]:
                keep(point, list(reports))

        def keep(point: Settings, reports: list[Report]) -> None:
            if len(reports) > len(journal.get(key_of(**point), {}).get("reports", [])):
                journal[key_of(**point)] = {"settings": point, "reports": reports}
                write_json(place, _JOURNAL, journal)

        finished = [entry["settings"] for entry in known.values()]
        config = _config(space, settings, goal, finished, adaptive=not outer_folds)
        domains = {key: _domain(dimension) for key, dimension in space.items()}
        run_trials(
            "Searching", trainable, domains, config, settings.trials, resources, record, keep_finished_fold
        )
        return trials

    return resume_after_worker_loss(attempt, lambda: sum(len(entry["reports"]) for entry in journal.values()))


def best_trial(trials: list[Trial], goal: str, tie_break: str, outer_fold: int | None = None) -> Trial:
    """Of the trials that ran to their end."""
    complete = [(trial, figures) for trial in trials if (figures := trial.figures(outer_fold))]
    if not complete:
        raise InputError("every trial of the search diverged: lower train.learning_rate.")
    # Where members were shared or needed no gradients, there is no loss to break a tie with.
    return max(complete, key=lambda each: (each[1][goal], -each[1].get(tie_break, 0)))[0]


def _run_trial(plan_for: PlanFor, train: Trainer, goal: str, known: list[Report]) -> None:
    for figures in known:
        report(figures)
    if known and (known[-1]["complete"] or not known[-1]["epoch"]):
        return
    try:
        for state in train(plan_for()):
            if state.curves[-1]["epoch"] > len(known):
                report(state.curves[-1] | {"complete": state.finished})
    except DivergedError:
        report({goal: -math.inf, "epoch": 0, "complete": False})


def _run_outer_folds(
    plan_for: PlanFor, train: Trainer, goal: str, folds: Sequence[int], known: list[Report]
) -> None:
    for each in known:
        report(each)
    done = {each[_OUTER_FOLD] for each in known}
    if plans := {fold: plan_for(fold) for fold in folds if fold not in done}:
        for fold, figures in last_figures(plans, plan_for(), train):
            report((figures or {goal: -math.inf}) | {_OUTER_FOLD: fold, "complete": figures is not None})


def _trial(point: Settings, reports: list[Report]) -> Trial:
    def figures(each: Report) -> Figures:
        return {name: value for name, value in each.items() if name not in ("complete", _OUTER_FOLD)}

    own = [each for each in reports if _OUTER_FOLD not in each]
    outer = {each[_OUTER_FOLD]: figures(each) for each in reports if _OUTER_FOLD in each and each["complete"]}
    return Trial(point, [figures(each) for each in own if each["epoch"]], own[-1]["complete"], outer)


def _config(
    space: dict[str, Dimension], settings: Search, goal: str, finished: list[Settings], *, adaptive: bool
) -> tune.TuneConfig:
    listed = [each.options if isinstance(each, Choice) else [each.default] for each in space.values()]
    ordered = islice(product(*listed), settings.trials if settings.in_order else 0)
    first = [dict(zip(space, values, strict=True)) for values in ordered]
    first = first or [{key: dimension.default for key, dimension in space.items()}]
    seed = settings.seed
    if settings.parallel > 1:
        # Timing decided what was proposed, so the finished trials are asked for, and new draws follow them.
        again = [{key: _as_listed(space[key], value) for key, value in point.items()} for point in finished]
        first += [point for point in again if point not in first]
        seed += len(finished)
    # Optuna's default of 10 random trials would be the whole of a small search.
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, settings.trials // 2))
    scheduler = ASHAScheduler(
        time_attr="epoch", max_t=2**31, grace_period=settings.min_epochs, reduction_factor=settings.reduction
    )
    return tune.TuneConfig(
        metric=goal,
        mode="max",
        num_samples=settings.trials,
        max_concurrent_trials=settings.parallel,
        reuse_actors=True,
        search_alg=OptunaSearch(
            sampler=sampler if adaptive else optuna.samplers.RandomSampler(seed), points_to_evaluate=first
        ),
        scheduler=scheduler if adaptive and not settings.in_order else None,
    )


def _as_listed(dimension: Dimension, value: object) -> object:
    """The journal's JSON has lists where an option has tuples."""
    options = dimension.options if isinstance(dimension, Choice) else [value]
    return next(option for option in options if key_of(value=option) == key_of(value=value))


def _domain(dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return tune.choice(list(dimension.options))
    return (tune.loguniform if dimension.log else tune.uniform)(dimension.low, dimension.high)
