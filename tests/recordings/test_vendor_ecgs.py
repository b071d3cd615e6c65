"""CardioSoft, HL7 aECG, MUSE's encodings and DICOM's multiplex groups."""

import copy

import numpy as np
import pytest

from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.xml_file import read_xml
from recordings.samples import SAMPLES
from recordings.vendor_ecgs import COUNTS, LEAD_CODES, mdc, sequence_set, series, write_aecg

ECGS, SIGNAL = SAMPLES / "vendors", COUNTS[:, :500]
PATIENT = {"patient_id": "P001", "date": "2024-03-10"}
NUMBERS = {"ventricular_rate": "75", "pr_interval": "160", "qrs_duration": "90", "qt_corrected": "420"}
MUSE = {"patient_id": "P001", "age": "63", "sex": "FEMALE"}


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("cardiosoft.xml", PATIENT | NUMBERS | {"age": "63", "sex": "Female"}),
        ("hl7-aecg.xml", PATIENT | {"age": "63", "sex": "F"}),
        ("hemodynamic.dcm", PATIENT),
        ("muse-utf-16.xml", MUSE | {"statements": "Sinus rhythm"}),
        ("muse-shift-jis.xml", MUSE | {"statements": "洞調律"}),
    ],
)
def test_a_sample_reads_as_its_twin(name, stated):
    ecg = read_ecg(ECGS / name)
    np.testing.assert_allclose(ecg.millivolts, read_ecg(ECGS / "expected.hea").millivolts, atol=1e-6)
    assert (ecg.rate, ecg.stated) == (250, stated)


@pytest.fixture
def cardiosoft(tmp_path):
    def edit(*changes):
        text = (ECGS / "cardiosoft.xml").read_text("latin-1")
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (path := tmp_path / "ecg.xml").write_text(text, "latin-1")
        return read_ecg(path)

    return edit


@pytest.mark.parametrize("code", ["", "---", "-1", "999", "29999", "32767", "-32768", "65535", "NaN"])
def test_a_code_for_a_missing_measurement_is_no_number(cardiosoft, code):
    assert "pr_interval" not in cardiosoft((">160</PQ", f">{code}</PQ")).stated


