"""An evaluation as flat metrics for a tracking server."""

import math
from collections import defaultdict
from collections.abc import Iterator

from chordae.evaluation.estimate import Estimate
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.rare_values import POOLED
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Result, Results
from chordae.report.safe_names import safe_name


def tracked_metrics(evaluation: Results) -> dict[str, float]:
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
        for name, figure in _tracked(result):
            if not folder or (name in result.metrics and result.metrics[name].key):
                values = {"": figure.value, "_lower": figure.lower, "_upper": figure.upper}
                metrics |= {f"{folder}{stem}_{name}{end}": value for end, value in values.items()}
    by_label = defaultdict(list)
    for group, result in evaluation.whole(MAIN).items():
        for name in (name for name, metric in result.metrics.items() if metric.macro):
            by_label[f"{safe_name(group.split)}_macro_{name}"].append(result.get(name).value)
    metrics |= {name: sum(values) / len(values) for name, values in by_label.items() if len(values) > 1}
    return {name: float(value) for name, value in metrics.items() if math.isfinite(value)}


def _tracked(result: Result) -> Iterator[tuple[str, Estimate]]:
    """Under the calibration that users see. Where that matters, the raw figure is `<metric>_raw`."""
    for (calibration, metric), figure in result.estimates.items():
        if calibration == result.calibration:
            yield metric, figure
        elif calibration == RAW:
            yield f"{metric}_raw" if (result.calibration, metric) in result.estimates else metric, figure
