import io
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chordae
from chordae.cohort.folders import scan_folder
from chordae.model.input_manifest import manifest_for
from chordae.operations.serving.uploads import Upload, receive
from chordae.recordings.ecg.leads import LEADS
from chordae.recordings.ecg.reading import is_ecg, read_ecg
from chordae.recordings.files import content_hash
from chordae.recordings.recording import UnreadableRecordingError
from chordae.study.workspace.sources import copy_manifest
from chordae.tables.reading import read_table
from recordings.samples import SAMPLES

ECGS = SAMPLES / "signals"
EXPECTED = read_ecg(ECGS / "expected.hea").millivolts
SAMPLES_WRITTEN = 120
SECONDS = np.arange(SAMPLES_WRITTEN) / 250


def write(path, *, lead="{} (mV)", time="time_s", times=SECONDS, scale=1, above=(), below=(), marks=",."):
    header = [time] * bool(time) + [lead.format(name) for name in LEADS]
    values = EXPECTED[:, :SAMPLES_WRITTEN].T.astype(float) * scale
    rows = [
        [str(at)] * bool(time) + [f"{value:.3f}" for value in row]
        for at, row in zip(times, values, strict=True)
    ]
    body = [marks[0].join(cell.replace(".", marks[1]) for cell in row) for row in rows]
    path.write_text("\n".join([*above, marks[0].join(header), *below, *body]) + "\n")
    return path


@pytest.fixture
def sample(tmp_path):
    (folder := tmp_path / "ecgs").mkdir()
    (folder / "ecg.json").write_text('{"unit": "mV"}')
    return shutil.copy(ECGS / "samples.csv", folder / "P1.csv")


def test_the_sample_is_asked_for_its_unit_and_is_then_its_twin(sample):
    with pytest.raises(
        chordae.InputError, match=r'no unit of voltage.* ecg\.json beside it.*\{"unit": "mV"\}'
    ):
        chordae.read(ECGS / "samples.csv")
    assert content_hash(sample) == content_hash(ECGS / "expected.hea")
    sample.with_name("ecg.json").write_text('{"unit": "uV"}')
    assert content_hash(sample) != content_hash(ECGS / "expected.hea")


def test_what_is_stated_travels_with_the_table(sample, tmp_path):
    listing = scan_folder(sample.parent)
    assert (listing.recordings["path"].tolist(), listing.skipped) == (["P1.csv"], [])
    assert manifest_for(sample)[0].text("path").tolist() == ["P1.csv"]

    (tmp_path / "manifest.csv").write_text("patient_id,path\n1,ecgs/P1.csv\n")
    copy_manifest(read_table(tmp_path / "manifest.csv"), tmp_path / "copy")
    (served := tmp_path / "served").mkdir()
    uploads = [
        Upload(file.name, io.BytesIO(file.read_bytes()), {"patient_id": "1"})
        for file in sample.parent.iterdir()
    ]
    assert receive(uploads, ["patient_id"], served).table.text("path").tolist() == ["P1.csv"]
    assert (
        content_hash(tmp_path / "copy/ecgs/P1.csv") == content_hash(served / "P1.csv") == content_hash(sample)
    )


@pytest.mark.parametrize(
    ("options", "beside"),
    [
        ({"marks": ";,"}, None),
        ({"time": "t", "below": ["s" + ",-" * 12]}, None),
        (
            {
                "marks": "\t.",
                "lead": "lead_{}_uV",
                "scale": 1000,
                "time": "Time [ms]",
                "times": SECONDS * 1000,
            },
            None,
        ),
        ({"lead": "ECG {} [µV]", "scale": 1000, "time": "# t", "above": ["Leads: I, II, V1, V2", ""]}, None),
        ({"lead": "{}", "time": "time", "below": ["ms" + ",mV" * 12], "times": SECONDS * 1000 + 7}, None),
        (
            {
                "lead": "'{}'",
                "time": "'Elapsed time'",
                "below": ["'hh:mm:ss.mmm'" + ",'mV'" * 12],
                "times": [f"'{int(at // 60)}:{at % 60:06.3f}'" for at in SECONDS + 59.8],
            },
            None,
        ),
        ({"lead": "{}", "time": None, "above": ["Gain: 10 mm/mV", "Sample Rate,250 Hz", "Units: mV"]}, None),
        ({"lead": "{}", "time": None, "scale": 200}, '{"rate": 250, "unit": "5 uV"}'),
        ({"lead": "{}", "scale": 200, "above": ["Resolution: 5", "Units: uV"]}, '{"unit": "5 uV"}'),
        ({"time": "time", "times": range(SAMPLES_WRITTEN)}, '{"rate": 250}'),
        ({"times": SECONDS.round(1)}, '{"rate": 250}'),
        ({}, '{"rate": 500, "unit": "uV"}'),  # which are for the other tables of the folder
    ],
)
def test_a_table_as_people_save_it(tmp_path, options, beside):
    if beside:
        (tmp_path / "ecg.json").write_text(beside)
    ecg = read_ecg(write(tmp_path / "r.csv", **options))
    np.testing.assert_allclose(ecg.millivolts, EXPECTED[:, :SAMPLES_WRITTEN], atol=1e-6)
    assert ecg.rate == 250


