"""Evaluates a predictions table: every variant, split, label and subgroup, in one pass over the resamples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from chordae.evaluation.calibration import Risk, reliability
from chordae.evaluation.discrimination import roc_curve
from chordae.evaluation.estimate import Estimate, smaller_class
from chordae.evaluation.names import ALL
from chordae.evaluation.rare_values import levels_among
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.results import Curves, Evaluation, Group, Result
from chordae.evaluation.subgroups import SMALLEST_GROUP, subgroup_levels
from chordae.evaluation.utility import decision_curve, under_capacity
from chordae.tasks.binary.metrics import BinaryStatistic, Outcome
from chordae.tasks.classes.metrics import ClassStatistic
from chordae.tasks.classes.sample import class_arrays, class_outcomes, class_risks
from chordae.tasks.evaluation_options import (
    EvaluationOptions,
    binary_outcome,
    development_fit,
    operating_point,
)
from chordae.tasks.predictions import Predictions

TOO_SMALL = f"fewer than {SMALLEST_GROUP} patients"
NO_LABEL = "no labelled examination"
ONE_PATIENT = "one patient, whose own label and score they would show"


@dataclass(frozen=True)
class _Task:
    group: Group
    counted: Result
    statistic: BinaryStatistic | ClassStatistic | None  # none where the group is too small


def evaluate(predictions: Predictions, plan: EvaluationOptions) -> Evaluation:
    frame = predictions.frame.reset_index(drop=True)
    predictions = replace(predictions, frame=frame)
    levels = pd.DataFrame({column: subgroup_levels(frame, column) for column in plan.by}, frame.index)
    evaluation = Evaluation(predictions, plan, {}, {}, {})
    for split in [plan.split] if plan.split else predictions.splits:
        ids = frame["patient_id"][frame["split"] == split]
        patient = pd.Series(patient_codes(ids), ids.index)
        bootstrap = Bootstrap(int(patient.max()) + 1, plan.bootstrap, plan.seed)
        tasks = list(_tasks(predictions, plan, split, patient, levels))
        resampled = iter(bootstrap.resampled([task.statistic for task in tasks if task.statistic]))
        for task in tasks:
            evaluation.results[task.group] = task.counted
            if task.statistic:
                estimates = task.statistic.estimates(bootstrap.observed(task.statistic), next(resampled))
                evaluation.results[task.group] = replace(task.counted, estimates=estimates)
                _add_curves(evaluation, task)
    return evaluation


def _tasks(
    predictions: Predictions, plan: EvaluationOptions, split: str, patient: pd.Series, levels: pd.DataFrame
) -> Iterator[_Task]:
    for variant in predictions.variants:
        cohort = predictions.rows(variant, split)
        for label, classes in predictions.labels.items() if len(cohort) else ():
            group, rows = Group(variant, split, label), cohort.dropna(subset=f"y_{label}")
            codes, members = patient[rows.index].to_numpy(), subgroup_rows(levels_among(rows, levels))
            held_out = split != predictions.development_split
            if classes:
                fitted = development_fit(predictions, plan, variant, label) if held_out else {}
                risks = class_risks(rows, predictions.labels, label, codes, plan, fitted)
                yield from _class_tasks(
                    group, rows, dict(zip(classes, risks, strict=True)), codes, members, plan
                )
                continue
            point = operating_point(predictions, plan, variant, label) if held_out else None
            y, score = rows[f"y_{label}"].to_numpy(bool), rows[f"p_{label}"].to_numpy(float)
            yield from _binary_tasks(
                group, binary_outcome(y, score, codes, plan, label, point), members, plan
            )


Members = dict[tuple[str, str], np.ndarray]  # row numbers, by subgroup and level


def subgroup_rows(levels: pd.DataFrame) -> Members:
    members = {(ALL, ALL): np.arange(len(levels), dtype=np.int32)}
    for column, values in levels.items():
        codes = values.cat.codes.to_numpy()
        for code in np.unique(codes):
            members[column, values.cat.categories[code]] = np.flatnonzero(codes == code).astype(np.int32)
    return members


def count_group(subgroup: str, patient: np.ndarray, metric: str) -> Result:
    """A group's size. If it can have no figures, the estimate of `metric` says why."""
    patients = int(np.count_nonzero(np.bincount(patient)))
    too_small = subgroup != ALL and 0 < patients < SMALLEST_GROUP
    reason = TOO_SMALL if too_small else {0: NO_LABEL, 1: ONE_PATIENT}.get(patients, "")
    estimates = {(RAW, metric): Estimate(note=reason)} if reason else {}
    return Result(len(patient), patients, withheld=reason, estimates=estimates)


def _binary_tasks(
    group: Group, outcome: Outcome, members: Members, plan: EvaluationOptions
) -> Iterator[_Task]:
    for (subgroup, level), rows in members.items():
        place, counted = (
            replace(group, subgroup=subgroup, level=level),
            count_group(subgroup, outcome.patient[rows], "auroc"),
        )
        if counted.withheld:
            yield _Task(place, counted, None)
        else:
            y = outcome.y[rows]
            counted = replace(
                counted, events=int(y.sum()), smaller_class=smaller_class(y, outcome.patient[rows])
            )
            yield _Task(place, counted, BinaryStatistic(outcome, rows, plan.sensitivity))


def _class_tasks(
    group: Group,
    rows: pd.DataFrame,
    risks: dict[str, dict[str, Risk]],  # by class, then by calibration
    patient: np.ndarray,
    members: Members,
    plan: EvaluationOptions,
) -> Iterator[_Task]:
    classes = list(risks)
    truth, probabilities, called = class_arrays(rows, group.label, classes)
    for (subgroup, level), kept in members.items():
        counted = count_group(subgroup, patient[kept], "accuracy")
        statistic = ClassStatistic(truth[kept], called[kept], patient[kept], len(classes))
        yield _Task(
            replace(group, subgroup=subgroup, level=level), counted, None if counted.withheld else statistic
        )
    for name, outcome in zip(classes, class_outcomes(truth, probabilities, called, patient), strict=True):
        calibrated = replace(outcome, risks=outcome.risks | risks[name])
        yield from _binary_tasks(replace(group, label=f"{group.label}_{name}"), calibrated, members, plan)


def _add_curves(evaluation: Evaluation, task: _Task) -> None:
    if task.group.subgroup != ALL:
        return
    if isinstance(task.statistic, ClassStatistic):
        classes = list(evaluation.predictions.labels[task.group.label])
        evaluation.confusion[task.group] = pd.DataFrame(task.statistic.confusion(), classes, classes)
    elif task.statistic and (outcome := task.statistic.outcome).has_both_classes:
        y, risks = outcome.y, {name: risk.probability for name, risk in outcome.risks.items()}
        evaluation.curves[task.group] = Curves(
            _thinned(*roc_curve(y, outcome.score)),
            under_capacity(y, outcome.score),
            {name: reliability(y, risk, outcome.patient) for name, risk in risks.items()},
            {name: decision_curve(y, risk) for name, risk in risks.items()},
        )


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points of a rising curve that matter on a grid of 500 by 500."""
    moves = np.diff(np.floor(500 * (x + y))) > 0
    kept = np.append(True, moves) | np.append(moves, True)
    return x[kept], y[kept]
