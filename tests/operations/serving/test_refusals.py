import base64
import gzip
import io
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import nibabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chordae.operations.drift.scoring_log import ScoringLog
from chordae.operations.serving.service import Service
from operations.serving.client import call, parts_of, running, upload

LIMIT = 2**20
PERSON = {"patient_id": "007", "age": "61"}
METAIMAGE = "NDims = 2\nDimSize = 8 8\nElementType = MET_UCHAR\nElementDataFile = {}\n"


@pytest.fixture(scope="module")
def service(registered, tmp_path_factory):
    registered("ecg-shd")
    return Service("ecg-shd@champion", ScoringLog(tmp_path_factory.mktemp("log") / "log.db"))


@pytest.fixture(scope="module")
def url(service):
    with running(service, LIMIT) as address:
        yield address


@pytest.fixture(scope="module")
def record(registered):
    return parts_of(registered("ecg-shd") / "e01.hea")


@pytest.fixture(scope="module")
def opened():
    """The names of the files that Python opens. A hook cannot be removed, so it is stilled afterwards."""
    names, listening = [], [True]
    sys.addaudithook(
        lambda event, arguments: listening and event == "open" and names.append(str(arguments[0]))
    )
    yield names
    listening.clear()


def refused(response, status, cause):
    assert (response.status_code, cause in response.json()["message"]) == (status, True), response.text


