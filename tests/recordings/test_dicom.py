import io

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from chordae_pipelines.echo_hmil.cine_files import write_dicom

COLOURS = np.array([[220, 30, 30], [30, 200, 40], [40, 60, 230], [0, 0, 0], [128, 128, 128]], np.uint8)
CINE = np.stack(
    [np.roll(COLOURS, turn, axis=0).repeat(16, axis=0)[None].repeat(32, axis=0) for turn in range(3)]
)
YBR = np.stack([np.asarray(Image.fromarray(frame).convert("YCbCr")) for frame in CINE])


@pytest.fixture
def saved(tmp_path):
    """Writes a file with no suffix, after `change` has had its way with the data set."""

    def save(cine=CINE, syntax=uid.ExplicitVRLittleEndian, change=None, **tags):
        write_dicom(path := tmp_path / "IM0001", cine, syntax, **tags)
        if change:
            change(dataset := pydicom.dcmread(path))
            dataset.save_as(path)
        return path

    return save


def assert_colours(path, tolerance):
    middles = np.s_[:, 16, 8::16]
    assert np.abs(read_frames(path)[middles].astype(int) - CINE[middles]).max() <= tolerance


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless, uid.JPEG2000Lossless])
@pytest.mark.parametrize(("stored", "space", "tolerance"), [(CINE, "RGB", 0), (YBR, "YBR_FULL", 3)])
def test_lossless_cines_read_as_rgb(saved, syntax, stored, space, tolerance):
    assert_colours(saved(stored, syntax, PhotometricInterpretation=space), tolerance)


def test_jpeg_2000_with_its_own_colour_transform(saved):
    assert_colours(saved(CINE, uid.JPEG2000Lossless, PhotometricInterpretation="YBR_RCT"), 0)


def test_colour_planes_stored_apart(saved):
    assert_colours(saved(PlanarConfiguration=1, PixelData=CINE.transpose(0, 3, 1, 2).tobytes()), 0)


def jpeg(frame, mode, marker):
    """The samples as they are, with this segment in place of JFIF's."""
    content = io.BytesIO()
    Image.frombytes(mode, frame.shape[1::-1], frame.tobytes()).save(
        content, "JPEG", quality=95, keep_rgb=mode == "RGB"
    )
    return content.getvalue() if marker is None else b"\xff\xd8" + marker + content.getvalue()[20:]


ADOBE_YCBCR = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"


@pytest.mark.parametrize(
    ("stored", "mode", "marker", "space"),
    [
        (YBR, "YCbCr", None, "YBR_FULL_422"),
        (YBR, "YCbCr", b"", "YBR_FULL_422"),
        (YBR, "YCbCr", ADOBE_YCBCR, "YBR_FULL_422"),
        (YBR, "YCbCr", None, "RGB"),
        (CINE, "YCbCr", b"", "RGB"),
        (CINE, "RGB", None, "RGB"),
    ],
    ids=["jfif", "unmarked", "adobe", "mislabelled", "unmarked rgb", "adobe rgb"],
)
def test_jpeg_colour_is_converted_exactly_once(saved, stored, mode, marker, space):
    def change(dataset):
        dataset.PixelData = encapsulate([jpeg(frame, mode, marker) for frame in stored])
        dataset.PhotometricInterpretation = space

    assert_colours(saved(syntax=uid.JPEGBaseline8Bit, change=change), 5)


@pytest.mark.parametrize(
    ("space", "bits", "stored", "shown"),
    [("MONOCHROME2", 8, 200, 200), ("MONOCHROME1", 8, 200, 55), ("MONOCHROME2", 12, 2048, 128)],
)
def test_grey_levels(saved, space, bits, stored, shown):
    pixels = np.full((2, 4, 3), stored, np.uint8 if bits == 8 else np.uint16)
    frames = read_frames(saved(change=lambda dataset: dataset.set_pixel_data(pixels, space, bits)))
    assert frames.shape == (2, 4, 3, 3)
    assert (frames == shown).all()


