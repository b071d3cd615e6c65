"""Evaluates a table of frames: every variant, split and subgroup, on the same resamples of patients."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation.estimate import Estimate, effective_patients
from chordae.evaluation.means import Means
from chordae.evaluation.names import ALL
from chordae.evaluation.rare_values import levels_among
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.results import Evaluation, Group, Result
from chordae.evaluation.small_sample import bounded_mean
from chordae.evaluation.subgroups import subgroup_levels
from chordae.tasks.evaluation import count_group, subgroup_rows
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.masks.frames import MASK, NO_PENALTY, SUBGROUPS, WHERE_SEGMENTED, metrics_in, unpenalised
from chordae.tasks.predictions import Predictions

FAILURE_RATE = "failure_rate"


def evaluate_frames(predictions: Predictions, plan: EvaluationOptions) -> Evaluation:
    """A result's `n` is its frames, and its `events` are the empty predictions."""
    frame = predictions.frame.reset_index(drop=True)
    described = [name for name in SUBGROUPS if name in frame and frame[name].nunique() > 1]
    plan = replace(plan, by=list(dict.fromkeys([*described, *plan.by])))
    levels = pd.DataFrame({column: subgroup_levels(frame, column) for column in plan.by}, frame.index)
    evaluation = Evaluation(replace(predictions, frame=frame), plan, {}, {}, {})
    splits = [plan.split] if plan.split else predictions.splits
    for split in splits:
        ids = frame["patient_id"][frame["split"] == split]
        patient, statistics = pd.Series(patient_codes(ids), ids.index), []
        for variant in predictions.variants:
            rows = evaluation.predictions.rows(variant, split)
            members = subgroup_rows(levels_among(rows, levels)) if len(rows) else {}
            for (subgroup, level), kept in members.items():
                own, group = rows.iloc[kept], Group(variant, split, MASK, subgroup, level)
                codes = patient[own.index].to_numpy()
                evaluation.results[group] = result = count_group(subgroup, codes, "dice")
                # One patient's frames have figures where they are the very subject of the report.
                if not result.withheld or (split, subgroup) == (splits[0], ALL):
                    evaluation.results[group] = _counted(result, own, codes)
                    statistics += [(group, means) for means in _means(own, codes)]
        bootstrap = Bootstrap(int(patient.max()) + 1, plan.bootstrap, plan.seed)
        for (group, means), resampled in zip(
            statistics, bootstrap.resampled([means for _, means in statistics]), strict=True
        ):
            for name, values in resampled.items():
                figure = _within_range(name, means.estimate(name, values)[0])
                evaluation.results[group].estimates[RAW, name] = replace(figure, rows=len(means.patient))
    return evaluation


def _counted(result: Result, rows: pd.DataFrame, patient: np.ndarray) -> Result:
    """Each metric stays withheld unless `_means` has it."""
    failed = rows["failed"].to_numpy(float)
    estimates = {(RAW, name): Estimate(note=NO_PENALTY) for name in metrics_in(rows)}
    return replace(
        result,
        withheld="",
        events=int(failed.sum()),
        smaller_class=effective_patients(patient),
        estimates=estimates | {(RAW, FAILURE_RATE): bounded_mean(failed, patient)},
    )


def _means(rows: pd.DataFrame, patient: np.ndarray) -> Iterator[Means]:
    partial, segmented = unpenalised(rows), rows["failed"].to_numpy() == 0
    yield Means(
        patient, {name: rows[name].to_numpy(float) for name in metrics_in(rows) if name not in partial}
    )
    if partial and len(np.unique(patient[segmented])) > 1:
        distances = {name + WHERE_SEGMENTED: rows[name].to_numpy(float)[segmented] for name in partial}
        yield Means(patient[segmented], distances)


def _within_range(metric: str, figure: Estimate) -> Estimate:
    return figure.mapped(lambda value: float(np.clip(value, 0, 1 if metric == "dice" else None)))
