"""All of a model's calibrators and thresholds: fitted on a predictions table, loaded, and applied."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from chordae.core.errors import InputError
from chordae.tables.frames import with_columns
from chordae.tasks.outputs import score_columns
from chordae.tasks.scores import Calibrators, FittedPostprocessor, Scores
from chordae.tasks.task import TASKS, Target


def fit_calibrators(
    rows: pd.DataFrame, targets: Sequence[Target], sensitivity: float, wanted: Collection[str] | None = None
) -> dict[str, FittedPostprocessor]:
    """For the targets `wanted`, or all, and any that they rest on. One that the rows cannot fit gets none."""
    fitted: dict[str, FittedPostprocessor] = {}
    for target in targets:
        if target.name not in fitted and (wanted is None or target.name in wanted):
            fitted |= Scores.of(target).fit(rows, targets, sensitivity)
    return fitted


def load_calibrators(saved: Mapping[str, Mapping[str, Any]]) -> dict[str, FittedPostprocessor]:
    """From the fields of each, as JSON holds them."""
    return {name: _loaded(name, fields) for name, fields in saved.items()}


def targets_of(calibrators: Calibrators) -> tuple[Target, ...]:
    return tuple(fitted.target(name) for name, fitted in calibrators.items())


def keeping_thresholds(old: Calibrators, new: Calibrators) -> dict[str, FittedPostprocessor]:
    """The new calibrators with the old thresholds, if any, so that every call stays as it was."""
    return {name: fitted.keeping_threshold(old.get(name)) for name, fitted in new.items()}


def with_calls(calibrators: Calibrators, raw: pd.DataFrame) -> pd.DataFrame:
    """Calls are made on raw scores, so they are the report's, and another calibrator changes none."""
    calls = dict[str, Any]()
    for target in targets_of(calibrators):
        calls |= Scores.of(target).calls(raw, calibrators[target.name])
    return with_columns(raw, calls)


def calibrated_predictions(
    calibrators: Calibrators,
    raw: pd.DataFrame,
    decide: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows,
) -> pd.DataFrame:
    """The table that `predict` gives. `decide` adds a method's own decisions, and sees the raw scores."""
    targets, columns = targets_of(calibrators), dict[str, Any]()
    for target in targets:
        columns |= Scores.of(target).user_columns(raw, calibrators)
    calibrated = {name: columns.pop(name) for name in score_columns(targets) if name in columns}
    return with_columns(decide(with_calls(calibrators, with_columns(raw, columns))), calibrated)


def _loaded(name: str, saved: Mapping[str, Any]) -> FittedPostprocessor:
    fields = {field: tuple(value) if isinstance(value, list) else value for field, value in saved.items()}
    stated = fields.pop("kind", None)  # 0.1.0 stated none, and its types differ in their fields
    for kind in (kind for kind in TASKS if stated in (kind, None)):
        for fitted_type in Scores.for_kind(kind).fitted_types:
            with suppress(TypeError):  # it has other fields
                return fitted_type(**fields)
    raise InputError(f"the calibrator of {name!r} is of no task that this chordae has. Upgrade chordae.")
