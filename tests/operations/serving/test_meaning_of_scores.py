"""p_ is a raw score in some tables and a calibrated risk in others, so each says which."""

import numpy as np
import pandas as pd
import pytest
from mlflow.models import get_model_info

from chordae.cli.commands import compare, evaluate, transport
from chordae.operations.serving.service import Service
from chordae.tasks.binary.operating_point import Calibrator
from chordae.tasks.calibration import calibrated_predictions
from chordae.tasks.outputs import postprocess_predictions
from chordae.tasks.task import Target
from chordae.tracking.server import as_default_server, connect
from operations.serving.client import call, running
from operations.serving.cohorts import manifest_of, predicted, pyfunc, recordings_of, records_of

MEANING, MODEL = "meaning_of_p", "ecg-shd@champion"
GONE = "the raw_ columns are gone"


@pytest.fixture(scope="module")
def rows(registered):
    return manifest_of(registered("ecg-shd"))


@pytest.fixture(scope="module")
def calibrated(rows, tmp_path_factory):
    return predicted(MODEL, rows, tmp_path_factory.mktemp("predicted")).drop(columns="learnt_from")


def report_on(table, folder):
    folder.mkdir()
    table.to_csv(folder / "table.csv", index=False)
    evaluate(str(folder / "table.csv"), folder / "out", bootstrap=50)
    return (folder / "out" / "report.html").read_text(), (folder / "out" / "metrics.csv").read_text()


def test_every_route_to_a_user_says_calibrated_risk_even_in_an_unscored_row(rows, tmp_path):
    (damaged := tmp_path / "damaged.xml").write_bytes(b"no recording")
    rows, service = rows.head(3).assign(path=[damaged, *rows["path"][1:3]]).astype(str), Service(MODEL, None)
    with running(service) as url:
        body = {"dataframe_records": records_of(rows, service.loaded.fields)}
        served = pd.DataFrame(call("POST", f"{url}/invocations", json=body).json()["predictions"])
    for table in (predicted(MODEL, rows, tmp_path), pyfunc(MODEL)(rows), served):
        assert table[MEANING].tolist() == ["calibrated risk"] * 3
        assert table["p_tall"].isna().tolist() == [True, False, False]
    with as_default_server(connect()):
        assert MEANING in get_model_info(f"models:/{MODEL}").signature.outputs.input_names()


def test_transport_says_raw_score_and_leaves_the_mode_of_its_folder(registered, calibrated, tmp_path):
    (out := tmp_path / "out").mkdir()
    out.chmod(0o750)
    transport(MODEL, registered("ecg-shd"), out, bootstrap=50)
    table = pd.read_csv(out / "predictions.csv")
    assert set(table[MEANING]) == {"raw score"}
    assert table["p_tall"].to_numpy() == pytest.approx(calibrated["raw_tall"].to_numpy(), abs=1e-6)
    assert out.stat().st_mode & 0o777 == 0o750


def test_a_model_with_calibrators_for_some_labels_or_none_says_so():
    raw, targets = pd.DataFrame({"p_a": [0.2], "p_b": [0.4]}), [Target(name, "binary") for name in "ab"]
    meanings = [
        postprocess_predictions(
            targets, calibrated_predictions(dict.fromkeys(labels, Calibrator(1, 1)), raw)
        )[MEANING].item()
        for labels in ("", "a", "ab")
    ]
    mixed = "calibrated risk where there is a raw_ column; otherwise raw score"
    assert meanings == ["raw score", mixed, "calibrated risk"]


@pytest.mark.slow
def test_a_segmenter_has_no_such_column(registered, tmp_path):
    assert MEANING not in predicted(
        "echo-seg@champion", recordings_of(registered("echo-seg"), 1)[["patient_id", "path"]], tmp_path
    )


def test_the_column_is_stated_in_the_report_and_changes_no_figure(calibrated, tmp_path):
    page, metrics = report_on(calibrated, tmp_path / "with")
    page_without, metrics_without = report_on(calibrated.drop(columns=MEANING), tmp_path / "without")
    assert metrics == metrics_without
    assert page.count("calibrated risk") > page_without.count("calibrated risk")
    assert GONE not in page


def test_calibrated_risks_without_their_raw_scores_are_not_passed_off_as_raw(calibrated, tmp_path):
    assert GONE in report_on(calibrated.drop(columns="raw_tall"), tmp_path / "stripped")[0]


def test_a_comparison_states_what_each_table_holds(calibrated, tmp_path):
    raw = calibrated[["patient_id", "exam_id", "y_tall"]].assign(p_tall=np.sqrt(calibrated["raw_tall"]))
    pages = []
    for name, columns in (("with", {MEANING: "raw score"}), ("without", {})):
        raw.assign(**columns).to_csv(a := tmp_path / "a.csv", index=False)
        calibrated.drop(columns=[] if columns else MEANING).to_csv(b := tmp_path / "b.csv", index=False)
        compare(str(a), str(b), tmp_path / name, bootstrap=50)
        pages.append((tmp_path / name / "report.html").read_text())
    assert all(pages[0].count(words) > pages[1].count(words) for words in ("raw score", "calibrated risk"))
