"""A DataFrame gets the checks and the results of its file, and results lose nothing of their files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import chordae
from recordings.samples import SAMPLES

REFERENCE = Path(__file__).parents[1] / "evaluation" / "reference"
STORED = Path(__file__).parents[1] / "released" / "0.1.0"

pytestmark = pytest.mark.usefixtures("as_host")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reference(name="model_a"):
    return pd.read_csv(REFERENCE / f"{name}.csv", dtype={"patient_id": "str"})


def test_evaluate_gives_a_dataframe_its_files_metrics_and_writes_only_on_request(tmp_path):
    of_frame = chordae.evaluate(reference().set_index("patient_id"), by="sex", bootstrap=np.int64(50))
    assert list(tmp_path.iterdir()) == []
    of_file = chordae.evaluate(REFERENCE / "model_a.csv", by=pd.Index(["sex"]), bootstrap=50, out="out")
    written = pd.read_csv("out/metrics.csv")
    for result in (of_frame, of_file):
        pd.testing.assert_frame_equal(result.metrics, written, check_exact=True)
    assert of_file.html == Path("out/report.html").read_text()
    assert repr(of_file) == f"{of_frame}\nReport: out/report.html"


def test_compare_takes_dataframes_and_a_mapping_of_thresholds():
    (label,) = (column[2:] for column in reference() if column.startswith("y_"))
    paths = REFERENCE / "model_a.csv", str(REFERENCE / "model_b.csv")
    of_files = chordae.compare(*paths, threshold=f"{label}=0.4", bootstrap=20).comparison
    of_frames = chordae.compare(
        reference(), reference("model_b"), threshold={label: np.array(0.4)}, bootstrap=20
    ).comparison
    pd.testing.assert_frame_equal(of_frames.iloc[:, 2:], of_files.iloc[:, 2:], check_exact=True)
    assert of_frames["variant_a"].iloc[0] != of_frames["variant_b"].iloc[0]


def test_levels_and_identifiers_that_look_like_numbers_stay_text():
    frame = pd.DataFrame(
        {"patient_id": [f"{'0' * (n % 2)}{n // 2}" for n in range(120)], "y_tb": [0, 1, 1] * 40}
    )
    frame = frame.assign(p_tb=np.linspace(0.01, 0.99, 120), site=["007", "-ve"] * 60)
    metrics = chordae.evaluate(frame, by="site", bootstrap=20).metrics
    assert {"007", "-ve"} <= set(metrics["level"])
    assert chordae.evaluate(frame, bootstrap=20).tables["metrics_notes"]["patients"].max() == 120


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame.drop(columns="patient_id"), "patient_id"),
        (lambda frame: frame.iloc[:0], "no rows"),
        (lambda frame: pd.DataFrame(), "DataFrame predictions"),
        (lambda frame: frame.assign(patient_id=1e17 + 16.0 * frame.index), "digits|rounded"),
        (lambda frame: frame.assign(p_tb=[0.5, 1.5, 0.5, 0.5]), r"row 1 \('1.5'\)"),
        (lambda frame: frame.assign(p_tb=[0.5, "high", [1], None]), r"row 1 \('high'\)"),
        (lambda frame: pd.concat([frame, frame["p_tb"]], axis="columns"), "p_tb"),
    ],
)
def test_a_bad_dataframe_is_refused_as_its_file_would_be(spoil, cause):
    frame = pd.DataFrame({"patient_id": list("abcd"), "y_tb": [0, 1, 0, 1], "p_tb": [0.1, 0.8, 0.3, 0.6]})
    with pytest.raises(chordae.InputError, match=cause):
        chordae.evaluate(spoil(frame))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: chordae.evaluate("absent.csv"), "does not exist"),
        (lambda: chordae.evaluate(np.zeros(3)), "predictions cannot be this ndarray"),
        (lambda: chordae.evaluate(reference(), bootstrap=5), "bootstrap must be at least 20"),
        (lambda: chordae.read("absent.dcm"), "absent.dcm"),
        (lambda: chordae.manifest("absent", labels=reference(), on="patient_id"), "absent"),
        (lambda: chordae.load("lung-mil@champion"), "not in a workspace"),
        (lambda: chordae.open("."), "not in a workspace"),
        (lambda: chordae.init("study", pipeline="absent"), "absent"),
        (lambda: chordae.init("study", pipeline="lung-mil", data=reference(), in_place=True), "in-place"),
    ],
)
def test_bad_input_raises_input_error(call, cause):
    with pytest.raises(chordae.InputError, match=cause):
        call()


def test_a_manifest_goes_from_a_folder_through_link_to_predictions_in_memory(tmp_path):
    (video,) = (STORED / "recordings" / "lung-mil" / "recordings").iterdir()
    Path("scans").mkdir()
    for patient in (12345678901, 12345678902):
        shutil.copyfile(video, f"scans/{patient}_L1.avi")
    # pandas keeps whole numbers as floats where one is missing.
    patients = pd.DataFrame(
        {"id": [12345678901, 12345678902, None], "acquired_at": pd.Timestamp("2024-01-01")}
    )
    patients = patients.assign(age=50, sex=pd.Categorical(["F", "M", "F"]), temperature=37.5, crp=-99)
    outcomes = pd.DataFrame({"patient_id": [12345678902], "seen": ["2024-02-01"], "finding": [True]})
    linked = chordae.link(chordae.manifest("scans", labels=patients, on="id"), labels=outcomes, date="seen")
    assert linked["patient_id"].tolist() == ["12345678902"]
    model = chordae.load(STORED / "models" / "lung-mil")
    predictions = model.predict(linked, missing_code=-99)
    assert [path.name for path in tmp_path.iterdir()] == ["scans"]
    assert predictions[["patient_id", "age", "temperature"]].values.tolist() == [["12345678902", 50, 37.5]]
    linked.to_parquet("linked.parquet")
    pd.testing.assert_frame_equal(predictions, model.predict("linked.parquet", missing_code={"crp": -99}))


def test_read_gives_pictures_or_leads():
    still = chordae.read(SAMPLES / "sector-effusion" / "still.dcm", masked=True)
    expected = np.asarray(Image.open(SAMPLES / "sector-effusion" / "expected.png").convert("RGB"))
    np.testing.assert_array_equal(np.asarray(still), expected[None], strict=True)
    ecg = chordae.read(str(SAMPLES / "ecg" / "expected.hea"))
    assert (still.rate, ecg.array.shape[0], ecg.array.dtype) == (None, 12, np.float32)
    assert f"at {ecg.rate:g} Hz" in repr(ecg)
