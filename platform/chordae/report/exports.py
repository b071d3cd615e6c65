"""An evaluation as aggregate tables, and as flat metrics for a tracking server."""

import math
import re
from collections.abc import Iterator, Sequence

import pandas as pd

from chordae.evaluation.binary import OF_RISKS
from chordae.evaluation.comparison import Contrast
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.predictions import ALL, MAIN
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Evaluation, Group, Result
from chordae.evaluation.shortcut import Audit

METRIC_KEYS = ["variant", "split", "label", "calibration", "subgroup", "level", "metric"]
CONTRAST_KEYS = ["variant_a", "variant_b", "split", "label", "calibration", "metric", "test"]
TRACKED_IN_PARTS = ("auroc", "cil", "calibration_slope", "accuracy", "macro_f1", "dice", "hd95_mm", "hd95_px")


def metric_tables(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    rows = pd.DataFrame(
        vars(group)
        | vars(figure)
        | {"calibration": calibration, "metric": metric}
        | {"n": result.n, "events": result.events, "patients": result.patients}
        for group, result in evaluation.results.items()
        for (calibration, metric), figure in result.estimates.items()
    ).astype({"events": "Int64"})
    curves = evaluation.curves.items()
    parts = {
        "reliability.csv": [
            _placed(part, g, calibration=name) for g, c in curves for name, part in c.reliability.items()
        ],
        "decision_curve.csv": [
            _placed(part, g, calibration=name) for g, c in curves for name, part in c.decision.items()
        ],
        "capacity.csv": [_placed(c.capacity, g) for g, c in curves],
        "confusion.csv": [
            _placed(matrix.stack().rename_axis(["truth", "called"]).reset_index(name="n"), group)
            for group, matrix in evaluation.confusion.items()
        ],
    }
    return {
        "metrics.csv": rows[[*METRIC_KEYS, "value", "lower", "upper", "n", "events"]],
        "metrics_notes.csv": rows[[*METRIC_KEYS, "patients", "method", "discarded", "note"]],
    } | {name: pd.concat(frames) for name, frames in parts.items() if frames}


def _placed(frame: pd.DataFrame, group: Group, **keys: str) -> pd.DataFrame:
    keys = {"variant": group.variant, "split": group.split, "label": group.label} | keys
    return frame.assign(**keys)[[*keys, *frame.columns]]


def comparison_tables(contrasts: Sequence[Contrast]) -> dict[str, pd.DataFrame]:
    if not contrasts:
        return {}
    rows = pd.DataFrame(
        vars(each) | vars(each.difference) | {"difference": each.difference.value, "calibration": RAW}
        for each in contrasts
    )
    return {
        "comparison.csv": rows[
            [*CONTRAST_KEYS, "a", "b", "difference", "lower", "upper", "p", "p_holm", "n"]
        ],
        "comparison_notes.csv": rows[[*CONTRAST_KEYS, "resolvable", "method", "discarded", "note"]],
    }


def shortcut_tables(audits: Sequence[Audit]) -> dict[str, pd.DataFrame]:
    rows = [
        (each.split, each.label, each.fact, metric, figure.value, figure.lower, figure.upper, n)
        for each in audits
        for metric, figure, n in (
            ("auroc_of_fact", each.alone, each.n),
            ("auroc_matched", each.matched, each.matched_n),
        )
    ]
    columns = ["split", "label", "fact", "metric", "value", "lower", "upper", "n"]
    return {"shortcuts.csv": pd.DataFrame(rows, columns=columns)} if rows else {}


def tracked_metrics(evaluation: Evaluation) -> dict[str, float]:
    """Finite figures, under names that MLflow accepts: `test_auroc`, `subgroup/sex/F/test_auroc`."""
    labels = {group.label for group in evaluation.results}
    safe: dict[str, dict[str, str]] = {}  # by the kind of name

    def slug(kind: str, name: str) -> str:
        given = safe.setdefault(kind, {})
        if name not in given:
            plain = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII).strip("_.")[:40] or "unnamed"
            given[name] = f"{plain}--{len(given)}" if plain in given.values() else plain
        return given[name]

    metrics: dict[str, float] = {}
    for group, result in evaluation.results.items():
        if group.subgroup != ALL and group.variant != MAIN:
            continue
        folder = "" if group.variant == MAIN else f"variant/{slug('variant', group.variant)}/"
        if group.subgroup != ALL:
            column = slug("subgroup", group.subgroup)
            folder = f"subgroup/{column}/{slug(f'level of {column}', group.level)}/"
        stem = slug("split", group.split) + (f"_{slug('label', group.label)}" if len(labels) > 1 else "")
        for name, figure in _tracked(result, evaluation.risk_scale(result)):
            if not folder or name in TRACKED_IN_PARTS:
                values = {"": figure.value, "_lower": figure.lower, "_upper": figure.upper}
                metrics |= {f"{folder}{stem}_{name}{end}": value for end, value in values.items()}
    for split in evaluation.splits:
        if (
            len(aurocs := [result.get("auroc").value for result in evaluation.whole(MAIN, split).values()])
            > 1
        ):
            metrics[f"{slug('split', split)}_macro_auroc"] = sum(aurocs) / len(aurocs)
    return {name: float(value) for name, value in metrics.items() if math.isfinite(value)}


def _tracked(result: Result, risk_scale: str) -> Iterator[tuple[str, Estimate]]:
    for (calibration, metric), figure in result.estimates.items():
        if metric not in OF_RISKS or calibration == risk_scale:
            yield metric, figure
        elif calibration == RAW:
            yield f"{metric}_raw", figure
