"""Sensitivity analyses: the same scores against other truths, and the same arrays under other settings."""

from dataclasses import dataclass

import pandas as pd

from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.results import Group, Result
from chordae.report.blocks import Section
from chordae.report.metric_table import Row, metric_table
from chordae.tasks.evaluation import Evaluation, evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.transport import Site

METRICS = ("prevalence", "auroc", "cil", "calibration_slope")


@dataclass(frozen=True)
class Analysis:
    kind: str
    name: str
    label: str
    result: Result


def analyses(site: Site, options: EvaluationOptions) -> list[Analysis]:
    """Each is evaluated as one more label of the same rows, so all share the primary analysis's resamples."""
    frame = site.predictions.frame.set_index("exam_id")
    binary = [target.name for target in site.predictions.targets if target.kind == "binary"]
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
    results = evaluate(predictions, EvaluationOptions(bootstrap=options.bootstrap, seed=options.seed)).results
    return [Analysis(*key, results[Group(MAIN, ALL, str(number))]) for number, key in enumerate(pairs)]


def section(evaluation: Evaluation, analyses: list[Analysis]) -> Section:
    rows = []
    for group, primary in evaluation.leading.items():
        if of_label := [each for each in analyses if each.label == group.label]:
            rows.append(Row(group.label, "Primary analysis", primary))
            rows += [Row(group.label, f"{each.kind}: {each.name}", each.result) for each in of_label]
    caption, note = "The target under other assumptions.", "Calibration is of the raw scores."
    return Section("Sensitivity analyses", [metric_table(rows, METRICS, caption, note)] if rows else [])


def export(analyses: list[Analysis]) -> pd.DataFrame:
    return pd.DataFrame(
        {"analysis": each.kind, "name": each.name, "label": each.label, "metric": metric}
        | {"value": figure.value, "lower": figure.lower, "upper": figure.upper}
        | {"n": each.result.n, "events": each.result.events}
        for each in analyses
        for (calibration, metric), figure in each.result.estimates.items()
        if calibration == RAW
    )
