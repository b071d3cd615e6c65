import io

import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom.data import get_palette_files
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut

from chordae.cli.commands import inspect
from chordae.recordings.reading import read_frames
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES, write_png

COLOURS = ("Red", "Green", "Blue")
SCAN = np.asarray(Image.open(SAMPLES / "jpeg-tagged-rgb/expected.png").convert("RGB"))
RAMP = np.arange(256, dtype=np.uint16).reshape(16, 16)


@pytest.mark.parametrize(
    ("sample", "levels"),
    [
        ("jpeg-short-adobe/still.dcm", 2),
        ("jpeg-tagged-rgb/still.dcm", 2),
        ("palette/words-declared-8.dcm", 0),
        ("palette/words-declared-16.dcm", 0),
        ("palette/big-endian.dcm", 0),
        ("png-12-bit/still.png", 1),
    ],
)
def test_inspect_gives_the_clean_twin(tmp_path, sample, levels):
    inspect(SAMPLES / sample, npy=tmp_path / "out.npy")
    expected = np.asarray(Image.open((SAMPLES / sample).with_name("expected.png")).convert("RGB"))
    assert np.abs(np.load(tmp_path / "out.npy")[0].astype(int) - expected).max() <= levels


def adobe(transform):
    return b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00" + bytes([transform])


MARKERS = {
    "none": b"",
    "jfif": b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00",
    "short": b"\xff\xee\x00\x0cAdobe\x00\x00\x00\x00\x00",
    "adobe RGB": adobe(0),
    "adobe YCbCr": adobe(1),
}


@pytest.mark.parametrize(
    ("stored", "marker", "tag"),
    [
        *((stored, marker, "RGB") for stored in ("RGB", "YCbCr") for marker in ("none", "short", "jfif")),
        *((stored, marker, "YBR_FULL") for stored in ("RGB", "YCbCr") for marker in ("none", "adobe RGB")),
        *((stored, "adobe YCbCr", "RGB") for stored in ("RGB", "YCbCr")),
    ],
)
def test_a_scan_is_grey_unless_header_and_stream_both_lie(edited, stored, marker, tag):
    samples = Image.frombytes("YCbCr", SCAN.shape[1::-1], Image.fromarray(SCAN).convert(stored).tobytes())
    samples.save(content := io.BytesIO(), "JPEG", quality=100, subsampling=0)
    stream = b"\xff\xd8" + MARKERS[marker] + content.getvalue()[20:]
    path = edited("jpeg-tagged-rgb/still.dcm", PixelData=encapsulate([stream]), PhotometricInterpretation=tag)
    assert np.abs(read_frames(path)[0].astype(int) - SCAN).max() <= 6


def with_palette(edited, values, descriptor, content, kind=""):
    def change(dataset):
        dataset.set_pixel_data(values, "PALETTE COLOR", 8 * values.itemsize)
        for colour, own in zip(COLOURS, content, strict=True):
            del dataset[f"{colour}PaletteColorLookupTableData"]
            dataset.add_new(f"{kind}{colour}PaletteColorLookupTableData", "OW", own)
            dataset[f"{colour}PaletteColorLookupTableDescriptor"].value = descriptor

    return edited("palette/words-declared-8.dcm", change)


@pytest.mark.parametrize(("dtype", "factor"), [("u1", 1), ("<u2", 1), ("<u2", 256), ("<u2", 257)])
@pytest.mark.parametrize("declared", [8, 16])
def test_a_palette_starts_at_its_first_mapped_value(edited, dtype, factor, declared):
    table = np.random.default_rng(0).integers(256, size=(600, 3))
    values = np.array([[0, 99, 100, 101, 400, 699, 700, 60_000]], np.uint16)
    content = [(factor * column).astype(dtype).tobytes() for column in table.T]
    (frame,) = read_frames(with_palette(edited, values, [600, 100, declared], content))
    assert np.array_equal(frame[0], table[[0, 0, 0, 1, 300, 599, 599, 599]])