def region(**changes):
    item = pydicom.Dataset()
    centimetres = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3, "RegionSpatialFormat": 1}
    corners = {
        f"RegionLocation{name}": at for name, at in (("MinX0", 0), ("MinY0", 0), ("MaxX1", 79), ("MaxY1", 31))
    }
    item.update(centimetres | corners | {"PhysicalDeltaX": 0.02, "PhysicalDeltaY": 0.03} | changes)
    return item


@pytest.mark.parametrize(
    ("regions", "spacing"),
    [
        ([region(), region(RegionSpatialFormat=3, PhysicalUnitsXDirection=4)], (0.3, 0.2)),
        ([region(RegionLocationMaxX1=160)], None),
        ([region(PhysicalUnitsXDirection=0)], None),
        ([region(PhysicalDeltaX=0.0)], None),
        ([region(), region(PhysicalDeltaX=0.04)], None),
        ([], (0.5, 0.6)),
    ],
)
def test_spacing_is_given_only_where_it_is_valid(saved, regions, spacing):
    facts = probe(saved(SequenceOfUltrasoundRegions=regions, PixelSpacing=[0.5, 0.6]))
    assert facts.spacing == pytest.approx(spacing)


@pytest.mark.parametrize(
    ("tags", "rate"),
    [
        ({"FrameTime": 20}, 50),
        ({"FrameTime": 0}, None),
        ({"FrameTime": None, "FrameTimeVector": [0, 30, 50]}, 25),
    ],
)
def test_frame_rate(saved, tags, rate):
    assert probe(saved(**tags)).frame_rate == rate


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGBaseline8Bit, uid.RLELossless])
def test_a_file_cut_anywhere_is_refused(saved, syntax):
    content = (path := saved(syntax=syntax)).read_bytes()
    for length in range(140, len(content) - 16, len(content) // 25):
        path.write_bytes(content[:length])
        with pytest.raises(UnreadableRecordingError, match="DICOM"):
            probe(path)


def test_an_unsupported_compression_is_named(saved):
    def change(dataset):
        dataset.file_meta.TransferSyntaxUID = uid.MPEG4HP42STEREO

    with pytest.raises(UnreadableRecordingError, match=r"not supported \(MPEG-4"):
        probe(saved(syntax=uid.JPEGBaseline8Bit, change=change))


def test_the_real_echo_cine_whose_region_exceeds_its_image(real_data):
    path = real_data / "dicom" / "examples_ybr_color.dcm"
    facts, frames = probe(path), read_frames(path)
    assert (facts.frames, round(facts.frame_rate), facts.spacing) == (30, 30, None)
    assert facts.device == "SonoSite, Inc. Turbo"
    assert np.abs(frames.astype(int) - pydicom.dcmread(path).pixel_array).max() <= 1
    assert np.median(np.ptp(frames, axis=-1)) <= 2  # grey; converted twice or never, it is green


@pytest.mark.parametrize(
    ("name", "spacing"), [("OBXXXX1A_rle_2frame", (0.2623, 0.2623)), ("examples_palette", None)]
)
def test_the_real_palette_images(real_data, name, spacing):
    dataset = pydicom.dcmread(path := real_data / "dicom" / f"{name}.dcm")
    tables = [
        np.frombuffer(dataset[f"{c}PaletteColorLookupTableData"].value, "<u2")
        for c in ("Red", "Green", "Blue")
    ]
    expected = (np.stack(tables, axis=1) // 256)[dataset.pixel_array]
    assert np.array_equal(read_frames(path).squeeze(), expected)
    assert probe(path).spacing == pytest.approx(spacing, abs=1e-4)


def test_the_real_power_doppler_image_is_orange(real_data):
    (frame,) = read_frames(real_data / "dicom" / "examples_rgb_color.dcm")
    red, green, blue = frame[np.ptp(frame, axis=-1) > 100].mean(axis=0)
    assert red > green > blue
