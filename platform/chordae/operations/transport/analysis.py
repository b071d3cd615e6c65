"""Evaluates the source and the target, each with resamples of its own, and sets them side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import pandas as pd

from chordae.cohort.manifest import SEXES
from chordae.core.errors import InputError
from chordae.evaluation.attribution import Attribution, calibration_intercept
from chordae.evaluation.calibration import Risk
from chordae.evaluation.delong import Normal
from chordae.evaluation.names import MAIN
from chordae.evaluation.recalibration import RAW, REGISTERED
from chordae.evaluation.resampling import patient_codes
from chordae.evaluation.results import Evaluation
from chordae.operations.transport.sensitivity import Sensitivity, sensitivity_analyses
from chordae.operations.transport.sites import Site
from chordae.tables.column_names import SEX, meaning_of
from chordae.tasks.calibrators import Calibrators, calibrated_log_odds, outputs_of
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import SOURCE, TARGET, Predictions, one_spelling

Value = TypeVar("Value")


@dataclass(frozen=True)
class Transport:
    target: Site
    source: Site | None
    evaluation: Evaluation  # its splits are the target, and then the source
    attributions: dict[tuple[str, str], Attribution]  # by label and calibration
    sensitivity: list[Sensitivity]


def analyse(target: Site, source: Site | None, plan: EvaluationOptions, *, moved: bool) -> Transport:
    """A model that was `moved` has a calibrator for a third site, which the source cannot judge."""
    plan = replace(
        plan,
        by=target.by,
        priors=_of_labels(plan.priors, target),
        thresholds=_of_labels(plan.thresholds, target),
    )
    sides = {TARGET: _as_split(target.predictions, TARGET)}
    evaluations = [evaluate(sides[TARGET], plan)]
    if source:
        labels = {
            name: own for name, own in target.predictions.labels.items() if name in source.predictions.labels
        }
        if not labels:
            raise InputError(f"the source ({source.name}) and the target have no label in common.")
        sides[SOURCE] = _as_split(replace(source.predictions, labels=labels), SOURCE)
        evaluations.append(evaluate(sides[SOURCE], replace(plan, by=())))
    together = Evaluation(
        Predictions(
            _stacked([side.frame for side in sides.values()], target.covariates), target.predictions.labels
        ),
        plan,
        {group: result for each in evaluations for group, result in each.results.items()},
        {group: curves for each in evaluations for group, curves in each.curves.items()},
        {group: matrix for each in evaluations for group, matrix in each.confusion.items()},
    )
    offsets = {
        (split, scale): _offsets(side, calibrators)
        for split, side in sides.items()
        for scale, calibrators in ((RAW, None), (REGISTERED, plan.carried or {}))
        if not (moved and (split, scale) == (SOURCE, REGISTERED))
    }
    attributions = {
        (output, scale): Attribution(offset, offsets.get((SOURCE, scale), {}).get(output))
        for output in offsets[TARGET, RAW]
        for scale in (RAW, REGISTERED)
        if (offset := offsets[TARGET, scale].get(output))
    }
    return Transport(target, source, together, attributions, sensitivity_analyses(target, plan))


def _of_labels(values: Mapping[str, Value], site: Site) -> dict[str, Value]:
    return {label: value for label, value in values.items() if label in site.predictions.labels}


def _as_split(predictions: Predictions, split: str) -> Predictions:
    return replace(predictions, frame=predictions.frame.assign(split=split, variant=MAIN))


def _stacked(frames: list[pd.DataFrame], covariates: Sequence[str]) -> pd.DataFrame:
    """Two sites may both have a patient 1. A column of another kind at the second site is left out."""
    first, *others = (frame.assign(patient_id=frame["split"] + ":" + frame["patient_id"]) for frame in frames)
    numeric = pd.api.types.is_numeric_dtype
    alike = [
        frame[[name for name in frame if name in first and numeric(frame[name]) == numeric(first[name])]]
        for frame in others
    ]
    stacked = pd.concat([first, *alike], ignore_index=True)
    for name in (name for name in covariates if name in stacked and not numeric(stacked[name])):
        text = stacked[name]
        if meaning_of(name) == SEX:
            text = text.str.lower().map(SEXES).fillna(text)
        stacked[name] = one_spelling(text, any_case=True)
    return stacked


def _offsets(side: Predictions, calibrators: Calibrators | None) -> dict[str, Normal]:
    """By output, of the calibrated risks or else the raw scores. It needs cases and controls here."""
    offsets = {}
    for label, classes in side.labels.items():
        rows = side.frame.dropna(subset=f"y_{label}")
        calibrated = calibrated_log_odds(calibrators or {}, rows)
        for output, case in zip(outputs_of(label, classes), classes or [1], strict=True):
            y = (rows[f"y_{label}"] == case).to_numpy(float)
            raw = Risk.of_probability(rows[f"p_{output}"].to_numpy(float)).log_odds
            log_odds = raw if calibrators is None else calibrated.get(output)
            if log_odds is not None and 0 < y.sum() < len(y):
                offsets[output] = calibration_intercept(y, log_odds, patient_codes(rows["patient_id"]))
    return offsets
