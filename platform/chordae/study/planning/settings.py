"""Writes into a new study's parameters what suits its cohort and this machine, and says what that is."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chordae.cohort.split_params import Split
from chordae.core.errors import InputError
from chordae.model.planning import CohortSize, Rules, Settings
from chordae.pipeline import Pipeline
from chordae.report.formatting import count, listing
from chordae.study.loading import parse_study
from chordae.study.planning.choice import USUAL_MINUTES, Choice, apply, choose, plans_for
from chordae.study.planning.machine import Machine, best_precision
from chordae.study.planning.workload import Workload
from chordae.tables.table import Table, binary_value

_PLANNED_PRESET = "small"
_SHARES_OF_THE_RATE = (0.01, 0.1, 1)
_OTHER_NETWORK = "If the starting model has another network than the preset, the time will differ."


def check_minutes(minutes: float | None, pipeline: Pipeline, preset: str, *, has_data: bool) -> None:
    reasons = {
        "this pipeline has no rules to choose its settings by": not pipeline.planning,
        f"the preset {preset} keeps its settings, and only {_PLANNED_PRESET} is adjusted": preset
        != _PLANNED_PRESET,
        "the synthetic cohort keeps its settings, so give --data": not has_data,
    }
    for reason, applies in reasons.items():
        if applies and minutes is not None:
            raise InputError(f"--minutes cannot be used: {reason}.")


def suit_settings(
    params: dict[str, Any],
    pipeline: Pipeline,
    preset: str,
    table: Table,
    folder: Path | None,
    minutes: float | None,
    kept: tuple[str, ...] = (),
) -> list[str]:
    """`folder` is where the table's paths start, or None for the pipeline's own synthetic cohort.

    No candidate changes a setting that starts with one of `kept`.
    """
    if "precision" in params["prepare"]:
        params["prepare"]["precision"] = best_precision()
    if params["train"].get("precision") == "bf16":
        params["train"]["precision"] = best_precision()
    if not (pipeline.planning and preset == _PLANNED_PRESET and folder):
        return []
    if minutes is None and _is_synthetic(table):
        return [
            "Settings: the preset's, since the cohort is synthetic. With --minutes, they are chosen for it."
        ]
    workload, machine = Workload.of(table, folder), Machine.here()
    rules = _keeping(kept, pipeline.planning.load(), _rate_search(params))
    choice = choose(plans_for(params, rules, workload, machine), minutes)
    apply(choice.plan.settings, params)
    cohort = _describe_cohort(workload.size(Split(**params["split"])))
    chosen = ", ".join(f"{key} {value}" for key, value in choice.plan.settings.items())
    time = _describe_time(choice, minutes or USUAL_MINUTES, machine)
    return [
        f"Settings, for {cohort}, on {_describe_machine(machine)}: {chosen}.",
        " ".join([*time, *[_OTHER_NETWORK] * bool(kept)]),
    ]


def _rate_search(params: dict[str, Any]) -> Settings:
    """At the preset's rate, a few patients undo what a source has learnt. Many, or a new head, need it."""
    study = parse_study(params["pipeline"], params)
    if not study.starts() or study.space or params["variants"]:
        return {}
    rates = [float(f"{study.recipe({}).train.learning_rate * share:.3g}") for share in _SHARES_OF_THE_RATE]
    return {"train.learning_rate": {"choose": rates}, "search.trials": len(rates), "search.in_order": True}


def _keeping(kept: tuple[str, ...], rules: Rules, search: Settings) -> Rules:
    """The search is the first thing to be given up for time."""

    def candidates(cohort: CohortSize) -> Iterator[Settings]:
        for at, settings in enumerate(rules.candidates(cohort)):
            free = {key: value for key, value in settings.items() if not key.startswith(kept)}
            if search and not at:
                yield free | search
            yield free

    return Rules(candidates, rules.cost)


def _is_synthetic(table: Table) -> bool:
    marks = table.with_columns("synthetic").text("synthetic").fillna("").unique()
    return all(binary_value(mark) == 1 for mark in marks)


def _describe_cohort(size: CohortSize) -> str:
    if not size.headers:
        return count(size.examinations, "examination")
    recordings = count(size.recordings, "recording" if size.longest > 1 else "still")
    return f"{count(size.examinations, 'examination')} with {recordings} of about {size.side} pixels"


def _describe_machine(machine: Machine) -> str:
    gpu = ["a GPU"] if machine.gpu_memory else []
    return listing([count(machine.cores, "core"), f"{machine.memory / 2**30:.0f} GiB", *gpu])


def _describe_time(choice: Choice, minutes: float, machine: Machine) -> Iterator[str]:
    plan, best, least = choice
    doubt = ", by a guess at the GPU's speed" if machine.gpu_memory else ""
    yield f"Time: `chordae run` will take about {count(round(plan.minutes), 'minute')}{doubt}."
    if least > minutes:
        yield f"Warning: --minutes {minutes:g} cannot be met. The cheapest settings need {math.ceil(least)}."
    if not plan.fits_in_memory:
        yield "Warning: even the cheapest settings may not fit in this machine's memory."
    if plan is not best:
        yield f"More time would help, up to --minutes {math.ceil(best.minutes_needed)}."
