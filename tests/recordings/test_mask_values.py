import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.study.manifest_check import check_manifest
from chordae.tasks.data import Data
from chordae.tasks.manifest import examine_manifest
from chordae.tasks.masks.annotations import Annotation
from chordae.tasks.masks.params import Masks
from recordings.samples import SAMPLES, write_png

PICTURE = SAMPLES / "outline-off-picture/image.png"  # 96 wide and 72 high
SQUARE = np.pad(np.ones((32, 56), np.uint16), 20)


def examined(folder, recording=PICTURE, rule=None, **row):
    shutil.copy(recording, folder)
    pd.DataFrame([{"patient_id": "P1", "path": recording.name} | row]).to_csv(folder / "m.csv", index=False)
    data = Data(labels=(), masks=rule or Masks())
    return examine_manifest(read_manifest(folder / "m.csv"), folder, data, ()).files.iloc[0]


@pytest.mark.parametrize("name", ["every-point.csv", "mostly.csv"])
def test_validate_refuses_an_outline_off_its_picture(name):
    with pytest.raises(InputError, match=r"(?s)row 2.*the outline lies off the picture"):
        check_manifest(PICTURE.with_name(name), [], [], None)


@pytest.mark.parametrize(("past", "cause"), [(0, None), (3, None), (10, "20%"), (1e6, "100%")])
def test_an_outline_may_cross_the_edge_by_a_little(tmp_path, past, cause):
    top = -0.5 - past
    found = examined(tmp_path, outline=f"9.5 {top} 29.5 {top} 29.5 39.5 9.5 39.5")
    if cause:
        assert f"with {cause} of its area outside 96 x 72" in found["mask_cause"]
    else:
        assert Annotation.parse(found["annotation"]).mask(0).sum() == 20 * 40


@pytest.mark.parametrize("kind", ["grey.png", "rgb.png", "mask.nii", "mask.dcm"])
@pytest.mark.parametrize(("value", "other"), [(1, 2), (1, 200), (65535, 0), (4095, 0)])
def test_a_deep_masks_values_are_never_rescaled(tmp_path, edited, kind, value, other):
    values, path = SQUARE * value, tmp_path / kind
    values[5, 5] = other
    if kind == "mask.nii":
        nibabel.save(nibabel.Nifti1Image(values.T, np.eye(4)), path)
    elif kind == "mask.dcm":
        path = edited(
            "palette/words-declared-8.dcm", lambda own: own.set_pixel_data(values, "MONOCHROME2", 16)
        )
    else:
        write_png(path, np.dstack([values] * (3 if kind == "rgb.png" else 1)))
    found = examined(tmp_path, rule=Masks(others=(2, 200)), mask_path=path.name)
    assert np.array_equal(Annotation.parse(found["annotation"]).mask(0), SQUARE)


def test_a_value_past_eight_bits_is_named_as_it_is(tmp_path):
    values = SQUARE * 4
    values[5, 5] = 1000
    nibabel.save(nibabel.Nifti1Image(values.T, np.eye(4)), tmp_path / "mask.nii")
    assert "the value 1000" in examined(tmp_path, rule=Masks(label=4), mask_path="mask.nii")["mask_cause"]


def test_a_frames_number_is_ambiguous_in_a_video_that_holds_frames(tmp_path):
    video, outline = SAMPLES / "avi-null-frames/clip.avi", "9 9 30 9 30 30"
    Image.fromarray(SQUARE.astype(np.uint8)).save(tmp_path / "mask.png")
    for mask in ({"outline": outline}, {"mask_path": "mask.png"}):
        assert (
            "8 of the video's 20 frames are repeats"
            in examined(tmp_path, video, frame=9, **mask)["mask_cause"]
        )
    assert pd.isna(
        examined(tmp_path, video.with_name("expected.avi"), frame=9, outline=outline)["mask_cause"]
    )
