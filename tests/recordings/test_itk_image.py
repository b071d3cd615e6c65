import zlib

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

from chordae.recordings.files import examine, files_of
from chordae.recordings.pictures.grey_frames import orientation_of
from chordae.recordings.pictures.itk_image import read_nrrd
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.writing import mask_writer

PIXELS = np.random.default_rng(0).integers(256, size=(4, 300, 200))


def write(path, pixels=PIXELS, dtype=np.uint8, compressed=False):
    image = sitk.GetImageFromArray(pixels.astype(dtype))
    image.SetSpacing((0.308, 0.154, 1.54))
    sitk.WriteImage(image, path, useCompression=compressed)
    return path


@pytest.mark.parametrize("name", ["scan.mhd", "scan.mha", "scan.nhdr", "scan.nrrd"])
@pytest.mark.parametrize(("dtype", "compressed"), [(np.uint8, False), (np.int16, True), (np.float32, False)])
def test_what_itk_writes_is_read_and_its_damage_is_found(tmp_path, name, dtype, compressed):
    path = write(tmp_path / name, dtype=dtype, compressed=compressed)
    assert np.array_equal(read_frames(path)[..., 0], PIXELS)
    assert probe(path).spacing == pytest.approx((0.154, 0.308))
    assert set(files_of(path)) == set(tmp_path.iterdir())
    pixels = files_of(path)[-1]
    pixels.write_bytes(pixels.read_bytes()[:-3])
    with pytest.raises(UnreadableRecordingError, match="damaged"):
        probe(path)


@pytest.mark.parametrize("name", ["scan.mhd", "scan.nhdr"])
def test_the_hash_covers_the_pixels(tmp_path, name):
    before = examine(write(tmp_path / name))["sha256"]
    assert examine(write(tmp_path / name, PIXELS[::-1]))["sha256"] != before


@pytest.mark.parametrize("suffix", [".mhd", ".nhdr"])
@pytest.mark.parametrize("name", ["../scan.raw", "notes.txt", "LIST", "scan%d.raw 0 3 1", "-"])
def test_a_header_reaches_only_pixels_beside_it(tmp_path, suffix, name):
    header = write(tmp_path / f"scan{suffix}").read_text().replace("scan.raw", name)
    (tmp_path / "inner").mkdir()
    (path := tmp_path / "inner" / f"scan{suffix}").write_text(header)
    assert files_of(path) == [path]
    with pytest.raises(UnreadableRecordingError, match="beside it"):
        probe(path)


def test_itk_reads_the_masks_that_are_written(tmp_path):
    with mask_writer(tmp_path / "masks.nii.gz", PIXELS.shape, (0.154, 0.308)) as write_mask:
        for frame in PIXELS:
            write_mask(frame > 99)
    image = sitk.ReadImage(tmp_path / "masks.nii.gz")
    assert np.array_equal(sitk.GetArrayFromImage(image), PIXELS > 99)
    assert image.GetSpacing()[:2] == pytest.approx((0.308, 0.154))
    assert (image.GetOrigin(), image.GetDirection()) == ((0, 0, 0), tuple(np.eye(3).flat))


@pytest.mark.parametrize("name", ["scan.mha", "scan.nrrd", "scan.nii.gz"])
def test_itk_lays_a_mask_on_its_turned_and_shifted_recording(tmp_path, name):
    image = sitk.ReadImage(write(tmp_path / name))
    image.SetDirection((0, -1, 0, 1, 0, 0, 0, 0, 1))
    image.SetOrigin((5, -7, 2))
    sitk.WriteImage(image, tmp_path / name)
    facts = probe(tmp_path / name)
    with mask_writer(tmp_path / "masks.nii.gz", PIXELS.shape, facts.spacing, facts.affine) as write_mask:
        write_mask(PIXELS > 99)
    mask = sitk.ReadImage(tmp_path / "masks.nii.gz")
    assert orientation_of(facts) == "PRS"
    for corner in ((0, 0, 0), (199, 50, 3)):
        place = image.TransformIndexToPhysicalPoint(corner)
        assert mask.TransformIndexToPhysicalPoint(corner) == pytest.approx(place, abs=1e-3)


SMALL = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
METAIMAGE = "NDims = 3\nDimSize = 4 3 2\nElementType = MET_UCHAR\n{}\nElementDataFile = LOCAL\n"
SEQUENCE = """NRRD0005
type: uchar
dimension: 4
space: right-anterior-superior
sizes: 2 4 3 1
space directions: none (0.04,0,0) (0,0.03,0) (0,0,1)
space units: "cm" "cm" "cm"
kinds: list domain domain domain
encoding: raw
{}
"""


