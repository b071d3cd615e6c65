"""A classifier's outputs as questions of yes or no: each binary label, and each class against the rest."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from chordae.core.errors import InputError, first_few
from chordae.tasks.calibrators import calibrated_log_odds, operating_points
from chordae.tasks.classes.sample import class_arrays
from chordae.tasks.gate import ScoredModel
from chordae.tasks.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Output:
    label: str
    is_class: bool
    is_calibrated: bool
    known: np.ndarray  # the rows that have the label
    y: np.ndarray
    raw: np.ndarray
    risk: np.ndarray  # as users get it
    called: np.ndarray | None  # None for a binary label without a threshold


def outputs_of(contender: ScoredModel) -> dict[str, Output]:
    points, outputs = operating_points(contender.operating), {}
    rows = contender.decided({label: point.threshold for label, point in points.items()}, contender.rows)
    log_odds = calibrated_log_odds(contender.operating, rows)

    def output(label: str, name: str, y: pd.Series, called: np.ndarray | None) -> Output:
        known, raw = rows[f"y_{label}"].notna().to_numpy(), rows[f"p_{name}"].to_numpy(float)
        risk = expit(log_odds[name]) if name in log_odds else raw
        return Output(label, name != label, name in log_odds, known, y.to_numpy(bool), raw, risk, called)

    for label, classes in Predictions.of(rows).labels.items():
        truth = rows[f"y_{label}"]
        if classes:
            *_, calls = class_arrays(rows, label, classes)
            for place, name in enumerate(classes):
                outputs[f"{label} {name}"] = output(
                    label, f"{label}_{name}", truth.isin([name]), calls == place
                )
        else:
            called = points[label].decide(rows[f"p_{label}"]) if label in points else None
            outputs[label] = output(label, label, truth.isin([1]), called)
    return outputs


def primary_labels(wanted: Collection[str], predicted: Collection[str]) -> Collection[str]:
    if unknown := [label for label in wanted if label not in predicted]:
        raise InputError(
            f"gate.labels: the model predicts {first_few(predicted, 20)}, and not {unknown[0]!r}."
        )
    return wanted or predicted
