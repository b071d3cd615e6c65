import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
import wfdb

from chordae.cohort.dicom_tags import read_tags
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.files import content_hash
from chordae.recordings.recording import UnreadableRecordingError
from pipelines.ecg_shd.files import LEADS, microvolts, write_muse
from recordings.samples import SAMPLES, item

ECGS = SAMPLES / "ecg"
MEASURED, PADDED, GERMAN = (
    f"ecg/{name}.dcm" for name in ("measurements-and-birth-date", "padding-zero", "lead-codes-german")
)
EXPECTED = read_ecg(ECGS / "expected.hea").millivolts


@pytest.mark.parametrize("sample", [PADDED, GERMAN])
def test_a_dicom_ecg_reads_as_its_twin(sample):
    np.testing.assert_allclose(read_ecg(SAMPLES / sample).millivolts, EXPECTED, atol=1e-6)


def test_a_padded_ecg_keeps_the_hash_that_the_ledgers_of_0_1_0_hold():
    assert (
        content_hash(SAMPLES / PADDED) == "3f7c40d50c92d4f86e39baa21e5433eedccbe217f02b825748d5b3623758c4b0"
    )


def test_an_invalid_value_is_neither_printed_nor_logged(tmp_path, caplog, recwarn):
    uid = pydicom.dcmread(SAMPLES / GERMAN).StudyInstanceUID.encode()
    (path := tmp_path / "ecg.dcm").write_bytes((SAMPLES / GERMAN).read_bytes().replace(uid, uid[:-1] + b"."))
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as threads:
        assert all(
            tags.keys["StudyInstanceUID"].endswith(".") for tags in threads.map(read_tags, [path] * 20)
        )
    assert (caplog.records, recwarn.list, warnings.filters) == ([], [], filters)


def test_a_real_converters_ecg_has_no_gap_and_an_age(real_data):
    ecg = read_ecg(path := real_data / "ecg-vendors" / "toolkit.dcm")
    np.testing.assert_allclose(ecg.millivolts, pydicom.dcmread(path).waveform_array(0).T / 1000, atol=1e-6)
    assert ecg.stated.items() >= {"age": "49", "qrs_duration": "120", "qt_corrected": "443"}.items()


@pytest.mark.parametrize(
    ("padding", "place", "is_gap"),
    [
        (0, np.s_[625:, 6], True),
        (0, np.s_[-100:], True),
        (0, np.s_[50:150, 6], False),
        (-32768, (7, 3), True),
    ],
)
def test_padding_is_a_gap_where_no_signal_could_be_mistaken_for_it(edited, padding, place, is_gap):
    def change(dataset):
        group = dataset.WaveformSequence[0]
        counts = np.frombuffer(group.WaveformData, "<i2").reshape(-1, 12) | 1
        counts[place] = padding
        group.WaveformData, group.WaveformPaddingValue = counts.tobytes(), np.int16(padding).tobytes()

    expected = np.zeros((2500, 12), bool)
    expected[place] = is_gap
    assert np.array_equal(np.isnan(read_ecg(edited(PADDED, change)).millivolts.T), expected)


def with_sources(edited, codes, words):
    def change(dataset):
        definitions = dataset.WaveformSequence[0].ChannelDefinitionSequence
        for definition, code, meaning in zip(definitions, codes, words, strict=True):
            definition.ChannelSourceSequence[0].update({"CodeValue": code, "CodeMeaning": meaning})

    return edited(GERMAN, change)


def test_leads_are_found_by_code_or_word_unless_the_two_disagree(edited):
    mdc = [f"2:{number}" for number in (1, 2, 61, 62, 63, 64, *range(3, 9))]
    counted = [f"5.6.3-9-{number}" for number in range(1, 13)]
    for codes, words in ((mdc, ["Kanal"] * 12), (counted, LEADS), (["private"] * 12, LEADS)):
        np.testing.assert_allclose(
            read_ecg(with_sources(edited, codes, words)).millivolts, EXPECTED, atol=1e-6
        )
    with pytest.raises(UnreadableRecordingError, match="codes and names disagree"):
        read_ecg(with_sources(edited, mdc, LEADS[::-1]))