def test_a_good_upload_keeps_its_identifier_and_leaves_no_file(url, record, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (row,) = upload(url, record[::-1], **PERSON).json()["predictions"]
    assert row["patient_id"] == "007"
    assert not list(tmp_path.iterdir())


def test_damaged_uploads_are_refused_by_name_and_cause_and_are_not_logged(url, record, service, registered):
    (_, header), (_, signal), logged = *record, len(service.log.names())
    muse = parts_of(registered("ecg-shd") / "e00.xml")
    for files, cause in [
        (record[:1], "e01.hea (the header's signal file is missing)"),
        ([record[0], ("e01.dat", signal[:999])], "e01.hea (fewer samples than the header states)"),
        ([("e01.hea", header[:40]), record[1]], "e01.hea (malformed WFDB header)"),
        ([record[0], ("e01.dat", bytes(len(signal)))], "an implausible amplitude"),
        ([("a.xml", muse[0][1][:5000])], "a.xml ("),
        ([("a.mp4", b"")], "a.mp4 (empty file)"),
        ([*record, ("notes.txt", b"hello")], "notes.txt (unknown format)"),
    ]:
        refused(upload(url, files, **PERSON), 422, cause)
    assert len(service.log.names()) == logged


def test_bad_fields(url, record):
    refused(upload(url, record, age="61"), 422, "give the field patient_id")
    refused(upload(url, record, patient_id="1"), 422, "age")
    refused(upload(url, record, patient_id="1", age="610"), 422, "outside 0 to 125")
    refused(upload(url, record, **PERSON, view=["a", "b", "c"]), 400, "once for each of the 2 files")
    refused(upload(url, record, **PERSON, exam_id="x" * 201), 400, "at most 200 characters")
    refused(upload(url, record * 2, **PERSON), 400, "two files are called")


def test_a_bad_covariate_that_the_model_does_not_read_is_only_noted(url, record):
    assert "sex is not watched for drift" in upload(url, record, **PERSON, sex="blue").json()["notes"][0]


def test_too_much_is_refused(url, record):
    refused(upload(url, [("big.mp4", bytes(3 * LIMIT))], **PERSON), 413, "the limit is 1 MiB")
    refused(upload(url, [(f"{each}.png", b"x") for each in range(257)], **PERSON), 400, "256")
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    for route, kind in (("score", "multipart/form-data; boundary=b"), ("invocations", "application/json")):
        chunks = iter([start, *[bytes(LIMIT // 4)] * 12])  # with no stated length
        refused(call("POST", f"{url}/{route}", data=chunks, headers={"Content-Type": kind}), 413, "too large")
    ragged = {"dataframe_records": [{str(each): 0} for each in range(2500)]}
    refused(call("POST", f"{url}/invocations", json=ragged), 413, "4,096 values")
    refused(upload(url, record, **PERSON, view="x" * 2000), 400, "maximum size of 1KB")
    assert upload(url, record, **PERSON).ok


def test_names_of_two_patients_are_noted(url, registered):
    content = (registered("ecg-shd") / "e00.xml").read_bytes()
    answer = upload(url, [("A1_L1.xml", content), ("B2_R1.xml", content)], **PERSON).json()
    assert "the names suggest A1, B2" in answer["notes"][0]


def test_a_stuck_scorer_is_not_healthy(url, service, monkeypatch):
    monkeypatch.setattr(service, "_started", {"scoring": time.monotonic() - 10_000})
    refused(call("GET", f"{url}/health"), 503, "stuck")


def test_a_stalled_upload_gives_up_its_turn(url, monkeypatch):
    monkeypatch.setattr("chordae.operations.serving.middleware.SILENCE", 0.05)
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": "1000"}
        connection.request("POST", "/score", b"--b", headers)
        assert connection.getresponse().status == 408


def test_a_small_file_that_claims_to_be_huge(url):
    header = nibabel.Nifti1Image(np.zeros((1, 1, 1), np.uint8), None).header
    header.set_data_shape((8192, 8192, 30000))
    header.write_to(content := io.BytesIO())
    refused(upload(url, [("a.nii.gz", gzip.compress(content.getvalue()))], **PERSON), 422, "a.nii.gz")


def test_other_kinds_of_request(url, record):
    refused(call("POST", f"{url}/score", json={}), 415, "multipart/form-data")
    refused(
        call("POST", f"{url}/score", data=b"x", headers={"Content-Type": "multipart/form-data"}),
        400,
        "boundary",
    )
    refused(
        call("POST", f"{url}/score", files={"file": record[0]}, headers={"Origin": "null"}), 403, "web pages"
    )
    assert call("GET", f"{url}/docs").status_code == 404
    assert call("GET", f"{url}/health").ok
    assert call("GET", f"{url}/model").json()["limits"]["bytes"]["/score"] == LIMIT


def test_no_route_opens_a_path_that_a_request_names(url, record, opened, tmp_path, monkeypatch):
    """The named files are sound, and lie just above the upload's own folder."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    header, signal = record[0][1].decode(), record[1][1]
    (tmp_path / "private.hea").write_text(header.replace("e01", "private"))
    for name in ("private.dat", "private.raw"):
        (tmp_path / name).write_bytes(signal)
    opened.clear()
    for stem in (f"{tmp_path}/private", "../private"):
        entity = f'<?xml version="1.0"?><!DOCTYPE RestingECG [<!ENTITY e SYSTEM "{stem}.hea">]>'
        for name, content in [
            ("a.hea", header.replace("e01.dat", f"{stem}.dat")),
            ("a.hea", header.replace("e01.dat 16", f"{stem}.dat 212")),
            ("a.hea", f"a/1 12 500 5000\n{stem} 5000\n"),
            ("a.mhd", METAIMAGE.format(f"{stem}.raw")),
            ("a.mhd", METAIMAGE.format(f"LIST\n{stem}.raw")),
            ("a.mp4", f"#EXTM3U\n#EXTINF:1,\n{stem}.raw\n#EXT-X-ENDLIST\n"),
            ("a.avi", f"ffconcat version 1.0\nfile {stem}.raw\n"),
            ("a.xml", f"{entity}<RestingECG>&e;</RestingECG>"),
        ]:
            refused(upload(url, [(name, content.encode())], **PERSON), 422, f"cannot read {name}")
        refused(upload(url, [(f"{stem}.hea", b"x")], **PERSON), 400, "is a path")
        for field in ("path", "Path", "mask_path", "mask"):
            refused(upload(url, record, **PERSON, **{field: f"{stem}.hea"}), 400, "never named by a path")
        row = PERSON | {"path": f"{stem}.hea"}
        for rows in ([row], [row | {"name": "a.hea", "content": base64.b64encode(b"x").decode()}]):
            refused(call("POST", f"{url}/invocations", json={"dataframe_records": rows}), 400, "path")
    assert any(Path(name).name == "a.mhd" for name in opened)
    assert not [name for name in opened if Path(name).stem == "private"]


@settings(max_examples=15)
@given(
    name=st.text(max_size=12),
    suffix=st.sampled_from(["", ".hea", ".dat", ".npy#0"]),
    content=st.binary(max_size=40),
)
def test_any_name_and_content_get_a_refusal_and_no_fault(url, name, suffix, content):
    assert upload(url, [(name + suffix, content)], **PERSON).status_code in (400, 422)


def test_no_result_goes_out_unlogged(url, record, service, monkeypatch, tmp_path):
    monkeypatch.setattr(service, "log", ScoringLog(tmp_path))
    refused(upload(url, record, **PERSON), 503, "the scoring log")
