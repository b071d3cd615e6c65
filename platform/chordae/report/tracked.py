"""An evaluation as flat metrics for a tracking server."""

import math
from collections.abc import Iterator

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.rare_values import POOLED
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Evaluation, Result
from chordae.report.safe_names import safe_name
from chordae.tasks.binary.metrics import OF_RISKS

TRACKED_IN_PARTS = ("auroc", "cil", "calibration_slope", "accuracy", "macro_f1", "dice", "hd95_mm", "hd95_px")


def tracked_metrics(evaluation: Evaluation) -> dict[str, float]:
    """Finite figures, under names that MLflow accepts: `test_auroc`, `subgroup/sex/F/test_auroc`."""
    labels = {group.label for group in evaluation.results}
    metrics: dict[str, float] = {}
    for group, result in evaluation.results.items():
        # The pool holds other levels from run to run, so its name would have no fixed meaning.
        if group.subgroup != ALL and (group.variant != MAIN or group.level == POOLED):
            continue
        folder = "" if group.variant == MAIN else f"variant/{safe_name(group.variant)}/"
        if group.subgroup != ALL:
            folder = f"subgroup/{safe_name(group.subgroup)}/{safe_name(group.level)}/"
        stem = safe_name(group.split) + (f"_{safe_name(group.label)}" if len(labels) > 1 else "")
        for name, figure in _tracked(result, evaluation.risk_scale(result)):
            if not folder or name in TRACKED_IN_PARTS:
                values = {"": figure.value, "_lower": figure.lower, "_upper": figure.upper}
                metrics |= {f"{folder}{stem}_{name}{end}": value for end, value in values.items()}
    for split in evaluation.splits:
        aurocs = [result.get("auroc").value for result in evaluation.whole(MAIN, split).values()]
        if len(aurocs) > 1:
            metrics[f"{safe_name(split)}_macro_auroc"] = sum(aurocs) / len(aurocs)
    return {name: float(value) for name, value in metrics.items() if math.isfinite(value)}


def _tracked(result: Result, risk_scale: str) -> Iterator[tuple[str, Estimate]]:
    for (calibration, metric), figure in result.estimates.items():
        if metric not in OF_RISKS or calibration == risk_scale:
            yield metric, figure
        elif calibration == RAW:
            yield f"{metric}_raw", figure
