"""Chooses the best of a pipeline's candidate settings that fits the machine and the minutes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from chordae.model.planning import Cost, Rules, Settings
from chordae.model.recipe import Recipe
from chordae.study.loading import parse_study
from chordae.study.params import Study
from chordae.study.planning.estimate import fits_in_memory, work_of
from chordae.study.planning.machine import Machine
from chordae.study.planning.workload import Workload

USUAL_MINUTES = 30
_OVERRUN = 1.5
_PLANNED_SHARE = 0.85  # of the minutes. The rest is for the estimate's error
_MOST_THREADS = 16


@dataclass(frozen=True)
class Plan:
    settings: Settings
    minutes: float  # of the whole run
    fits_in_memory: bool

    @property
    def minutes_needed(self) -> float:
        """The least `--minutes` for which it is chosen."""
        return self.minutes / _PLANNED_SHARE


class Choice(NamedTuple):
    plan: Plan
    best: Plan  # that any number of minutes would give
    least_minutes: float  # that any plan needs


def choose(plans: Iterator[Plan], minutes: float | None) -> Choice:
    """The first that fits the minutes, or else the quickest. With no limit, one nearly as quick fits too.

    Much of a large cohort's time is the same for all plans, and the quickest would hardly train at all.
    """
    every = list(plans)
    possible = [each for each in every if each.fits_in_memory] or every[-1:]
    least = min(each.minutes_needed for each in possible)
    allowed = max(minutes, least) if minutes else max(USUAL_MINUTES, least * _OVERRUN)
    return Choice(next(each for each in possible if each.minutes_needed <= allowed), possible[0], least)


def plans_for(params: dict[str, Any], rules: Rules, workload: Workload, machine: Machine) -> Iterator[Plan]:
    """One for each candidate, with what the machine decides: threads, accumulation and precision."""
    preset = parse_study(params["pipeline"], params)
    for settings in rules.candidates(workload.size(preset.split)):
        changed = {name: dict(part) if isinstance(part, dict) else part for name, part in params.items()}
        apply(settings, changed)
        plan = _plan(parse_study(preset.name, changed, preset.pipeline), rules, workload, machine)
        yield replace(plan, settings=settings | plan.settings | settings)


def apply(settings: Settings, params: dict[str, Any]) -> None:
    for name, value in settings.items():
        section, key = name.split(".", 1)
        params[section][key] = value


def _plan(study: Study, rules: Rules, workload: Workload, machine: Machine) -> Plan:
    size = workload.size(study.split)

    def cost(recipe: Recipe) -> Cost:
        return rules.cost(recipe.model, study.prepare, size)

    batches = [recipe.train.batch_size for recipe in study.all_candidates()]
    for parts in (each for each in range(1, min(batches) + 1) if not any(batch % each for batch in batches)):
        study = replace(study, fixed=study.fixed | {"train.accumulation": parts})
        if fits := fits_in_memory(study, workload, cost, machine):
            break
    work = work_of(study, workload, cost)
    seconds = {
        count: work.seconds(machine, count) for count in range(1, min(machine.cores, _MOST_THREADS) + 1)
    }
    # Threads that share busy cores slow each other down, so one is added only for a real gain.
    threads = next(count for count, each in seconds.items() if each <= 1.1 * min(seconds.values()))
    settings: Settings = {"train.threads": threads} | ({"train.accumulation": parts} if parts > 1 else {})
    settings["train.precision"] = work.precision(machine)
    return Plan(settings, seconds[threads] / 60, fits)
