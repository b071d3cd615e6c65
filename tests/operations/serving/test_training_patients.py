"""`predict`, then `evaluate`, in a workspace that 0.1.0 trained, retrained and recalibrated in."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from chordae.cli.commands import compare, evaluate, transport
from chordae.core.errors import InputError
from chordae.tracking.importing import register_folder
from chordae.tracking.model_provenance import ModelProvenance
from operations.serving.cohorts import predicted, pyfunc
from pipelines.ecg_shd.files import microvolts, write_wfdb
from support.commands import call

ARCHIVE = Path(__file__).parents[2] / "released" / "0.1.0" / "lived.tar.xz"
LATEST = "ecg-shd/2"


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    root = tmp_path_factory.mktemp("lived")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root, filter="tar")
    call(root / "study", "git", "init")
    return root / "study"


@pytest.fixture(autouse=True)
def _in_it(lived, monkeypatch):
    monkeypatch.chdir(lived)


@pytest.fixture(scope="module")
def cohort(lived, tmp_path_factory):
    """The study's own ECGs, each with its split in the last ledger."""
    folder = tmp_path_factory.mktemp("ecgs")
    splits = json.loads((lived / "results" / "ecg-shd" / "ledger.json").read_bytes())["splits"]
    rows = pd.DataFrame({"patient_id": sorted(splits), "age": 50})
    paths = [write_wfdb(folder / f"e{at:02}", microvolts(at) * (1 + at % 2)) for at in rows.index]
    rows = rows.assign(path=paths, tall=rows.index % 2).astype({"path": str})
    return rows, (rows["patient_id"].map(splits) == "development").to_numpy()


def test_the_verdict_is_of_the_other_patients_whatever_the_manifest_says(cohort, tmp_path):
    rows, learnt = cohort
    scores = predicted(LATEST, rows.assign(split="test"), tmp_path)
    evaluate(str(tmp_path / "scores.csv"), tmp_path / "report", bootstrap=20)
    figure = pd.read_csv(tmp_path / "report" / "metrics.csv").query("metric == 'auroc'").iloc[0]
    assert figure["n"] == (~learnt).sum()
    assert figure["value"] == pytest.approx(roc_auc_score(rows["tall"][~learnt], scores["raw_tall"][~learnt]))
    assert (
        f"learnt from them: {learnt.sum()} of the {len(rows)}"
        in (tmp_path / "report" / "report.html").read_text()
    )
    assert scores["learnt_from"].tolist() == learnt.tolist()

    scores.filter(["patient_id", "exam_id", "y_tall", "p_tall"]).to_csv(tmp_path / "rival.csv", index=False)
    compare(str(tmp_path / "rival.csv"), str(tmp_path / "scores.csv"), tmp_path / "compared", bootstrap=20)
    assert set(pd.read_csv(tmp_path / "compared" / "comparison.csv")["n"]) == {(~learnt).sum()}


def test_training_patients_alone_get_a_report_only_when_asked_for(cohort, tmp_path, capsys):
    rows, learnt = cohort
    predicted(LATEST, rows[learnt], tmp_path)
    with pytest.raises(InputError, match="learnt from every one"):
        evaluate(str(tmp_path / "scores.csv"), tmp_path / "report", bootstrap=20)
    evaluate(str(tmp_path / "scores.csv"), tmp_path / "report", bootstrap=20, with_training_patients=True)
    assert "these figures are too good" in capsys.readouterr().out


def test_an_earlier_version_goes_by_its_own_ledger(cohort, tmp_path):
    rows, learnt = cohort
    assert learnt[30:].any(), "it was trained on the first 30"
    marks = predicted("ecg-shd/1", rows, tmp_path)["learnt_from"]
    assert marks.tolist() == (learnt & (rows.index < 30)).tolist()


@pytest.mark.parametrize("model", [LATEST, "results/ecg-shd/model"])
def test_a_patient_is_known_by_a_recording_or_at_home_by_name(cohort, tmp_path, model):
    rows, learnt = cohort
    one, other = rows[learnt][:2].itertuples()
    new = [write_wfdb(tmp_path / f"n{at}", microvolts(900 + at)) for at in range(3)]
    names = ["renamed", "renamed", other.patient_id, "unseen"]
    visits = pd.DataFrame({"patient_id": names, "path": [one.path, *new], "age": 50})
    assert predicted(model, visits, tmp_path)["learnt_from"].tolist() == [1, 1, 1, 0]
    assert predicted(model, visits, tmp_path, other_site=True)["learnt_from"].tolist() == [1, 1, 0, 0]


