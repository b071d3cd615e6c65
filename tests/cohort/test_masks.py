from contextlib import nullcontext

import nibabel
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path as Polygon
from nibabel.orientations import axcodes2ornt, inv_ornt_aff
from PIL import Image

from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.recordings.masks.shapes import filled
from chordae.recordings.writing import mask_writer
from chordae.study.manifest_check import check_manifest
from chordae.study.workspace.sources import copy_manifest
from chordae.tasks.masks.annotations import Annotation, run_length_boundaries
from support.phantoms import cohort_in

SQUARE = np.pad(np.ones((4, 4), np.uint8), 3)
SPACING = (0.3, 0.5)


def nifti(path, frames, spacing=SPACING):
    with mask_writer(path, np.shape(frames), spacing) as write:
        for frame in frames:
            write(frame)
    return path.name


def manifest(folder, *rows):
    nifti(folder / "video.nii.gz", np.arange(300).reshape(3, 10, 10) % 256)
    pd.DataFrame({"patient_id": "P1", "path": "video.nii.gz"} | row for row in rows).to_csv(
        folder / "manifest.csv", index=False
    )
    return folder / "manifest.csv"


@given(arrays(bool, (5, 7)))
def test_a_mask_survives_as_text(mask):
    assert np.array_equal(
        Annotation.parse(Annotation((5, 7), {3: run_length_boundaries(mask)}, {}).text()).mask(3), mask
    )


@given(st.integers(0, 999), st.integers(3, 9))
def test_an_outline_holds_the_pixels_whose_centres_are_inside(seed, corners):
    points = np.random.default_rng(seed).uniform(-3, 23, (corners, 2))
    centres = np.argwhere(np.ones((18, 20)))[:, ::-1]
    assert np.array_equal(filled(points, (18, 20)).ravel(), Polygon(points).contains_points(centres))


def test_every_way_to_give_a_mask_gives_the_same_one(tmp_path):
    Image.fromarray(SQUARE * 255).save(tmp_path / "white.png")
    Image.fromarray(SQUARE > 0).save(tmp_path / "bits.png")
    palette = Image.fromarray(SQUARE + 2 * np.eye(10, dtype=np.uint8) * (1 - SQUARE), "P")
    palette.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    palette.save(tmp_path / "palette.png")
    Image.fromarray(SQUARE.astype(np.uint16)).save(tmp_path / "deep.png")
    ways = [
        {"mask_path": "deep.png", "frame": 1},
        {"mask_path": nifti(tmp_path / "itk.nii.gz", [SQUARE], (1, 1)), "frame": 1},
        {"mask_path": "white.png", "frame": 1},
        {"Mask": "bits.png", "Phase": "End-systole", "ES frame": "1.0"},
        {"mask_path": "palette.png", "frame": 1},
        {"mask_path": nifti(tmp_path / "all.nii.gz", [0 * SQUARE, 2 - SQUARE, 0 * SQUARE])},
        {"outline": "2.5 2.5 6.5 2.5 6.5 6.5 2.5 6.5", "frame": 1},
    ]
    for way in ways:
        (recording,) = cohort_in(read_manifest(manifest(tmp_path, way)), tmp_path).recordings.itertuples()
        assert Annotation.parse(recording.annotation).edges == {1: run_length_boundaries(SQUARE > 0)}, way
        assert (recording.row_mm, recording.column_mm) == pytest.approx(SPACING)


@pytest.mark.parametrize(
    ("frames", "spacing", "row", "cause"),
    [
        ([SQUARE[:9]], SPACING, {"frame": 0}, "the mask is 1 x 9 x 10, and the recording 3 x 10 x 10"),
        ([SQUARE] * 2, SPACING, {}, "the mask is 2 x 10 x 10"),
        ([SQUARE], SPACING, {}, "one mask for 3 frames"),
        ([SQUARE], SPACING, {"frame": 3}, "there is no frame 3: the frames are 0 to 2"),
        ([SQUARE * 7], SPACING, {"frame": 0}, "holds the value 7"),
        ([SQUARE * 2], SPACING, {"frame": 0}, "no pixel of value 1"),
        ([1 - SQUARE], SPACING, {"frame": 0}, "is inverted"),
        ([SQUARE * 0] * 3, SPACING, {}, "every frame of the mask is blank"),
        ([SQUARE] * 3, SPACING[::-1], {}, "pixels of 0.3 x 0.5 and 0.5 x 0.3 mm"),
        ([SQUARE] * 3, None, {"row_spacing_mm": 30, "column_spacing_mm": 30}, "not plausible"),
        ([SQUARE] * 3, None, {"mask_path": "absent.png"}, "missing file"),
        ([SQUARE] * 3, None, {"mask_path": None}, "the recording has no mask"),
    ],
)
def test_validation_names_the_row_and_what_is_wrong_with_its_mask(tmp_path, frames, spacing, row, cause):
    path = manifest(tmp_path, {"mask_path": nifti(tmp_path / "mask.nii.gz", frames, spacing)} | row)
    with pytest.raises(InputError, match=rf"row 2 \(video.nii.gz.*{cause}"):
        check_manifest(path, [], [], None)


def oriented(path, frames, codes):
    """As a PNG, which states no orientation, where `codes` is "none"."""
    if codes == "none":
        Image.fromarray(SQUARE).save(path := path.with_suffix(".png"))
    else:
        affine = np.linalg.inv(inv_ornt_aff(axcodes2ornt(codes), (1, 1, 1)))
        nibabel.save(nibabel.Nifti1Image(np.dstack([SQUARE] * frames), affine), path)
    return path.name


@pytest.mark.parametrize(
    ("frames", "mask", "recording", "aligned"),
    [
        (3, "LAS", "LAS", True),
        (3, "LAI", "LAS", False),  # backwards in time
        (1, "LAI", "LAS", True),
        (1, "RAS", "LPS", False),
        (1, "RAS", "none", True),
        (1, "none", "LPS", True),
        (1, "LAS", "none", False),  # as from dcm2niix, which flips the rows
        (1, "none", "LAS", False),
        (1, "PLS", "none", False),
    ],
)
def test_a_mask_that_may_be_mirrored_turned_or_reversed_is_refused(
    tmp_path, frames, mask, recording, aligned
):
    names = oriented(tmp_path / "scan.nii", frames, recording), oriented(tmp_path / "mask.nii", frames, mask)
    path = manifest(tmp_path, dict(zip(("path", "mask_path"), names, strict=True)))
    refusal = pytest.raises(InputError, match=f"orientation is {mask}, and the recording's {recording}")
    with nullcontext() if aligned else refusal:
        check_manifest(path, [], [], None)


def test_a_workspace_gets_the_masks_too_wherever_they_lie(tmp_path):
    (source := tmp_path / "source").mkdir()
    rows = (
        {"mask_path": f"..\\{nifti(tmp_path / f'{frame}.nii.gz', [SQUARE])}", "frame": frame}
        for frame in (0, 2)
    )
    copy_manifest(read_manifest(manifest(source, *rows)), target := tmp_path / "copy")
    (recording,) = cohort_in(read_manifest(target), target).recordings.itertuples()
    annotation = Annotation.parse(recording.annotation)
    assert (list(annotation.edges), annotation.phases) == ([0, 2], {})  # any two frames are not ED and ES
    assert len(list(target.rglob("*.nii.gz"))) == 3
