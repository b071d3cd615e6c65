import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.ecg.scp_huffman import decode, tables_in
from chordae.recordings.recording import UnreadableRecordingError
from recordings.vendor_ecgs import (
    COUNTS,
    HUFFMAN,
    LEAD_CODES,
    scp_header,
    scp_measures,
    scp_report,
    with_checksum,
    write_scp,
)

SIGNAL = COUNTS[:, :500]
BEATS = ((0, 1, 5, 30), (0, 181, 200, 230), (1, 0, 300, 0), (0, 390, 402, 420))


@pytest.fixture
def written(tmp_path):
    return lambda signal=SIGNAL, **options: write_scp(tmp_path / "ecg.scp", signal, **options)


def counts_of(path):
    return read_ecg(path).millivolts / 0.005


def test_a_real_record_equals_its_dicom_twin(real_data):
    scp, dicom = (real_data / "ecg-vendors" / f"toolkit.{suffix}" for suffix in ("scp", "dcm"))
    assert np.array_equal(read_ecg(scp).millivolts, read_ecg(dicom).millivolts)
    assert read_ecg(scp).stated == read_ecg(dicom).stated | {"sex": "male"}


@pytest.mark.parametrize("beats", [(), BEATS], ids=["whole", "subtracted"])
@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("huffman", HUFFMAN)
def test_every_coding_gives_the_signal_here_and_in_an_independent_reader(written, huffman, order, beats):
    from ecgdatakit import FileParser

    path = written(huffman=huffman, order=order, beats=beats)
    np.testing.assert_allclose(counts_of(path), SIGNAL, atol=1e-3)
    theirs = FileParser().parse(path, units="uV").leads
    np.testing.assert_allclose([lead.samples for lead in theirs], 5 * SIGNAL)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(-9, 9) | st.integers(-(2**15), 2**15 - 1)), st.sampled_from(list(HUFFMAN)))
def test_huffman_gives_back_any_numbers(numbers, huffman):
    section, encode = HUFFMAN[huffman]
    assert decode(encode(numbers), tables_in(section))[: len(numbers)].tolist() == numbers


def test_leads_are_found_by_code_among_others(written):
    rows, codes = [*range(11, 5, -1), 0, 0, 1], (8, 7, 6, 5, 4, 3, 12, 1, 2)
    ecg = read_ecg(written(SIGNAL[rows], codes=codes))
    np.testing.assert_allclose(ecg.millivolts / 0.005, SIGNAL, atol=1e-3)
    assert ecg.derived == ("III", "aVR", "aVL", "aVF")


def test_a_lead_that_starts_late_is_missing_until_then(written):
    expected = SIGNAL.astype(float)
    expected[11, :10] = np.nan
    path = written([*SIGNAL[:11], SIGNAL[11, 10:]], starts=[1] * 11 + [11], beats=BEATS)
    np.testing.assert_allclose(counts_of(path), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"starts": [1 + 500 * (lead // 3) for lead in range(12)]}, "recorded in turn"),
        ({"starts": [1] * 11 + [2**31]}, "too long"),
        ({"bimodal": 1, "beats": BEATS}, "bimodal"),
        ({"codes": (1, *LEAD_CODES[:11])}, "lead I is stored twice"),
        ({"others": {6: b""}}, "no rhythm"),
        ({"others": {5: b""}, "beats": BEATS}, "malformed"),
        ({"others": {2: b""}}, "fewer samples"),
        ({"others": {2: struct.pack("<HHBBBhI", 1, 1, 1, 1, 0, 7, 0)}}, "malformed Huffman table"),
    ],
)
def test_what_cannot_be_read_is_named(written, options, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        read_ecg(written(**options))


@pytest.mark.parametrize("has_new_checksum", [False, True])
def test_one_wrong_bit_fails_the_checksum_of_the_record_or_of_its_section(written, has_new_checksum):
    content = bytearray((path := written()).read_bytes())
    content[1000] ^= 1
    path.write_bytes(with_checksum(content[2:]) if has_new_checksum else content)
    with pytest.raises(UnreadableRecordingError, match="checksum"):
        read_ecg(path)


def without_checksums(content):
    """As some writers leave it. Damage then reaches the parser."""
    content = bytearray(content)
    for first in (1, *(first for _, _, first in struct.iter_unpack("<HII", content[22:142]) if first)):
        content[first - 1 : first + 1] = b"\0\0"
    return content


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_damage_behind_the_checksums_gives_a_signal_or_a_cause(written):
    path = written(SIGNAL[:, :40], huffman="custom", beats=BEATS[:1], others={8: scp_report(b"Sinus\0")})
    sound, rng, read = without_checksums(path.read_bytes()), np.random.default_rng(0), 0
    for place, value in rng.integers(0, (len(sound), 256), (100, 2)):
        path.write_bytes(sound[:place] + bytes([value]) + sound[place + 1 :])
        with contextlib.suppress(UnreadableRecordingError):
            read += read_ecg(path).millivolts.shape[0] == 12
    assert 0 < read < 100


NOTHING = dict.fromkeys(("ventricular_rate", "atrial_rate", "pr_interval", "qrs_duration", "qt_corrected"))


@pytest.mark.parametrize(
    ("sections", "stated"),
    [
        ({}, {"patient_id": "P001", "date": "2024-03-10", "age": "63", "sex": "female"}),
        ({}, dict(zip(NOTHING, ("75", "75", "160", "90", "420"), strict=True))),
        ({1: scp_header(age=struct.pack("<HB", 18, 2))}, {"age": "1.5"}),
        ({1: b"", 7: b""}, NOTHING | {"age": None}),
        ({7: scp_measures(rr=640, rates=())}, {"ventricular_rate": "94", "qt_corrected": "500"}),
        ({7: scp_measures(29999, (29999, 29998, 19999, 65535, 29999), (29999, 0, 29999))}, NOTHING),
        ({7: scp_measures(times=(0, 0, 260, 350, 660))}, {"pr_interval": None, "qrs_duration": "90"}),
        ({7: scp_measures(spikes=2)}, {"statements": "Pacemaker spikes", "qt_corrected": "420"}),
        (
            {8: scp_report(b"Sinus\0", "Ritmo ectópico\0".encode("latin-1"))},
            {"statements": "Sinus; Ritmo ectópico"},
        ),
        ({1: scp_header(language=0x13), 8: scp_report("Ритм".encode("iso8859_5"))}, {"statements": "Ритм"}),
    ],
)
def test_what_a_record_states(written, sections, stated):
    found = read_ecg(written(SIGNAL[:, :20], others=sections)).stated
    assert {name: found.get(name) for name in stated} == stated