def test_python_takes_other_site_too(cohort, tmp_path):
    rows, learnt = cohort
    tags = {"kind": "test"} | ModelProvenance.of(LATEST).citation
    register_folder(shutil.copytree("results/ecg-shd/model", tmp_path / "model"), "logged-today", tags)
    namesake = rows[learnt][:1].assign(path=str(write_wfdb(tmp_path / "new", microvolts(900))))
    score = pyfunc("logged-today/1")
    assert [score(namesake, other_site=own)["learnt_from"].item() for own in (False, True)] == [1, 0]


def test_those_whom_a_calibrator_was_fitted_on_are_marked(cohort, tmp_path):
    rows, learnt = cohort
    visits = rows[~learnt][:2].assign(patient_id=["SYN-900", "SYN-901"])
    assert predicted("ecg-shd/3", visits, tmp_path)["learnt_from"].tolist() == [1, 0]

    paths = [write_wfdb(tmp_path / f"n{at}", microvolts(500 + at) * (1 + at % 2)) for at in range(25)]
    site = pd.DataFrame({"patient_id": range(25), "path": paths, "age": 50, "tall": np.arange(25) % 2})
    site[:24].to_csv(tmp_path / "site.csv", index=False)
    options = {"register": "platt", "name": "local", "bootstrap": 20}
    transport(LATEST, tmp_path / "site.csv", tmp_path / "out", **options)
    assert predicted("local/1", site[-3:], tmp_path)["learnt_from"].tolist() == [1, 1, 0]


def test_where_it_cannot_be_known_the_report_says_so(cohort, tmp_path, capsys):
    folder = shutil.copytree("results/ecg-shd/model", tmp_path / "elsewhere")
    assert predicted(folder, cohort[0][:12], tmp_path)["learnt_from"].isna().all()
    evaluate(str(tmp_path / "scores.csv"), tmp_path / "report", bootstrap=20)
    assert "it is not known whether the model learnt" in capsys.readouterr().out


def test_a_version_with_the_first_releases_signature_keeps_the_callers_rows(cohort):
    rows, score = cohort[0][:4], pyfunc(LATEST)
    shuffled = rows.iloc[[2, 0, 3, 1]].set_axis(pd.MultiIndex.from_product([["b", "a"], [1, 1]]))
    found = score(shuffled.replace(rows["path"][3], "gone.hea"))
    pd.testing.assert_index_equal(found.index, shuffled.index)
    expected = score(rows)["p_tall"].to_numpy()[[2, 0, 3, 1]] * [1, 1, np.nan, 1]
    np.testing.assert_allclose(found["p_tall"], expected, rtol=1e-5)


def test_scores_from_python_are_marked_too(cohort, tmp_path, capsys):
    rows, learnt = cohort
    scores = pyfunc(LATEST)(rows)
    assert scores["learnt_from"].tolist() == learnt.tolist()
    scores.assign(y_tall=rows["tall"]).to_csv(tmp_path / "scores.csv", index=False)
    evaluate(str(tmp_path / "scores.csv"), tmp_path / "report", bootstrap=20)
    assert f"learnt from them: {learnt.sum()} of" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("renamed", "left_out"), [(False, [True, True, False]), (True, [True, False, False])]
)
def test_transport_goes_by_identifiers_once_a_recording_shows_whose_they_are(
    cohort, tmp_path, renamed, left_out
):
    rows, learnt = cohort
    one, other = rows[learnt][:2].itertuples()
    new = [write_wfdb(tmp_path / f"n{at}", microvolts(900 + at)) for at in range(3)]
    names = ["renamed" if renamed else one.patient_id, other.patient_id, "unseen", "also unseen"]
    site = pd.DataFrame({"patient_id": names, "path": [one.path, *new], "age": 50, "tall": [0, 0, 0, 1]})
    site.to_csv(tmp_path / "site.csv", index=False)
    transport(LATEST, tmp_path / "site.csv", tmp_path / "out", bootstrap=20)
    judged = set(pd.read_csv(tmp_path / "out" / "predictions.csv")["patient_id"])
    assert [name not in judged for name in names[:3]] == left_out