def test_measurements_are_found_by_code_and_age_by_birth_date():
    numbers = {"ventricular_rate": "75", "pr_interval": "160", "qrs_duration": "90", "qt_corrected": "420"}
    patient = {"patient_id": "P001", "date": "2024-03-10", "age": "63", "sex": "F"}
    assert read_ecg(SAMPLES / MEASURED).stated == numbers | patient


def note(code, value, unit, channel=0):
    return item(
        ConceptNameCodeSequence=[item(CodeValue=code, CodeMeaning="Messwert")],
        MeasurementUnitsCodeSequence=[item(CodeValue=unit)],
        NumericValue=value,
        ReferencedWaveformChannels=[1, channel],
    )


@pytest.mark.parametrize(
    ("notes", "name", "value"),
    [
        ([("5.13.5-7", 0.16, "s")], "pr_interval", "160"),
        ([("8633-0", 90_000, "us")], "qrs_duration", "90"),
        ([("2:16168", 800, "ms"), ("2:16016", 72, "{H.B.}/min")], "ventricular_rate", "72"),
        ([("8867-4", 1.2, "Hz")], "ventricular_rate", "72"),
        ([("2:16140", 200, "ms")], "atrial_rate", "300"),
        ([("2:16140", 0, "ms")], "atrial_rate", None),
        ([("2:15876", 400, "ms"), ("2:15880", 420, "ms"), ("2:15892", 410, "ms")], "qt_corrected", "420"),
        (
            [("5.13.5-9", 70, "ms", 3), ("5.13.5-9", 90, "ms"), ("5.13.5-9", 80, "ms", 4)],
            "qrs_duration",
            "90",
        ),
        ([("2:15872", 160, "deg")], "pr_interval", None),
    ],
)
def test_each_coding_scheme_and_unit(edited, notes, name, value):
    path = edited(MEASURED, WaveformAnnotationSequence=[note(*each) for each in notes])
    assert read_ecg(path).stated.get(name) == value


@pytest.mark.parametrize(
    ("born", "stated", "age"),
    [
        ("19600310", "", "64"),
        ("19600311", "000Y", "63"),
        ("19600311", "070Y", "70"),
        ("19000101", "", None),
        ("20250101", "", None),
    ],
)
def test_age_is_as_stated_or_in_completed_years(tmp_path, edited, born, stated, age):
    assert read_ecg(edited(MEASURED, PatientBirthDate=born, PatientAge=stated)).stated.get("age") == age
    muse = write_muse(tmp_path / "muse.xml", microvolts())
    birth = f"{stated[:3]}</PatientAge><DateofBirth>{born[4:6]}-{born[6:]}-{born[:4]}</DateofBirth>"
    content = muse.read_bytes().replace(b"70</PatientAge>", birth.encode()).replace(b">XX<", b">03-10-2024<")
    muse.write_bytes(content)
    assert read_ecg(muse).stated.get("age") == age


def test_a_damaged_record_is_refused_for_its_checksum():
    with pytest.raises(UnreadableRecordingError, match="checksum"):
        read_ecg(ECGS / "bad-checksum.hea")


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("storage", ["16", "212", "24", "32"])
@pytest.mark.parametrize("written", ["unsigned", "signed", "zero", "absent"])
def test_checksums_are_compared_wherever_there_are_any(tmp_path, storage, written):
    signal = EXPECTED.T.astype(float)
    signal[5, 7] = np.nan
    calibration = {"fmt": [storage] * 12, "adc_gain": [200] * 12, "baseline": [0] * 12}
    wfdb.wrsamp("r", 250, ["mV"] * 12, LEADS, signal, write_dir=str(tmp_path), **calibration)
    header, samples = tmp_path / "r.hea", tmp_path / "r.dat"
    first, *lines = map(str.split, header.read_text().splitlines())
    for line in lines:
        signed = [str((int(line[6]) + 2**15) % 2**16 - 2**15), "0"]
        line[6:8] = {"unsigned": line[6:8], "signed": signed, "zero": ["0", "0"], "absent": []}[written]
    header.write_text("\n".join(map(" ".join, [first, *lines])))
    np.testing.assert_allclose(read_ecg(header).millivolts, signal.T, atol=1e-6)
    samples.write_bytes(bytes(1440) + samples.read_bytes()[1440:])
    if written in ("zero", "absent"):
        assert not read_ecg(header).millivolts[:, :20].any()
    else:
        with pytest.raises(UnreadableRecordingError, match="checksum"):
            read_ecg(header)
