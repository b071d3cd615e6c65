"""Every examination keeps its row and its place, by every route."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from chordae.cli.commands import evaluate, predict
from chordae.cohort.patient_sets import recording_digest
from chordae.core.errors import InputError
from chordae.core.hashing import file_hash
from chordae.model import chunked_scoring
from chordae.model.file_scoring import score_files
from chordae.operations.drift.scoring import score_and_observe
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.operations.serving.service import Service
from chordae.tables.reading import table_of
from chordae.tracking.loaded_model import LoadedModel, TrainingPatients
from chordae_pipelines.echo_hmil.cine_files import write_dicom
from operations.drift.commands import run_drift
from operations.serving.client import call, running
from operations.serving.cohorts import (
    CAUSE,
    manifest_of,
    predicted,
    pyfunc,
    recordings_of,
    records_of,
    scores_in,
)
from operations.serving.studies import STUDIES
from pipelines.ecg_shd.files import microvolts, write_muse, write_wfdb

DOPPLER = Path(__file__).parents[2] / "recordings" / "samples" / "not-a-cine" / "spectral-doppler.dcm"


@pytest.fixture(scope="module")
def ecgs(registered):
    """Six ECGs, the model, and the score that each gets on its own."""
    rows, score = recordings_of(registered("ecg-shd"), 6), pyfunc("ecg-shd@champion")
    alone = np.array([score(rows[at : at + 1])["p_tall"].item() for at in range(6)])
    assert len(set(alone.round(6))) == 6
    return rows, score, alone


@pytest.fixture(scope="module")
def lungs(registered):
    return recordings_of(registered("lung-mil"), 3).groupby("patient_id").head(2), pyfunc("lung-mil@champion")


def invoked(service, records):
    with running(service) as url:
        answer = call("POST", f"{url}/invocations", json={"dataframe_records": records})
    assert answer.ok, answer.text[:300]
    return pd.DataFrame(answer.json()["predictions"])


@pytest.mark.parametrize("pipeline", STUDIES)
def test_a_damaged_file_keeps_its_row_and_the_others_their_places(pipeline, registered, tmp_path):
    rows = recordings_of(registered(pipeline), 3).drop_duplicates("patient_id").set_axis([7, 3, 5])
    reference, log = f"{pipeline}@champion", ScoringLog(tmp_path / "log.db")
    score, service = pyfunc(reference), Service(reference, log)
    first, last = (scores_in(score(rows.loc[[at]]))[0] for at in (7, 5))
    (damaged := tmp_path / f"damaged{Path(rows['path'][3]).suffix}").write_bytes(b"no recording")
    rows.loc[3, "path"] = str(damaged)
    rows = rows.filter(["path", *service.loaded.fields])

    from_python = score(rows)
    assert from_python.index.tolist() == [7, 3, 5]
    by_json = invoked(service, records_of(rows, service.loaded.fields))
    for found in (from_python, predicted(reference, rows, tmp_path), by_json):
        assert found["patient_id"].tolist() == rows["patient_id"].tolist()
        np.testing.assert_allclose(scores_in(found), [first, first * np.nan, last], rtol=1e-4, atol=1e-6)
        assert found[CAUSE].notna().tolist() == [False, True, False]
        assert found[CAUSE].iloc[1].startswith(f"cannot read {damaged.name} (")
    assert set(log.names()["patient_id"]) == set(rows["patient_id"][[7, 5]])
    alone = score(rows.loc[[3]])
    assert np.isnan(scores_in(alone)).all()
    assert set(alone) == set(from_python)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["f", "e", "d", "c", "b", "a"], name="patient_id"),
        pd.Index([1, 1, 0, 0, 1, np.nan]),
        pd.MultiIndex.from_product([["south", "north"], [2, 1, 1]], names=["site", "visit"]),
        pd.date_range("2026-03-01", periods=6, tz="UTC")[::-1],
    ],
    ids=["text", "duplicated", "two levels", "dates"],
)
def test_the_result_can_be_assigned_to_the_callers_table(ecgs, index):
    rows, score, alone = ecgs
    rows = rows.set_axis(index)
    pd.testing.assert_index_equal((found := score(rows)).index, index)
    np.testing.assert_allclose(rows.assign(p=found["p_tall"])["p"], alone, rtol=1e-4)


FAULTS = {
    "none": ({}, None),
    "missing": ({"path": "gone.hea"}, "cannot read gone.hea (the file does not exist)"),
    "no path": ({"path": None}, "path: must be filled in"),
    "no patient": ({"patient_id": None}, "patient_id: must be filled in"),
    "rounded": ({"patient_id": "1.23457E+11"}, "patient_id: this identifier was rounded"),
    "impossible": ({"age": "610"}, "age: outside 0 to 125"),
    "a word": ({"age": "old"}, "age: not a number"),
}


@settings(max_examples=15)
@given(st.permutations(range(6)), st.lists(st.sampled_from(list(FAULTS)), min_size=6, max_size=6), st.data())
def test_no_row_depends_on_another(ecgs, order, faults, data):
    rows, score, alone = ecgs
    changed = pd.DataFrame(
        [row | FAULTS[own][0] for row, own in zip(rows.to_dict("records"), faults, strict=True)]
    )
    changed["path"] = [f"{at}/{own}" if own == "gone.hea" else own for at, own in changed["path"].items()]
    order = [*order, *data.draw(st.lists(st.sampled_from(order), max_size=2))]  # as a resample repeats rows
    found = score(changed.iloc[order])
    assert found.index.tolist() == order
    for place, risk, cause in zip(order, found["p_tall"], found[CAUSE], strict=True):
        if expected := FAULTS[faults[place]][1]:
            assert (np.isnan(risk), expected in cause) == (True, True)
        else:
            assert (risk, pd.isna(cause)) == (pytest.approx(alone[place], rel=1e-4), True)


def test_only_the_rows_whose_identifier_was_rounded_go_unscored(ecgs, tmp_path):
    rows, score, alone = ecgs
    rows = rows[:4].assign(patient_id=[1.2345678901234568e17, "sound", "1.23457E+11", "1.23457E+11"])
    for found in (score(rows), predicted("ecg-shd@champion", rows, tmp_path)):
        np.testing.assert_allclose(found["p_tall"], [np.nan, alone[1], np.nan, np.nan], rtol=1e-4)
        assert found[CAUSE].str.contains("digits are lost").sum() == 3


def test_an_empty_table_gives_an_empty_one(ecgs):
    rows, score, _ = ecgs
    assert list(found := score(rows[:0])) == list(score(rows[:1]))
    assert found.empty


def test_examinations_of_several_rows_come_as_they_first_appear_and_under_their_names(lungs):
    rows, score = lungs
    mixed = rows.iloc[[4, 0, 5, 2, 1, 3]].reset_index(drop=True)
    found, names = score(mixed), mixed["patient_id"].unique().tolist()
    assert found.index.tolist() == found["exam_id"].tolist() == names
    assert mixed.assign(p=found["p_finding"])["p"].isna().all()
    np.testing.assert_allclose(found["p_finding"], score(rows).loc[names, "p_finding"], rtol=1e-5)
    assert len(found.merge(mixed[["patient_id"]].assign(exam_id=mixed["patient_id"]), on="exam_id")) == 6


def test_an_index_that_only_resembles_the_examinations_pairs_no_rows(lungs):
    rows, score = lungs
    rows = rows.assign(patient_id=list("112233"), exam_id=list("223311"))
    for column, paired in (("patient_id", False), ("exam_id", True)):
        indexed = rows.set_index(column, drop=False)
        assigned = indexed.assign(whose=score(indexed)["patient_id"])
        assert assigned["whose"].fillna("").tolist() == (list("112233") if paired else [""] * 6)


def test_columns_may_be_spelt_as_in_a_file(lungs):
    rows, score = lungs
    rows = rows.assign(exam_id=list("abcdef"))
    spellings = {"sex": "Gender", "age": "Age (years)", "view": "View", "exam_id": "Exam ID"}
    assert set(spellings) <= set(rows)
    found = score(rows.rename(columns=spellings).assign(finding="not read", split="nor this"))
    pd.testing.assert_frame_equal(found, score(rows))
    assert found["p_finding"].count() == 6


def test_a_recording_that_the_encoder_was_pretrained_on_marks_its_patient(lungs, workspace, tmp_path):
    rows, subject = lungs[0], LoadedModel.of(str(workspace / "results" / "lung-mil" / "model"))
    (tmp_path / "encoder").mkdir()
    digests = [recording_digest(file_hash(Path(rows["path"].iloc[2])))]
    (tmp_path / "encoder" / "encoder.json").write_text(json.dumps({"trained_on": digests}))
    learnt = TrainingPatients.of(replace(subject, provenance=replace(subject.provenance, folder=tmp_path)))
    scored = score_files(subject.model, table_of(rows, "rows"), tmp_path)
    marks = learnt.marked(scored, same_identifiers=True).predictions["learnt_from"]
    assert marks.fillna(-1).tolist() == [-1, 1, -1]


@pytest.mark.parametrize("damage", ["absent", "empty", "frames", "no exam_id"])
def test_a_part_of_an_examination_does_not_pass_for_the_whole(lungs, tmp_path, damage):
    rows, score = lungs
    rows, file = rows.reset_index(drop=True).assign(exam_id=lambda own: own["patient_id"]), tmp_path / "a.dcm"
    whole = score(rows)
    if damage == "empty":
        file.touch()
    elif damage == "frames":  # which only decoding finds
        write_dicom(file, np.full((2, 64, 64, 3), 99, np.uint8), uid.JPEGBaseline8Bit)
        file.write_bytes(file.read_bytes().replace(b"\xff\xc0", b"\xff\x00"))
    rows.loc[3, "exam_id" if damage == "no exam_id" else "path"] = (
        None if damage == "no exam_id" else str(file)
    )
    found = score(rows).loc[whole.index]
    np.testing.assert_allclose(found["p_finding"], whole["p_finding"] * [1, np.nan, 1], rtol=1e-5)
    assert found[CAUSE].notna().tolist() == [False, True, False]
    assert found["call_finding"].isna().tolist() == [False, True, False]


def test_a_doppler_trace_is_passed_over_and_alone_keeps_its_row(lungs):
    rows, score = lungs
    traces = pd.DataFrame({"patient_id": [rows["patient_id"].iloc[0], "only"], "path": str(DOPPLER)})
    found = score(pd.concat([rows, traces]))
    np.testing.assert_allclose(found["p_finding"], [*score(rows)["p_finding"], np.nan], rtol=1e-5)
    assert found[CAUSE].iloc[-1].startswith("spectral-doppler.dcm is excluded")


def test_a_dicom_file_that_lost_its_tags_voids_the_examination_beside_it(registered, tmp_path):
    registered("echo-hmil")
    cine = np.random.default_rng(0).integers(256, size=(4, 64, 64, 3), dtype=np.uint8)
    for patient in ("A", "B"):
        (folder := tmp_path / "export" / f"study-{patient}").mkdir(parents=True)
        for name in ("1.dcm", "2.dcm"):
            tags = {"PatientID": patient, "AccessionNumber": f"of {patient}"}
            write_dicom(folder / name, cine, uid.RLELossless, **tags)
    (folder / "2.dcm").write_bytes((folder / "2.dcm").read_bytes()[:150])
    predict("echo-hmil@champion", tmp_path / "export", tmp_path / "scores.csv", log=False)
    rows = pd.DataFrame({"path": sorted(tmp_path.rglob("*.dcm")), "patient_id": list("AABB")})
    records = [own | {"name": f"{at}.dcm"} for at, own in enumerate(records_of(rows, ["patient_id"]))]
    for found in (
        pd.read_csv(tmp_path / "scores.csv"),
        invoked(Service("echo-hmil@champion", None), records),
    ):
        assert found["exam_id"].tolist() == ["of A", "of B"]
        assert found["p_abnormal"].isna().tolist() == [False, True]


def test_invocations_go_by_an_examinations_first_file_and_outlive_bad_base64(ecgs):
    rows, _, alone = ecgs
    a_header, a_signal, b_header, b_signal, c_header, c_signal = records_of(rows[:3], ["patient_id", "age"])
    records = [b_signal, c_header, a_header, a_signal, c_signal | {"content": "?"}, b_header]
    found = invoked(Service("ecg-shd@champion", None), records)
    np.testing.assert_allclose(found["p_tall"].astype(float), [alone[1], np.nan, alone[0]], rtol=1e-4)
    assert "not base64" in found[CAUSE][1]


def test_no_error_of_the_server_quotes_the_request(ecgs):
    secret = {"name": "a.hea", "content": "U0VDUkVU", "patient_id": "Jane Roe", "age": "61"}
    bodies = [
        json.dumps({"dataframe_records": [secret]})[:-1],
        json.dumps({"dataframe_records": [secret, secret]}),
        json.dumps({"dataframe_records": [secret | {"colour": "red"}]}),
        json.dumps({"dataframe_split": {"columns": ["name"], "data": [list(secret.values())]}}),
        json.dumps({"inputs": secret}),
        json.dumps([secret]),
        "[" * 4000,
    ]
    with running(Service("ecg-shd@champion", None)) as url:
        for body in bodies:
            answer = call(
                "POST", f"{url}/invocations", data=body, headers={"Content-Type": "application/json"}
            )
            assert (answer.status_code, "Jane" in answer.text, "U0VD" in answer.text) == (400, False, False)
        split = {"columns": list(secret), "data": [list(secret.values())], "index": [9]}
        (row,) = call("POST", f"{url}/invocations", json={"dataframe_split": split}).json()["predictions"]
    assert (row["p_tall"], row["model"]["version"]) == (None, 1)


def test_no_error_of_pyfunc_quotes_the_table(ecgs):
    rows, score, alone = ecgs
    with pytest.raises(Exception, match="age") as error:
        score(rows.drop(columns="age").assign(patient_id="Jane Roe"))
    assert "Jane" not in str(error.value)
    as_pandas_reads = rows.astype({"patient_id": int, "age": int}).assign(exam_id=np.nan)
    np.testing.assert_allclose(score(as_pandas_reads)["p_tall"], alone, rtol=1e-4)


def test_predict_fails_only_when_nothing_is_scored(registered, tmp_path):
    registered("ecg-shd")
    write_muse(tmp_path / "flat.xml", microvolts() * 0)
    rows = pd.DataFrame({"patient_id": ["A"], "path": "flat.xml", "age": 50})
    with pytest.raises(InputError, match="nothing could be scored"):
        predicted("ecg-shd@champion", rows, tmp_path)
    assert pd.read_csv(tmp_path / "scores.csv")[CAUSE].notna().all()


def test_evaluate_and_drift_count_the_unscored_and_the_log_has_none(registered, tmp_path):
    registered("ecg-shd")
    paths = [write_wfdb(tmp_path / f"n{at}", microvolts(100 + at) * (1 + at % 2)) for at in range(20)]
    rows = pd.DataFrame({"patient_id": [f"new-{at}" for at in range(20)], "path": paths, "age": 50})
    rows = rows.assign(tall=rows.index % 2, sex="F")
    for at in (1, 3, 4):
        paths[at].with_suffix(".dat").write_bytes(b"cut short")
    scores = predicted("ecg-shd@champion", rows, tmp_path, log=True)
    assert scores["y_tall"].tolist() == rows["tall"].tolist()
    assert scores["sex"].notna().all()
    assert ScoringLog.here().names()["patient_id"].str.startswith("new-").sum() == 17

    evaluate(str(tmp_path / "scores.csv"), tmp_path / "report", bootstrap=20)
    assert set(pd.read_csv(tmp_path / "report" / "metrics.csv")["n"]) == {17}
    page = (tmp_path / "report" / "report.html").read_text()
    assert "3 of 20 examinations (2 positive for tall)" in page
    assert "n1.hea" not in page

    options = {"data": tmp_path / "new.csv", "out": tmp_path / "drift"}
    with pytest.raises(InputError, match="3 of 20 recordings"):
        run_drift("ecg-shd@champion", **options)
    found = run_drift("ecg-shd@champion", max_unreadable=0.2, **options)
    assert (found["examinations"], found["labelled_patients"]) == (17, 17)
    assert "Left out, having no score: 3 examinations." in found["warnings"]


def test_a_segmenters_frames_count_the_unscored_too(registered, tmp_path):
    folder = registered("echo-seg")
    rows = manifest_of(folder).assign(mask_path=lambda own: f"{folder}/" + own["mask_path"])
    rows = rows[rows["patient_id"].isin(rows["patient_id"].unique()[:4])].copy()
    rows.loc[rows["path"] == rows["path"].iloc[0], "path"] = "gone.avi"
    assert predicted("echo-seg@champion", rows, tmp_path)[CAUSE].notna().tolist() == [True, *[False] * 3]
    frames = shutil.copy(tmp_path / "scores-segmented" / "frames.csv", tmp_path)
    evaluate(frames, tmp_path / "report", bootstrap=20)
    assert "in no figure: 1 of 4 examinations" in (tmp_path / "report" / "report.html").read_text()


def test_chunks_in_threads_give_what_one_chunk_gives(registered, tmp_path, monkeypatch):
    rows, model = recordings_of(registered("ecg-shd"), 12), LoadedModel.of("ecg-shd@champion").model
    flat = write_wfdb(tmp_path / "flat", 0 * microvolts(0))  # a fault that shows only in preparation
    table = table_of(rows.assign(path=[*rows["path"][:5], flat, *rows["path"][6:]]).astype(str), "manifest")
    whole, observed = score_and_observe(model, table, Path.cwd())
    monkeypatch.setattr(chunked_scoring, "RECORDINGS_A_THREAD", 2)
    chunked, observed_in_chunks = score_and_observe(model, table, Path.cwd())
    assert whole.unscored.sum() == 1
    assert chunked.notes == whole.notes
    pd.testing.assert_frame_equal(chunked.predictions, whole.predictions)
    pd.testing.assert_frame_equal(observed_in_chunks, observed)