@pytest.mark.parametrize("name", ["spring", "summer", "fall", "winter"])
def test_the_standards_segmented_palettes_match_pydicom(edited, name):
    known, values = pydicom.dcmread(get_palette_files(f"{name}.dcm")[0]), RAMP.astype(np.uint8)
    content = [known[f"Segmented{colour}PaletteColorLookupTableData"].value for colour in COLOURS]
    (frame,) = read_frames(with_palette(edited, values, [256, 0, 8], content, "Segmented"))
    assert np.abs(frame.astype(int) - apply_color_lut(values, known)).max() <= 1  # halves round either way


def test_an_indirect_segment_repeats_those_at_its_byte_offset(edited):
    segments = [0, 2, 0, 10 * 256, 1, 2, 250 * 256, 0, 1, 50 * 256, 2, 1, 8, 0]
    content = [np.array(segments, "<u2").tobytes()] * 3
    path = with_palette(edited, np.arange(8, dtype=np.uint8)[None], [7, 0, 16], content, "Segmented")
    assert read_frames(path)[0, 0, :, 0].tolist() == [0, 10, 130, 250, 50, 150, 250, 250]


@pytest.mark.parametrize(("kind", "words"), [("", [1, 2]), ("Segmented", [0, 1, 5, 2, 9, 6, 0])])
def test_a_palette_that_is_short_or_repeats_itself_is_damage(edited, kind, words):
    path = with_palette(edited, RAMP, [256, 0, 16], [np.array(words, "<u2").tobytes()] * 3, kind)
    with pytest.raises(UnreadableRecordingError, match="damaged"):
        read_frames(path)


def widened(levels, bits):
    return np.round(levels.astype(float) * (2**bits - 1) / 255).astype(np.uint16)


@given(st.sampled_from([8, 10, 12, 14, 16]), st.integers(1, 4), st.integers(70, 255))
def test_a_deep_png_has_the_brightness_of_its_own_depth(tmp_path_factory, bits, channels, peak):
    levels = RAMP.clip(0, peak)[:, :13]
    planes = [widened(levels, bits)] * (3 if channels > 2 else 1)
    planes += [np.full_like(levels, 65535)] * (channels % 2 == 0)
    path = write_png(tmp_path_factory.getbasetemp() / "deep.png", np.dstack(planes))
    assert np.array_equal(read_frames(path)[0], np.dstack([levels] * 3))


@pytest.mark.parametrize(
    ("values", "significant", "levels"),
    [
        (RAMP % 12 * 257, None, RAMP % 12),
        (RAMP % 12 * 256, None, RAMP % 12),
        (RAMP * 13, 16, RAMP * 13 >> 8),
        (RAMP * 3, 12, RAMP * 3 >> 4),
        (RAMP * 48, 12, RAMP * 48 >> 8),
    ],
)
def test_a_dark_png_stays_dark_where_anything_shows_its_depth(tmp_path, values, significant, levels):
    path = write_png(tmp_path / "dark.png", values[..., None], significant)
    assert np.array_equal(read_frames(path)[0, ..., 0], levels)


def test_a_deep_png_is_turned_as_displayed(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(widened(RAMP[:9], 12)).save(tmp_path / "turned.png", exif=exif)
    assert np.array_equal(read_frames(tmp_path / "turned.png")[0, ..., 0], np.rot90(RAMP[:9], -1))


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_dark_frame_has_the_depth_of_its_whole_recording(tmp_path, edited, bits):
    levels = np.stack([RAMP, RAMP // 20, RAMP])
    nibabel.save(nibabel.Nifti1Image(widened(levels, bits).T, np.eye(4)), tmp_path / "deep.nii")
    dicom = edited(
        "jpeg-tagged-rgb/still.dcm",
        lambda dataset: uncompressed(dataset).set_pixel_data(widened(levels, bits), "MONOCHROME2", 16),
    )
    for path in (tmp_path / "deep.nii", dicom):
        assert np.array_equal(read_frames(path, 1)[0, ..., 0], levels[1])


def uncompressed(dataset):
    del dataset.PixelData
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    return dataset


def test_a_dicom_window_keeps_a_dark_picture_dark(edited):
    path = edited(
        "jpeg-tagged-rgb/still.dcm",
        lambda dataset: uncompressed(dataset).set_pixel_data(RAMP * 13, "MONOCHROME2", 16),
        WindowCenter=32768,
        WindowWidth=65536,
    )
    assert np.array_equal(read_frames(path)[0, ..., 0], RAMP * 13 >> 8)
