import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813

from chordae.recordings.files import examine, files_of
from chordae.recordings.pictures.grey_frames import orientation_of
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from chordae.recordings.writing import mask_writer

PIXELS = np.random.default_rng(0).integers(256, size=(4, 300, 200))


def write(path, pixels=PIXELS, dtype=np.uint8, compressed=False):
    image = sitk.GetImageFromArray(pixels.astype(dtype))
    image.SetSpacing((0.308, 0.154, 1.54))
    sitk.WriteImage(image, path, useCompression=compressed)
    return path


@pytest.mark.parametrize("name", ["scan.mhd", "scan.mha"])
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


def test_the_hash_covers_the_pixels(tmp_path):
    before = examine(write(tmp_path / "scan.mhd"))["sha256"]
    assert examine(write(tmp_path / "scan.mhd", PIXELS[::-1]))["sha256"] != before


@pytest.mark.parametrize("name", ["../scan.raw", "notes.txt", "LIST"])
def test_a_header_reaches_only_pixels_beside_it(tmp_path, name):
    header = write(tmp_path / "scan.mhd").read_text().replace("scan.raw", name)
    (tmp_path / "inner").mkdir()
    (path := tmp_path / "inner" / "scan.mhd").write_text(header)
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


@pytest.mark.parametrize("name", ["scan.mha", "scan.nii.gz"])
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
