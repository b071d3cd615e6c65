"""Results and comparisons as the tables that are written beside a report."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from chordae.evaluation.comparison import Contrast
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Results

METRIC_KEYS = ["variant", "split", "label", "calibration", "subgroup", "level", "metric"]
CONTRAST_KEYS = ["variant_a", "variant_b", "split", "label", "calibration", "metric", "test"]


def metric_tables(evaluation: Results) -> dict[str, pd.DataFrame]:
    rows = pd.DataFrame(
        vars(group)
        | vars(figure)
        | {"calibration": calibration, "metric": metric}
        | {"n": figure.rows or result.n, "events": result.events, "patients": result.patients}
        for group, result in evaluation.results.items()
        for (calibration, metric), figure in result.estimates.items()
    ).astype({"events": "Int64"})
    parts = defaultdict(list)
    for group, result in evaluation.results.items():
        keys = {"variant": group.variant, "split": group.split, "label": group.label}
        folds = {"folds.csv": result.folds} if len(result.folds) else {}
        for name, table in {**result.tables, **folds}.items():
            parts[name].append(table.assign(**keys)[[*keys, *table.columns]])
    return {
        "metrics.csv": rows[[*METRIC_KEYS, "value", "lower", "upper", "n", "events"]],
        "metrics_notes.csv": rows[[*METRIC_KEYS, "patients", "method", "discarded", "note"]],
    } | {name: pd.concat(frames) for name, frames in parts.items() if name.endswith(".csv")}


def headline_table(evaluation: Results) -> pd.DataFrame:
    """The leading variant's first metric, for each split and label, as `chordae run` prints it."""
    return pd.DataFrame(
        {"split": group.split, "label": group.label, "metric": metric.name, "title": metric.title}
        | {"value": figure.value, "lower": figure.lower, "upper": figure.upper, "n": result.n}
        for group, result in evaluation.whole(evaluation.variants[0]).items()
        for metric, figure in [(result.headline, result.get(result.headline.name))]
    )


def comparison_tables(contrasts: Sequence[Contrast]) -> dict[str, pd.DataFrame]:
    if not contrasts:
        return {}
    rows = pd.DataFrame(
        vars(each)
        | vars(each.difference)
        | {"difference": each.difference.value, "calibration": RAW}
        | {"split": each.pair.split, "n": len(each.pair.a.patient)}
        for each in contrasts
    )
    return {
        "comparison.csv": rows[
            [*CONTRAST_KEYS, "a", "b", "difference", "lower", "upper", "p", "p_holm", "n"]
        ],
        "comparison_notes.csv": rows[[*CONTRAST_KEYS, "resolvable", "method", "discarded", "note"]],
    }