@pytest.mark.parametrize("name", ["scan.mha", "scan.nrrd"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_every_type_is_read_whatever_the_name(tmp_path, name, dtype):
    path = write(tmp_path / name, SMALL, dtype, compressed=True).rename(tmp_path / "100% é.png")
    assert np.array_equal(read_frames(path)[..., 0], SMALL)


@pytest.mark.parametrize("name", ["scan.mha", "scan.nrrd", "scan.nii.gz"])
@pytest.mark.parametrize("shape", [(5, 6, 3), (2, 5, 6, 3), (5, 6, 4)])
def test_colour_is_read(tmp_path, name, shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    pixels[..., 3:] = 255
    sitk.WriteImage(sitk.GetImageFromArray(pixels, isVector=True), tmp_path / name)
    assert np.array_equal(read_frames(tmp_path / name).squeeze(), pixels[..., :3])


@pytest.mark.parametrize(
    ("line", "pixels", "spacing"),
    [
        ("CompressedData = True", zlib.compress(SMALL.tobytes()), None),
        ("CompressedData = True\nCompressedDataSize = 9", zlib.compress(SMALL.tobytes()), None),
        ("BinaryData = False", " ".join(map(str, SMALL.flat)).encode() + b"\n", None),
        ("ElementSpacing = 0 0 0\nTransformMatrix = 0 0 0 0 0 0 0 0 0", SMALL.tobytes(), None),
        ("ElementSpacing = 0.2 0.3", SMALL.tobytes(), (0.3, 0.2)),
        ("ElementSpacing = 0.2 0.3 0", SMALL.tobytes(), (0.3, 0.2)),
        ("ElementDataFile: elsewhere.raw", SMALL.tobytes(), None),
    ],
)
def test_headers_that_itk_alone_would_refuse_or_misread(tmp_path, line, pixels, spacing):
    (path := tmp_path / "scan.mha").write_bytes(METAIMAGE.format(line).encode() + pixels)
    assert np.array_equal(read_frames(path)[..., 0], SMALL)
    assert (probe(path).spacing, probe(path).affine) == (spacing, None)


def test_a_list_for_each_pixel_is_a_sequence_or_the_layers_of_segments(tmp_path):
    pixels, path = np.moveaxis(SMALL, 0, -1).tobytes(), tmp_path / "scan.nrrd"
    path.write_bytes(SEQUENCE.format("").encode() + pixels)
    assert np.array_equal(read_frames(path)[..., 0], SMALL)
    assert (probe(path).spacing, orientation_of(probe(path))) == (pytest.approx((0.3, 0.4)), "RAS")
    path.write_bytes(SEQUENCE.format("Segment0_ID:=1\nSegment0_Name:=LV: cavity\n").encode() + pixels)
    with path.open("rb") as file:
        image = read_nrrd(file)
    assert (image.values.shape, image.values.tobytes()) == ((1, 3, 4, 2), pixels)
    assert image.fields["Segment0_Name"] == "LV: cavity"


@pytest.mark.parametrize(
    ("sizes", "kinds", "directions", "expected"),
    [
        ("4 6", "", "(0,0.4,0) (0,0,0.3)", SMALL.reshape(1, 6, 4, 1)),
        ("3 4 2", "RGB-color domain domain", "none (0.4,0,0) (0,0.3,0)", SMALL.reshape(1, 2, 4, 3)),
        ("4 3 2", "domain domain list", "(0.4,0,0) (0,0.3,0) none", SMALL[..., None]),
        ("4 3 1 2", "space space space time", "(0.4,0,0) (0,0.3,0) (0,0,1) none", SMALL[..., None]),
        ("2 4 3 1", "time space space space", "none (0.4,0,0) (0,0.3,0) (0,0,1)", None),
    ],
)
def test_axes_that_do_not_match_their_space_keep_their_spacing(tmp_path, sizes, kinds, directions, expected):
    lines = ["NRRD0004", "type: uint8", "encoding: raw", f"dimension: {len(sizes.split())}", "space: RAS"]
    lines += [f"sizes: {sizes}", f"space directions: {directions}", *[f"kinds: {kinds}"] * bool(kinds)]
    (path := tmp_path / "scan.nrrd").write_bytes("\n".join([*lines, "\n"]).encode() + SMALL.tobytes())
    if expected is None:
        with pytest.raises(UnreadableRecordingError, match="not across and down"):
            probe(path)
    else:
        assert np.array_equal(read_frames(path), np.broadcast_to(expected, (*expected.shape[:3], 3)))
        assert (probe(path).spacing, probe(path).affine) == (pytest.approx((0.3, 0.4)), None)


def test_a_metaimage_may_start_with_a_comment(tmp_path):
    (path := tmp_path / "scan.mha").write_bytes(f"Comment = A4C\n{METAIMAGE.format('')}".encode() + bytes(24))
    assert probe(path).frames == 2


def test_a_metaimage_in_text_that_is_cut_is_refused_in_silence(tmp_path, capfd):
    (path := tmp_path / "scan.mha").write_text(METAIMAGE.format("BinaryData = False") + "100 " * 20)
    with pytest.raises(UnreadableRecordingError, match="truncated"):
        probe(path)
    assert capfd.readouterr().err == ""


def test_floats_that_are_nearly_whole_are_rounded(tmp_path):
    path = write(tmp_path / "scan.nrrd", SMALL * 0.9999 - 1e-6, np.float32)
    assert np.array_equal(read_frames(path)[..., 0], SMALL)
    with pytest.raises(UnreadableRecordingError, match="not grey levels"):
        probe(write(path, SMALL / 10_000, np.float32))
