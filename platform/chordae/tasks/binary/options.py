"""Reads what the user types after `evaluate` and `compare`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.special import logit

from chordae.core.errors import InputError, first_few
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import Prior
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.study.reports.readers import holds_calls
from chordae.tables.reading import read_table
from chordae.tables.table import Table
from chordae.tasks.binary.operating_point import Calibrator, OperatingPoint
from chordae.tasks.calibrators import outputs_of
from chordae.tasks.comparison import Side
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.masks.frames import holds_frames, parse_frames
from chordae.tasks.predictions import Predictions, choose, parse_predictions

_REFERENCE = re.compile(r"runs:/.+|[^/\\]+@[\w-]+")


def is_reference(argument: str) -> bool:
    return bool(_REFERENCE.fullmatch(argument)) and not Path(argument).exists()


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
        label = choose(name.strip(), table.labels, f"{option} {each}: the label")
        if table.labels[label] or label in seen:
            raise InputError(f"{option} {each}: it applies once to a label, and only to a binary one.")
        seen.add(label)
        yield each, label, numbers


def priors(
    given: Sequence[str], table: Predictions, own: Mapping[str, Prior] | None = None
) -> dict[str, Prior]:
    """A model's `own` priors hold where none is given, and supply Q where only P is."""
    found = dict(own or {})
    for each, label, numbers in _assignments("--prior", given, table):
        if len(numbers) > 2 or not all(0 < number < 1 for number in numbers):
            raise InputError(f"--prior {each}: expected P or P:Q, prevalences strictly between 0 and 1.")
        if own is not None and label not in own and len(numbers) == 1:
            raise InputError(
                f"--prior {each}: this model does not record the prevalence Q that its training saw. Give "
                "P:Q, where Q is 0.5 for balanced class weights, and the development prevalence for none."
            )
        seen = [found[label].seen] if label in found and len(numbers) == 1 else []
        found[label] = Prior(*numbers, *seen)
    return found


def own_calibrators(table: Predictions, source: Path) -> dict[str, Calibrator] | None:
    """Where a table has both raw scores and risks, the line that joins each binary label's log odds."""
    if not any(f"risk_{outputs_of(*label)[0]}" in table.frame for label in table.labels.items()):
        return None
    found = {}
    for label in (label for label in table.labels if f"risk_{label}" in table.frame):
        pairs = table.frame[[f"p_{label}", f"risk_{label}"]]
        raw, risk = logit(pairs[((pairs > 1e-9) & (pairs < 1 - 1e-9)).all(axis=1)].to_numpy()).T
        slope, intercept = np.polyfit(raw, risk, 1) if len(np.unique(raw)) > 1 else (np.nan, np.nan)
        found[label] = Calibrator(float(intercept), float(slope))
        if not np.allclose(found[label].risk(pairs[f"p_{label}"]), pairs[f"risk_{label}"], atol=1e-3):
            raise InputError(
                f"{source}: p_{label} is not one model's calibration of raw_{label}. "
                f"Remove raw_{label} to evaluate p_{label} as it is."
            )
    return found


def sensitivity(given: float | None, table: Predictions) -> float:
    """A study's table states the target that its model's thresholds were fixed for."""
    stated = table.frame.get(TARGET_SENSITIVITY)
    return given or (EvaluationOptions.sensitivity if stated is None else float(stated.iloc[0]))


def own_thresholds(table: Predictions) -> dict[str, float]:
    return {label: own for label in table.labels if (own := table.own_threshold(label)) is not None}


def thresholds(given: Sequence[str], table: Predictions) -> dict[str, float]:
    found = {}
    for each, label, numbers in _assignments("--threshold", given, table):
        if len(numbers) > 1 or not 0 <= numbers[0] <= 1:
            raise InputError(f"--threshold {each}: expected one number from 0 to 1.")
        found[label] = numbers[0]
    return found


def read_either(path: Path) -> Table:
    """Predictions or readers' calls, which have no required column in common."""
    return read_table(path, known=("patient_id", "exam_id", "split", "variant", "reader", "call"))


def side_names(*sides: tuple[str, str | None]) -> list[str]:
    """Names for arguments and their variants that tell the two sides apart, yet hold no path."""
    names = [
        variant or (argument if is_reference(argument) else Path(argument.removesuffix(".gz")).stem)
        for argument, variant in sides
    ]
    if Path(sides[0][0]) == Path(sides[1][0]):
        names = [variant or MAIN for _, variant in sides]
    return names if names[0] != names[1] else ["A", "B"]


def side(
    name: str, table: Table, variant: str | None, own_points: Mapping[str, OperatingPoint] | None = None
) -> Side:
    if holds_calls(table):
        raise InputError(
            f"{table.path}: these are readers' calls. Give the model first, and the readers second."
        )
    predictions = parse_frames(table) if holds_frames(table) else parse_predictions(table)
    if variant is None and MAIN not in predictions.variants:
        raise InputError(
            f"{table.path}: no variant is 'main'. Choose among "
            f"{first_few(predictions.variants)} with --variant-a or --variant-b."
        )
    return Side(
        name,
        str(table.path),
        predictions,
        choose(variant or MAIN, predictions.variants, f"{table.path}: the variant"),
        own_points or {},
    )
