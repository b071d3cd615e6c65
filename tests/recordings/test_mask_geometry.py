"""A mask that chordae writes lies on its recording, in the eyes of SimpleITK and of nibabel."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
from PIL import Image
from scipy.spatial.transform import Rotation

from chordae.recordings.reading import read_frames
from chordae.recordings.writing import mask_writer_for

TURNED = Rotation.from_euler("xyz", [20, -35, 70], degrees=True).as_matrix()


def thresholded(source, spacing=(9, 9)):
    with mask_writer_for(source, path := source.with_name("masks.nii.gz"), spacing) as write:
        for frame in read_frames(source):
            write(frame[..., 0] > 99)
    return path


def pixels(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def assert_same_geometry(mask, image):
    assert mask.GetSize() == image.GetSize()
    for getter in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(mask, getter)() == pytest.approx(getattr(image, getter)(), abs=1e-5)


@pytest.mark.parametrize("suffix", [".nii.gz", ".mha", ".nrrd"])
@pytest.mark.parametrize("shape", [(5, 7), (1, 5, 7), (3, 5, 7), (3, 1, 5, 7)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_itk_lays_it_on_its_recording(tmp_path, suffix, shape, mirrored):
    image, axes = sitk.GetImageFromArray(pixels(*shape), isVector=False), len(shape)
    direction = np.eye(axes)
    direction[:3, :3] = TURNED if axes > 2 else [[0.6, -0.8], [0.8, 0.6]]
    direction[:, 0] *= -1 if mirrored else 1
    image.SetDirection(direction.ravel())
    image.SetSpacing([0.3, 0.2, 1.5, 0.04][:axes])
    image.SetOrigin([5, -7, 2, 0][:axes])
    sitk.WriteImage(image, source := tmp_path / f"scan{suffix}")
    mask = sitk.ReadImage(thresholded(source))
    assert_same_geometry(mask, sitk.ReadImage(source))
    assert np.array_equal(sitk.GetArrayFromImage(mask), pixels(*shape) > 99)


@pytest.mark.parametrize("suffix", [".nii.gz", ".mha", ".nrrd"])
def test_colours_are_no_axis_of_a_mask(tmp_path, suffix):
    sitk.WriteImage(
        sitk.GetImageFromArray(pixels(5, 7, 3), isVector=True), source := tmp_path / f"scan{suffix}"
    )
    assert_same_geometry(sitk.ReadImage(thresholded(source)), sitk.ReadImage(source))


def test_a_header_with_no_directions_still_has_its_origin(tmp_path):
    header = (
        "NDims = 3\nDimSize = 7 5 3\nOffset = 4 5 6\nElementSpacing = 0.3 0.2 1.54\nElementType = MET_UCHAR\n"
    )
    (source := tmp_path / "scan.mha").write_bytes(f"{header}ElementDataFile = LOCAL\n".encode() + bytes(105))
    assert_same_geometry(sitk.ReadImage(thresholded(source)), sitk.ReadImage(source))


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("codes", [(0, 0), (1, 0), (0, 2), (1, 2)])
def test_nibabel_finds_both_transforms_and_the_units_but_not_the_text(tmp_path, kind, codes):
    image = kind(pixels(7, 5, 1, 3).astype(np.float32), None)
    image.set_qform(nibabel.affines.from_matvec(TURNED * 3e-4, [1, 2, 3]), codes[0])
    image.set_sform(np.triu(np.ones((4, 4))), codes[1])
    image.header.set_xyzt_units("meter", "msec")
    image.header["descrip"] = "Jo Doe"
    nibabel.save(image, source := tmp_path / "scan.nii")
    mask, image = nibabel.load(thresholded(source)), nibabel.load(source)
    assert np.array_equal(mask.get_fdata(), image.get_fdata() > 99)
    for getter in ("get_best_affine", "get_qform", "get_sform", "get_zooms", "get_xyzt_units"):
        assert np.array_equal(getattr(mask.header, getter)(), getattr(image.header, getter)())
    assert mask.header["descrip"] == b""


def test_any_other_recording_gives_the_stated_spacing(tmp_path):
    Image.fromarray(pixels(5, 7)).save(source := tmp_path / "scan.png")
    assert sitk.ReadImage(path := thresholded(source, (0.2, 0.3))).GetSpacing() == pytest.approx((0.3, 0.2))
    assert (nibabel.load(path).shape, nibabel.load(path).header.get_xyzt_units()[0]) == ((7, 5), "mm")
