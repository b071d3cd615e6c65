import base64
import re
import shutil
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from PIL import Image

from chordae.cli.commands import predict
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.operations.serving.service import Service
from chordae.tasks.drift_reference import load_reference
from chordae.tracking.server import as_default_server, connect
from operations.drift.commands import run_drift
from operations.serving.client import call, parts_of, running, upload
from operations.serving.studies import STUDIES


@pytest.mark.parametrize("pipeline", STUDIES)
def test_the_server_predict_and_pyfunc_agree(pipeline, registered, tmp_path):
    folder, reference = registered(pipeline), f"{pipeline}@champion"
    service = Service(reference, log := ScoringLog.here())
    manifest = pd.read_csv(folder / "manifest.csv", dtype=str)
    rows = manifest[manifest["patient_id"].isin(manifest["patient_id"].unique()[:2])]
    rows = rows.filter(["path", *service.loaded.fields]).drop_duplicates("path")
    rows["path"] = [str(folder / path) for path in rows["path"]]
    if "exam_id" not in rows:
        rows["exam_id"] = "of " + rows["patient_id"]
    rows.to_csv(tmp_path / "new.csv", index=False)

    predict(reference, tmp_path / "new.csv", tmp_path / "scores.parquet")
    with as_default_server(connect()):
        from_python = mlflow.pyfunc.load_model(f"models:/{reference}").predict(rows).reset_index(drop=True)
    assert from_python.pop("learnt_from").isna().all(), "no ledger is on record"
    by_form, by_json = [], []
    with running(service) as url:
        for _, exam in rows.fillna("").groupby(["patient_id", "exam_id"], sort=False):
            parts = [
                (part, row) for row in exam.to_dict("records") for part in parts_of(Path(row.pop("path")))
            ]
            fields = pd.DataFrame([row for _, row in parts]).to_dict("list")
            answer = upload(url, [part for part, _ in parts], **fields).json()
            assert (answer["model"]["name"], answer["model"]["version"]) == (pipeline, 1)
            by_form += answer["predictions"]
            records = [
                row | {"name": name, "content": base64.b64encode(own).decode()} for (name, own), row in parts
            ]
            by_json += call("POST", f"{url}/invocations", json={"dataframe_records": records}).json()[
                "predictions"
            ]

    assert len(from_python) >= 2
    assert from_python.filter(regex="^(p_|ef_percent)").notna().all(axis=None)
    for other in (pd.read_parquet(tmp_path / "scores.parquet"), pd.DataFrame(by_form), pd.DataFrame(by_json)):
        other = other[from_python.columns].astype(from_python.dtypes)
        pd.testing.assert_frame_equal(other, from_python, rtol=1e-5, atol=1e-6)

    # Each of the three logged the same of an examination, and all that the reference can be compared with.
    logged = log.read(service.loaded.network, None, None).query("exam_id == @from_python.exam_id[0]")
    watched = logged.filter(like=":").dropna(axis="columns", how="all").reset_index(drop=True)
    pd.testing.assert_frame_equal(watched.iloc[[0, 0, 0]].reset_index(drop=True), watched, rtol=1e-5)
    distributions = load_reference(service.loaded.pinned.folder(), pipeline).distributions
    assert distributions["features"]
    for group in ("acquisition", "features", "scores"):
        assert {f"{group}:{name}" for name in distributions[group]} <= set(logged)


@pytest.mark.parametrize("pipeline", STUDIES)
def test_a_reference_names_no_patient_and_no_file(pipeline, registered, workspace):
    manifest = pd.read_csv(registered(pipeline) / "manifest.csv", dtype=str)
    words = set(
        re.findall(
            r'"([^"]*)"', (workspace / "results" / pipeline / "model" / "reference.json").read_text().lower()
        )
    )
    assert "features" in words
    assert words.isdisjoint(manifest.filter(["patient_id", "exam_id", "path"]).stack().str.lower())


def test_a_segmenter_whose_masks_no_longer_fit_needs_retraining(registered, tmp_path):
    """On its own development patients, whom nothing sets aside here, since no ledger came with it."""
    folder = registered("echo-seg")
    same = run_drift("echo-seg@champion", data=folder, out=tmp_path / "same")
    assert (same["finding"], same["labelled_patients"]) == ("stable", 24)
    checks = pd.read_csv(tmp_path / "same" / "checks.csv").dropna(subset="p")
    assert {"dice", "hd95_mm", "ef_percent", "edv_ml", "brightness"} <= set(checks["name"])

    changed = shutil.copytree(folder, tmp_path / "changed")
    for path in (changed / "masks").iterdir():
        corner = Image.new("L", Image.open(path).size)
        corner.paste(1, (0, 0, 5, 5))
        corner.save(path)
    found = run_drift("echo-seg@champion", data=changed, out=tmp_path / "moved")
    assert (found["finding"], found["status"]) == ("retrain", 23)
    assert "the median dice went from" in found["text"]
