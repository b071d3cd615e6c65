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
