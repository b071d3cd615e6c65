"""Priors, thresholds and calibrators for an evaluation: as the user types them, or as a table states them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from chordae.core.errors import InputError
from chordae.evaluation.recalibration import Prior
from chordae.tasks.binary.columns import stated_threshold
from chordae.tasks.binary.operating_point import Calibrator, OperatingPoint
from chordae.tasks.binary.scores import MEANING, operating_points
from chordae.tasks.outputs import output_names
from chordae.tasks.predictions import Predictions, choose
from chordae.tasks.scores import Calibrators, FittedPostprocessor


def priors(
    given: Sequence[str], table: Predictions, recorded: Mapping[str, Prior] | None = None
) -> dict[str, Prior]:
    """The priors `recorded` in a model hold where none is given, and supply Q where only P is."""
    found = dict(recorded or {})
    for each, label, numbers in _assignments("--prior", given, table):
        if len(numbers) > 2 or not all(0 < number < 1 for number in numbers):
            raise InputError(f"--prior {each}: expected P or P:Q, prevalences strictly between 0 and 1.")
        if recorded is not None and label not in recorded and len(numbers) == 1:
            raise InputError(
                f"--prior {each}: this model does not record the prevalence Q that its training saw. Give "
                "P:Q, where Q is 0.5 for balanced class weights, and the development prevalence for none."
            )
        seen = [found[label].seen] if label in found and len(numbers) == 1 else []
        found[label] = Prior(*numbers, *seen)
    return found


def thresholds(given: Sequence[str], table: Predictions) -> dict[str, float]:
    found = {}
    for each, label, numbers in _assignments("--threshold", given, table):
        if len(numbers) > 1 or not 0 <= numbers[0] <= 1:
            raise InputError(f"--threshold {each}: expected one number from 0 to 1.")
        found[label] = numbers[0]
    return found


def frozen_thresholds(given: Sequence[str], table: Predictions, frozen: Calibrators) -> dict[str, float]:
    """A model's own, except where others are given."""
    own = {label: point.threshold for label, point in operating_points(frozen).items()}
    return own | thresholds(given, table)


def at_thresholds(
    calibrators: Calibrators, thresholds: Mapping[str, float]
) -> dict[str, FittedPostprocessor]:
    """For making calls alone, at these thresholds in place of the model's."""
    return {**calibrators, **{label: OperatingPoint(0, 1, value, 1) for label, value in thresholds.items()}}


def stated_thresholds(table: Predictions) -> dict[str, float]:
    return {name: found for name in table.names if (found := stated_threshold(table.frame, name)) is not None}


def stated_calibrators(table: Predictions, source: Path) -> Calibrators | None:
    """If a table has risks beside its raw scores. Those of classes are used as they are."""
    if table.is_cross_validated:
        return None
    if not any(f"risk_{output}" in table.frame for output in output_names(table.targets)):
        return None
    return {name: _line(table.frame, name, source) for name in table.names if f"risk_{name}" in table.frame}


def _line(rows: pd.DataFrame, label: str, source: Path) -> Calibrator:
    """The line that joins the log odds of a table's raw scores and of its risks."""
    pairs = rows[[f"p_{label}", f"risk_{label}"]]
    raw, risk = logit(pairs[((pairs > 1e-9) & (pairs < 1 - 1e-9)).all(axis=1)].to_numpy()).T
    slope, intercept = np.polyfit(raw, risk, 1) if len(np.unique(raw)) > 1 else (np.nan, np.nan)
    calibrator = Calibrator(float(intercept), float(slope))
    if not np.allclose(calibrator.risk(pairs[f"p_{label}"]), pairs[f"risk_{label}"], atol=1e-3):
        raise InputError(
            f"{source}: p_{label} is not one model's calibration of raw_{label}. "
            f"Remove raw_{label} to evaluate p_{label} as it is."
        )
    return calibrator


def saved_thresholds(saved: Calibrators | None, sensitivity: float | None) -> Calibrators:
    """A version is judged at the thresholds that its users get, unless another sensitivity is given."""
    return {} if sensitivity else operating_points(saved or {})


def meaning_of_scores(title: str, table: Predictions) -> dict[str, str]:
    """A row of the report's provenance, if the table says what its p_ columns hold."""
    stated = table.frame.get(MEANING)
    return {} if stated is None else {title: "; ".join(stated.dropna().unique())}


def _assignments(
    option: str, given: Sequence[str], table: Predictions
) -> Iterator[tuple[str, str, list[float]]]:
    seen = set()
    for each in given:
        name, _, values = each.rpartition("=")
        try:
            numbers = [float(value) for value in values.split(":")] if name else []
        except ValueError:
            numbers = []
        if not numbers:
            raise InputError(f"{option} {each}: expected LABEL=NUMBER, with a decimal point.")
        label = choose(name.strip(), table.names, f"{option} {each}: the label")
        if table.target(label).kind != "binary" or label in seen:
            raise InputError(f"{option} {each}: it applies once to a label, and only to a binary one.")
        seen.add(label)
        yield each, label, numbers
