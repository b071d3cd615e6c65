"""An evaluation as aggregate tables."""

from collections.abc import Sequence

import pandas as pd

from chordae.evaluation.comparison import Contrast
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Evaluation, Group
from chordae.evaluation.shortcut import Audit

METRIC_KEYS = ["variant", "split", "label", "calibration", "subgroup", "level", "metric"]
CONTRAST_KEYS = ["variant_a", "variant_b", "split", "label", "calibration", "metric", "test"]


def metric_tables(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    rows = pd.DataFrame(
        vars(group)
        | vars(figure)
        | {"calibration": calibration, "metric": metric}
        | {"n": figure.rows or result.n, "events": result.events, "patients": result.patients}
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
