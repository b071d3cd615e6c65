"""Evaluates the source and the target, each with resamples of its own, as two splits of one evaluation."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from chordae.cohort.manifest import SEXES
from chordae.core.errors import InputError
from chordae.evaluation.names import MAIN
from chordae.tables.column_names import SEX, meaning_of
from chordae.tasks.evaluation import Evaluation, evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import SOURCE, TARGET, Predictions, one_spelling
from chordae.tasks.transport import ExternalValidation, Site


def analyse(
    target: Site, source: Site | None, options: EvaluationOptions, *, recalibrated: bool
) -> ExternalValidation:
    names = target.predictions.names
    options = replace(
        options,
        by=target.by,
        priors={label: prior for label, prior in options.priors.items() if label in names},
        thresholds={label: value for label, value in options.thresholds.items() if label in names},
    )
    evaluations = [evaluate(_as_split(target.predictions, TARGET), options)]
    if source:
        shared = tuple(each for each in target.predictions.targets if each.name in source.predictions.names)
        if not shared:
            raise InputError(f"the source ({source.name}) and the target have no label in common.")
        source = replace(source, predictions=replace(source.predictions, targets=shared))
        evaluations.append(evaluate(_as_split(source.predictions, SOURCE), replace(options, by=())))
    frame = _stacked([each.predictions.frame for each in evaluations], target.covariates)
    results = {group: result for each in evaluations for group, result in each.results.items()}
    together = Evaluation(results, replace(target.predictions, frame=frame), evaluations[0].options)
    return ExternalValidation(target, source, together, recalibrated)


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
