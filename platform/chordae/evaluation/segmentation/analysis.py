"""Evaluates a table of frames: every variant, split and subgroup, on the same resamples of patients."""

from dataclasses import replace

import numpy as np
import pandas as pd

from chordae.evaluation.analysis import count_group, subgroup_rows
from chordae.evaluation.estimate import Estimate, effective_patients
from chordae.evaluation.plan import Plan
from chordae.evaluation.predictions import Predictions
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap, patient_codes
from chordae.evaluation.results import Evaluation, Group
from chordae.evaluation.segmentation.frames import MASK, SUBGROUPS, metrics_in, with_failures_filled
from chordae.evaluation.segmentation.means import Means
from chordae.evaluation.small_sample import bounded_mean
from chordae.evaluation.subgroups import subgroup_levels

FAILURE_RATE = "failure_rate"


def evaluate_frames(predictions: Predictions, plan: Plan) -> Evaluation:
    """A result's `n` is its frames, and its `events` are the empty predictions."""
    frame = with_failures_filled(predictions.frame.reset_index(drop=True))
    described = [name for name in SUBGROUPS if name in frame and frame[name].nunique() > 1]
    plan = replace(plan, by=list(dict.fromkeys([*described, *plan.by])))
    levels = pd.DataFrame({column: subgroup_levels(frame, column) for column in plan.by}, frame.index)
    evaluation = Evaluation(replace(predictions, frame=frame), plan, {}, {}, {})
    for split in [plan.split] if plan.split else predictions.splits:
        ids = frame["patient_id"][frame["split"] == split]
        patient, statistics = pd.Series(patient_codes(ids), ids.index), {}
        for variant in predictions.variants:
            rows = evaluation.predictions.rows(variant, split)
            for (subgroup, level), kept in subgroup_rows(levels.loc[rows.index]).items() if len(rows) else ():
                own, group = rows.iloc[kept], Group(variant, split, MASK, subgroup, level)
                codes, failed = patient[own.index].to_numpy(), own["failed"].to_numpy(float)
                evaluation.results[group] = result = count_group(subgroup, codes, "dice")
                if not result.withheld:
                    statistics[group] = Means(
                        codes, {name: own[name].to_numpy(float) for name in metrics_in(own)}
                    )
                    rate = {(RAW, FAILURE_RATE): bounded_mean(failed, codes)}
                    evaluation.results[group] = replace(
                        result,
                        events=int(failed.sum()),
                        smaller_class=effective_patients(codes),
                        estimates=rate,
                    )
        bootstrap = Bootstrap(int(patient.max()) + 1, plan.bootstrap, plan.seed)
        for (group, means), resampled in zip(
            statistics.items(), bootstrap.resampled(list(statistics.values())), strict=True
        ):
            result = evaluation.results[group]
            found = {
                (RAW, name): _within_range(name, means.estimate(name, own)[0])
                for name, own in resampled.items()
            }
            evaluation.results[group] = replace(result, estimates=found | result.estimates)
    return evaluation


def _within_range(metric: str, figure: Estimate) -> Estimate:
    return figure.mapped(lambda value: float(np.clip(value, 0, 1 if metric == "dice" else None)))