@settings(max_examples=4)
@given(st.sampled_from([128, 257, 360, 512]), st.integers(3, 6), st.integers(1, SAMPLES_WRITTEN - 1))
def test_rounded_times_give_the_true_rate_and_show_a_lost_row(tmp_path_factory, rate, decimals, lost):
    path, times = tmp_path_factory.mktemp("times") / "r.csv", np.arange(SAMPLES_WRITTEN + 1) / rate
    assert read_ecg(write(path, times=times[:-1].round(decimals))).rate == rate
    with pytest.raises(UnreadableRecordingError, match="even steps"):
        read_ecg(write(path, times=np.delete(times, lost).round(decimals)))


@pytest.mark.parametrize(
    ("options", "beside", "cause"),
    [
        (
            {"lead": "{}", "time": None, "above": ["150 Hz, 10 mm/mV"]},
            None,
            "no sampling rate or unit of voltage",
        ),
        ({"time": "time", "times": SECONDS * 1000}, None, "no sampling rate. "),
        ({"lead": "{} (counts)"}, None, "no unit of voltage"),
        ({"lead": "{}", "above": ["Resolution: 5", "Units: uV"]}, '{"unit": "mV"}', "a value of 1"),
        (
            {"time": None, "below": ["0" + ",0" * 11, "," * 11]},
            '{"rate": 250}',
            "empty rows among the samples",
        ),
        (
            {"below": ["0,Smith" + ",0" * 11]},
            None,
            r"^a table whose column I \(mV\), in row 2, is not a number$",
        ),
        ({"below": ["NA" + ",0" * 12]}, None, "column time_s, in row 2, is empty"),
        ({"below": ["#REF!" + ",0" * 12]}, None, "column time_s, in row 2, is not a number"),
        ({"below": ["Smith,0"]}, None, "^a malformed table, row 2: expected 13 cells.* found 2$"),
        *(({}, beside, "not of the form") for beside in ('{"units": "mV"}', '{"unit": 5}', "rate: 500")),
    ],
)
def test_nothing_is_guessed(tmp_path, options, beside, cause):
    if beside:
        (tmp_path / "ecg.json").write_text(beside)
    with pytest.raises(UnreadableRecordingError, match=cause):
        read_ecg(write(tmp_path / "r.csv", **options))


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (EXPECTED.T[:120], {"delimiter": ","}),
        (EXPECTED.T[:120], {"header": " ".join(LEADS)}),
        (EXPECTED[:2], {}),
    ],
)
def test_samples_with_no_header_to_go_by_are_told_what_they_lack(tmp_path, values, options):
    np.savetxt(tmp_path / "r.txt", values, **options)
    with pytest.raises(chordae.InputError, match="a named column for each lead"):
        chordae.read(tmp_path / "r.txt")


@pytest.mark.parametrize(
    "header",
    [
        "patient_id,path,{}",
        "ecg,{}",
        "{},Patient ID",
        ",V1,V2,V3,V4,V5,V6",
        "n,I,II,III,IV",
        "time,ecg_id,{}",
    ],
)
def test_a_table_of_labels_is_no_ecg(tmp_path, header):
    (path := tmp_path / "labels.csv").write_text(header.format(",".join(LEADS)) + "\n1" + ",0" * 12)
    assert not is_ecg(path)
