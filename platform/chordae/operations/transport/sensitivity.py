"""Sensitivity analyses: the same scores against other truths, and the same arrays under other settings."""

from dataclasses import dataclass

import pandas as pd

from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.results import Group, Result
from chordae.operations.transport.sites import Site
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions

METRICS = ("prevalence", "auroc", "cil", "calibration_slope")


@dataclass(frozen=True)
class Sensitivity:
    kind: str
    name: str
    label: str
    result: Result


def sensitivity_analyses(site: Site, plan: EvaluationOptions) -> list[Sensitivity]:
    """Each is evaluated as one more label of the same rows, so all share the primary analysis's resamples."""
    frame = site.predictions.frame.set_index("exam_id")
    binary = [label for label, classes in site.predictions.labels.items() if not classes]
    pairs = {
        (each.kind, each.name, each.label): (each.truth.reindex(frame.index), frame[f"p_{each.label}"])
        for each in site.relabellings
        if each.label in binary
    } | {
        ("Model input", name, label): (frame[f"y_{label}"], scores.set_index("exam_id")[f"p_{label}"])
        for name, scores in site.variations.items()
        for label in binary
    }
    if not pairs:
        return []
    columns = {"patient_id": frame["patient_id"]}
    for number, (truth, score) in enumerate(pairs.values()):
        columns |= {f"y_{number}": truth, f"p_{number}": score}
    predictions = Predictions.of(pd.DataFrame(columns).reset_index())
    results = evaluate(predictions, EvaluationOptions(bootstrap=plan.bootstrap, seed=plan.seed)).results
    return [Sensitivity(*key, results[Group(MAIN, ALL, str(number))]) for number, key in enumerate(pairs)]
