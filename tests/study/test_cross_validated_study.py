"""A small cohort's study as a user runs it, from `init` to a retrain."""

import json

import pandas as pd
import pytest

from support.clinic import NAME, admit, client_of, manifest_of, save_manifest, splits_of, start_study
from support.forked import chordae

pytestmark = [pytest.mark.study, pytest.mark.slow]


def predictions_of(root):
    return pd.read_csv(root / "results" / NAME / "predictions" / "predictions.csv")


def test_everyone_is_tested_once_and_trains_the_model_and_later_patients_feed_the_gate(tmp_path):
    root = start_study(tmp_path / "study", patients=60, options=())
    assert "cross-validated" in chordae(root, "run")

    first, everyone = predictions_of(root), manifest_of(root)
    assert sorted(first["exam_id"]) == sorted(everyone["exam_id"])
    assert (set(first["split"]), set(first["fold"])) == ({"test"}, {0, 1, 2})
    assert first[["call_finding", "risk_finding"]].notna().all(axis=None)
    assert set(splits_of(root).values()) == {"development"}
    reference = json.loads((root / "results" / NAME / "model" / "reference.json").read_bytes())
    assert reference["patients"] == 60
    report = (root / "results" / NAME / "report" / "report.html").read_text()
    assert all(words in report for words in ("nested cross-validation", "Registered model"))
    client = client_of(root)
    runs = client.search_runs([client.get_experiment_by_name(NAME).experiment_id], "tags.kind = 'outer fold'")
    assert ["curves/main/development_auroc" in run.data.metrics for run in runs] == [True] * 3

    own = ["--data", f"data/{NAME}/manifest.csv", "--out", tmp_path / "moved"]
    assert "was developed on" in chordae(root, "transport", f"{NAME}@champion", *own, status=2)

    save_manifest(root, everyone, admit(root / "data" / NAME, 60, 100))
    chordae(root, "retrain", status=4)  # so few of the gate's patients cannot decide
    later, splits = predictions_of(root), pd.Series(splits_of(root))
    assert set(later["patient_id"]) == set(splits.index[splits == "development"])
    assert (splits == "gate").sum() == pytest.approx(70, abs=2)
    kept = first.merge(later, on="exam_id")
    assert kept["fold_x"].equals(kept["fold_y"])
    assert len(kept) == len(first)
