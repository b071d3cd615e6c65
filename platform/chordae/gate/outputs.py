"""A classifier's outputs as questions of yes or no: each binary label, and each class against the rest."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from chordae.errors import InputError, first_few
from chordae.evaluation.operating import OperatingPoint
from chordae.evaluation.predictions import Predictions
from chordae.gate.contest import Contender


@dataclass(frozen=True, eq=False)
class Output:
    label: str
    is_class: bool
    known: np.ndarray  # the rows that have the label
    y: np.ndarray
    raw: np.ndarray
    risk: np.ndarray  # as users get it
    called: np.ndarray | None  # None for a binary label without a threshold


def outputs_of(contender: Contender) -> dict[str, Output]:
    rows, outputs = contender.rows, {}
    for label, classes in Predictions.of(rows).labels.items():
        truth, point = rows[f"y_{label}"], contender.operating.get(label)
        known = truth.notna().to_numpy()
        scores = rows[[f"p_{label}_{name}" for name in classes]].to_numpy()
        for place, name in enumerate(classes):
            raw = rows[f"p_{label}_{name}"].to_numpy(float)
            y = truth.isin([name]).to_numpy(bool)
            outputs[f"{label} {name}"] = Output(
                label, True, known, y, raw, raw, scores.argmax(axis=1) == place
            )
        if not classes:
            raw = rows[f"p_{label}"].to_numpy(float)
            called = point.decide(raw) if isinstance(point, OperatingPoint) else None
            y = truth.isin([1]).to_numpy(bool)
            outputs[label] = Output(label, False, known, y, raw, point.risk(raw) if point else raw, called)
    return outputs


def primary_labels(wanted: Collection[str], predicted: Collection[str]) -> Collection[str]:
    if unknown := [label for label in wanted if label not in predicted]:
        raise InputError(
            f"gate.labels: the model predicts {first_few(predicted, 20)}, and not {unknown[0]!r}."
        )
    return wanted or predicted
