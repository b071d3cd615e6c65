import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, recall_score, roc_auc_score

from chordae.model.ensemble import Ensemble
from chordae.study.loading import parse_study
from chordae.study.report_inputs import ReportInputs
from chordae.study.workspace.presets import preset_params
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_hmil import pipeline
from chordae_pipelines.echo_hmil.method import EchoMethod
from chordae_pipelines.echo_hmil.report import sections, threshold_curve
from support.echo import CLASSES, noise_cohort


def test_the_paper_presets_variants_train_and_fill_table_5():
    params = preset_params(pipeline, "paper", "manifest")
    params["data"].update(labels=["diagnosis"], classes={"diagnosis": CLASSES})
    params["model"].update(narrow=True, weights=None, frames=2)
    params["train"].update(epochs=1, threads=1)
    study, examinations = parse_study("echo", params), noise_cohort([1] * 4 + [2] * 8)
    examinations.cohort.examinations["fold"] = np.arange(12) // 4
    parts = []
    for variant in study.variants:
        problem = TrainingPlan.of(EchoMethod, recipe := study.recipe({}, variant), examinations)
        (progress,) = train_in_process(problem)
        ensemble = Ensemble.of(pipeline, recipe, problem.method.layout, [0], progress.weights)
        unseen = noise_cohort([2] * 12)
        unseen.cohort.examinations["fold"] = np.nan
        rows = ensemble.predict(unseen)[0].assign(variant=variant, split="test")
        parts.append(ensemble.method.decide(rows.assign(call_abnormal=np.arange(12) % 3 > 0)))
    facts = pd.DataFrame({"recordings": 2, "views": 2}, parts[0]["exam_id"])
    operating = {"abnormal": OperatingPoint(0, 1, 0.5, 0.92)}
    findings = ReportInputs(study, pd.concat(parts, ignore_index=True), None, None, facts, operating)

    (table,) = next(section for section in sections(findings) if section.title == "Ablations").blocks
    shown = {
        row[0]: [float(cell.split()[0]) for cell in row[1:]] for row in table.rows if row[0] in study.variants
    }
    assert len(table.rows) == 2 * len(study.variants) - 1
    for variant, rows in zip(study.variants, parts, strict=True):
        truth, called = rows["y_diagnosis"], rows["call_diagnosis"]
        auroc = roc_auc_score(rows["y_abnormal"], rows["p_abnormal"])
        expected = [auroc, (truth == called).mean(), f1_score(truth, called, average="macro")]
        assert shown[variant] == pytest.approx(expected, abs=6e-4)


def test_the_threshold_curve_calls_a_tie_positive():
    rng, thresholds = np.random.default_rng(0), np.arange(11) / 10
    y, score = rng.random(50) < 0.4, rng.integers(11, size=50) / 10
    for threshold, *rates in zip(thresholds, *threshold_curve(y, score, thresholds), strict=True):
        assert rates == pytest.approx(
            [recall_score(y, score >= threshold), recall_score(~y, score < threshold)]
        )


@pytest.mark.parametrize("split", ["patient", "cross-validation"])
@pytest.mark.parametrize("is_number", [True, False])
def test_sections_suit_the_head_and_the_split(is_number, split):
    rng, params = np.random.default_rng(0), preset_params(pipeline, "small", "manifest")
    params["data"].update(labels=["x"], tasks={"x": "number"} if is_number else {})
    params["split"] = {"by": split}
    params["evaluate"]["bootstrap"], params["variants"] = 100, {"mean": {"model": {"pooling": "mean"}}}
    ids, truth = [f"E{each}" for each in range(60)], rng.normal(size=60)
    main = pd.DataFrame({"patient_id": ids, "exam_id": ids, "split": "test", "variant": "main"})
    main["unfamiliar"], score = (np.arange(60) < 4).astype(int), truth + rng.normal(size=60)
    if is_number:
        main = main.assign(y_x=truth, estimate_x=score)
    else:
        main = main.assign(y_x=(truth > 0).astype(int), p_x=1 / (1 + np.exp(-score)))
    if split == "cross-validation":
        main = main.assign(fold=np.arange(60) % 3, **({} if is_number else {"call_x": 1}))
    rows = pd.concat([main, main.assign(variant="mean")], ignore_index=True)
    facts = pd.DataFrame({"recordings": 2, "views": np.arange(60) % 2 + 3}, ids)
    point = {"x": OperatingPoint(0, 1, 1.0, 0.9)}
    found = sections(ReportInputs(parse_study("echo", params), rows, None, None, facts, point))

    blocks = {section.title: section.blocks[0] for section in found}
    assert ("Triage threshold" in blocks) == (not is_number and split == "patient")
    assert len(blocks["Acquisition strata"].rows) == 3
    if is_number:
        assert blocks["Ablations"].header == ["Variant", "x: MAE"]
        assert float(blocks["Ablations"].rows[0][1].split()[0]) == pytest.approx(
            abs(score - truth).mean(), abs=6e-3
        )
    else:  # each fold's own call counts, and not the registered model's threshold
        assert f"Of those, {4 * (split == 'patient')} scored below" in blocks["Outside the closed set"].text