def test_cardiosoft_as_a_german_cart_writes_it(cardiosoft):
    born = "</Age><BirthDateTime><Day>11</Day><Month>3</Month><Year>1950</Year></BirthDateTime>"
    lines = "".join(
        f"<DiagnosisText>{line}</DiagnosisText>" for line in ("Sinusrhythmus", "---", "auffällig")
    )
    ecg = cardiosoft(
        ('Lsb">5<', 'Lsb">2,5<'),
        ("63</Age>", f"999{born}"),
        ("<StripData>", f"<Interpretation><Diagnosis>{lines}</Diagnosis></Interpretation><StripData>"),
    )
    np.testing.assert_allclose(ecg.millivolts, COUNTS * 0.0025, atol=1e-6)
    assert ecg.stated.items() >= {"age": "73", "statements": "Sinusrhythmus; auffällig"}.items()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("StripData", "FullDisclosure"), "no resting strip"),
        ((">2500<", ">2501<"), "another number of samples"),
        ((' units="uVperLsb"', ""), "no known unit"),
        (('"V6">', '"V6">x'), "malformed CardioSoft"),
    ],
)
def test_cardiosoft_that_cannot_be_read(cardiosoft, change, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        cardiosoft(change)


WHOLE, HALVES = sequence_set(mdc(SIGNAL)), (mdc(SIGNAL[:, :250]), mdc(SIGNAL[:, 250:]))
LAYOUTS = {
    "an origin, in ms": series(sequence_set(mdc(SIGNAL), origin=-300, step='value="4" unit="ms"')),
    "eight leads": series(sequence_set(mdc(SIGNAL, [0, 1, *range(6, 12)]), relative=True)),
    "fifteen leads": series(
        sequence_set(mdc(SIGNAL) | {f"MDC_ECG_LEAD_{x}": SIGNAL[1] for x in ("V4R", "V7", "AVRneg")})
    ),
    "numeric codes": series(
        sequence_set({f"2:{code}": row for code, row in zip(LEAD_CODES, SIGNAL, strict=True)})
    ),
    "sets in a row": series(sequence_set(HALVES[1], 1.5), sequence_set(HALVES[0], 0.5)),
    "times of both kinds": series(sequence_set(HALVES[0]), sequence_set(HALVES[1], 1, relative=True)),
    "a repeated lead": series(WHOLE, sequence_set(mdc(SIGNAL, [1]))),
    "limbs and chest apart": "".join(
        series(sequence_set(mdc(SIGNAL, rows))) for rows in (range(6), range(6, 12))
    ),
    "beside a beat": series(sequence_set(HALVES[0]), code="REPRESENTATIVE_BEAT") + series(WHOLE),
    "beside a strip": series(sequence_set(mdc(COUNTS, [1]), 30)) + series(WHOLE),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_aecg_gives_the_signal(tmp_path, layout):
    ecg = read_ecg(write_aecg(tmp_path / "ecg.xml", LAYOUTS[layout]))
    np.testing.assert_allclose(ecg.millivolts / 0.005, SIGNAL, atol=1e-3)
    assert ecg.rate == 250


def test_aecg_with_a_namespace_prefix(tmp_path):
    text = write_aecg(path := tmp_path / "ecg.xml", series(WHOLE)).read_text()
    path.write_text(text.replace("<", "<v3:").replace("<v3:/", "</v3:").replace("xmlns", "xmlns:v3"))
    np.testing.assert_allclose(read_ecg(path).millivolts / 0.005, SIGNAL, atol=1e-3)


COLUMNS = [sequence_set(mdc(SIGNAL, range(3 * at, 3 * at + 3)), 2 * at) for at in range(4)]
REFUSED = {
    "recorded in turn": series(*COLUMNS, sequence_set(mdc(COUNTS, [1]))),
    "several 12-lead ECGs": series(WHOLE) * 2,
    "no rhythm series": series(WHOLE, code="REPRESENTATIVE_BEAT"),
    "lead II is stored twice": series(WHOLE, sequence_set(mdc(-SIGNAL, [1]))),
    "different sampling rates": series(WHOLE, sequence_set(mdc(SIGNAL, [1]), step='value="2" unit="ms"')),
    "times in no known unit": series(sequence_set(mdc(SIGNAL), step='value="4"')),
    "malformed HL7": series(sequence_set(mdc(SIGNAL), step='value="0" unit="s"')),
    "leads of different lengths": series(sequence_set(mdc(SIGNAL) | mdc(SIGNAL[:, 1:], [7]))),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_aecg_that_cannot_be_read(tmp_path, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        read_ecg(write_aecg(tmp_path / "ecg.xml", REFUSED[cause]))


def test_aecg_states_the_measurements_of_the_whole_ecg(tmp_path):
    def note(code, content):
        return f'<component><annotation><code code="MDC_ECG_{code}"/>{content}</annotation></component>'

    def notes(*parts):
        return f"<subjectOf><annotationSet>{''.join(parts)}</annotationSet></subjectOf>"

    def time(code, value, more=""):
        return note(f"TIME_PD_{code}", f'<value value="{value}" unit="ms"/>{more}')

    bound = '<component><boundary><code code="MDC_ECG_LEAD_V1"/></boundary></component>'
    in_one_lead = f"<support><supportingROI>{bound}</supportingROI></support>"
    rhythm = notes(
        note("BEAT", time("PR", 100)),
        time("QRS", 70, in_one_lead),
        time("RR", 800),
        note("TIME_PD_QTc", '<value value="0.42" unit="s"/>'),
        note("INTERPRETATION", note("INTERPRETATION_STATEMENT", "<value>Sinus rhythm</value>")),
    )
    beat = notes(note("BEAT", time("PR", 160) + time("QRS", 90) + time("PP", 29999)))
    age = '<controlVariable><relatedObservation><code code="21612-7"/><value value="63" unit="a"/>'
    parts = f"{age}</relatedObservation></controlVariable>", WHOLE, rhythm
    path = write_aecg(
        tmp_path / "ecg.xml",
        series(*parts, f"<derivation><derivedSeries>{beat}</derivedSeries></derivation>"),
    )
    assert read_ecg(path).stated == NUMBERS | {
        "date": "2024-03-10",
        "age": "63",
        "statements": "Sinus rhythm",
    }


def part_of(group, rows, **tags):
    part = copy.deepcopy(group)
    part.ChannelDefinitionSequence = [part.ChannelDefinitionSequence[row] for row in rows]
    part.update(
        {"NumberOfWaveformChannels": len(rows), "WaveformData": COUNTS[rows].T.astype("<i2").tobytes()} | tags
    )
    return part


def test_dicom_leads_are_found_beside_larger_groups_and_uncalibrated_channels(edited):
    def change(dataset):
        leads, pressure = dataset.WaveformSequence
        pressure.update({"NumberOfWaveformSamples": 50_000, "WaveformData": bytes(100_000)})
        mixed = part_of(leads, [*range(12), 0])
        mixed.ChannelDefinitionSequence[12] = copy.deepcopy(pressure.ChannelDefinitionSequence[0])
        del mixed.ChannelDefinitionSequence[12].ChannelSensitivity
        dataset.WaveformSequence = [pressure, mixed]

    np.testing.assert_allclose(
        read_ecg(edited("vendors/hemodynamic.dcm", change)).millivolts, COUNTS * 0.005, atol=1e-6
    )


def test_a_dicom_lead_with_no_scale_is_refused(edited):
    def change(dataset):
        del dataset.WaveformSequence[0].ChannelDefinitionSequence[3].ChannelSensitivity

    with pytest.raises(UnreadableRecordingError, match="uncalibrated"):
        read_ecg(edited("vendors/hemodynamic.dcm", change))


def test_a_dicom_page_of_3_by_4_is_refused_and_its_median_beat_is_not_read_instead(edited):
    def change(dataset):
        leads = dataset.WaveformSequence[0]
        columns = [
            part_of(leads, [at, at + 1, at + 2], MultiplexGroupTimeOffset=at * 10_000) for at in (0, 3, 6, 9)
        ]
        dataset.WaveformSequence = [
            part_of(leads, list(range(12)), MultiplexGroupLabel="MEDIAN BEAT"),
            *columns,
        ]

    with pytest.raises(UnreadableRecordingError, match="recorded in turn"):
        read_ecg(edited("vendors/hemodynamic.dcm", change))


LAUGHS = '<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{at + 1} "{f"&a{at};" * 10}">' for at in range(10))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'<!DOCTYPE a [{LAUGHS}]><a b="&a10;">&a10;</a>', "declares entities"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "beside.dtd">]><a>&e;</a>', "declares entities"),
        ('<!DOCTYPE a [<!ENTITY % e SYSTEM "beside.dtd">%e;]><a/>', "declares entities"),
        ('<!DOCTYPE a SYSTEM "beside.dtd"><a>&e;</a>', "entities that it does not declare"),
        ('<?xml version="1.0" encoding="UTF-8"?><a>é</a>', "not in the encoding"),
        ("<a>" * 1000, "malformed"),
        ("<a>" + " " * 2**20, "too large"),
    ],
    ids=range(7),
)
def test_xml_never_expands_an_entity_or_reads_another_file(tmp_path, content, cause):
    (tmp_path / "beside.dtd").write_text('<!ENTITY e "read">')
    (path := tmp_path / "file.xml").write_text(content, "latin-1")
    with pytest.raises(UnreadableRecordingError, match=cause):
        read_xml(path, 2**20)
