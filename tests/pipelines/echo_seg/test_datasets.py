import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk  # noqa: N813

from chordae.core.errors import InputError
from chordae.model.input_manifest import manifest_for
from chordae.model.method import Examinations
from chordae.recordings.writing import write_video
from chordae_pipelines.echo_seg.datasets import camus, echonet
from chordae_pipelines.echo_seg.series import series_of
from chordae_pipelines.echo_seg.synthetic.phantom import HEIGHT, WIDTH
from support.phantoms import DATA, cohort_in


def series_in(table, folder):
    cohort = cohort_in(table, folder)
    assert cohort.recordings["mask_cause"].isna().all()
    return series_of(Examinations(cohort, {}, DATA))


def test_released_sequences_have_a_mask_for_every_frame(real_data):
    folder = real_data / "camus-native"
    ((two, four),) = series_in(camus.read(folder).table, folder)
    truth = nibabel.load(folder / four.first.path.replace(".nii", "_gt.nii")).get_fdata().T == 1
    assert np.array_equal([four.annotation.mask(frame) for frame in range(20)], truth)
    assert (two.first.view, four.shape, four.spacing) == ("2CH", (389, 549), pytest.approx((0.308, 0.308)))
    assert [four.phase(frame) for frame in (0, 5, 19)] == ["ED", "between", "ES"]


def test_a_patients_folder_is_scored_without_its_masks(real_data):
    table, folder, notes = manifest_for(real_data / "camus-224" / "database_nifti" / "patient0001")
    ((two, four),) = series_in(table, folder)
    assert [(each.first.view, each.phase(0), each.phase(1)) for each in (two, four)] == [
        ("2CH", "ED", "ES"),
        ("4CH", "ED", "ES"),
    ]
    assert "_gt.nii.gz" in notes[0]


def first_release(folder, labelled=True, sequence=True):
    """ES comes first, as it does in some real sequences."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(list(bytes(folder)))
    for view in ("2CH", "4CH"):
        frames, masks = (
            rng.integers(256, size=(5, 20, 16), dtype=np.uint8),
            np.zeros((2, 1, 20, 16), np.uint8),
        )
        masks[:, :, 2:18, 2:14], masks[0, :, 4:16, 4:12], masks[1, :, 6:14, 6:10] = 2, 1, 1
        parts = {"ED": frames[4:], "ES": frames[:1]}
        parts |= {"sequence": frames} if sequence else {}
        parts |= {"ED_gt": masks[0], "ES_gt": masks[1]} if labelled else {}
        for part, pixels in parts.items():
            image = sitk.GetImageFromArray(pixels)
            image.SetSpacing((0.308, 0.154, 1.54))
            sitk.WriteImage(image, folder / f"{folder.name}_{view}_{part}.mhd")
        (folder / f"Info_{view}.cfg").write_text(
            "ED: 5\r\nES: 1\r\nSex: F\r\nAge: 56\r\nImageQuality: Good\r\n"
        )


def test_the_first_release_takes_its_phases_from_the_cfg_file(tmp_path):
    first_release(tmp_path / "training" / "patient0001")
    first_release(tmp_path / "training" / "patient0002", sequence=False)
    first_release(tmp_path / "testing" / "patient0001", labelled=False)
    dataset = camus.read(tmp_path)
    (video, _), (stills, _) = series_in(dataset.table, tmp_path)
    assert [(step.patients, step.recordings) for step in dataset.flow] == [(3, 8), (2, 6)]
    assert (video.beat(), stills.beat()) == ((4, 0), (0, 1))
    assert [video.annotation.mask(frame).sum() for frame in (4, 0)] == [96, 32]
    assert (video.spacing, video.first.quality) == (pytest.approx((0.154, 0.308)), "good")
    assert "split" not in dataset.table.columns


def chords(name, frame, half_width, crossed=False):
    """An ellipse of 30 rows either way, after its long axis."""
    y = np.linspace(-29, 29, 20)
    x = half_width * np.sqrt(1 - (y / 30) ** 2) * np.where(crossed & (np.arange(20) % 2 == 0), -1, 1)
    lines = np.vstack([[40, 18, 40, 78], np.column_stack([40 - x, 48 + y, 40 + x, 48 + y])])
    return pd.DataFrame(lines, columns=["X1", "Y1", "X2", "Y2"]).assign(FileName=f"{name}.avi", Frame=frame)


def test_echonets_chords_become_masks_and_bad_tracings_are_counted(tmp_path, capfd):
    names = ["0X1E5", "0X2", "0X3", "0X4"]
    (tmp_path / "Videos").mkdir()
    write_video(tmp_path / "Videos" / "0X1E5.avi", np.full((9, HEIGHT, WIDTH), 80, np.uint8))
    listed = {"FileName": names, "EF": 55.0, "NumberOfFrames": 9, "Split": ["VAL", "TRAIN", "TRAIN", "TEST"]}
    pd.DataFrame(listed).to_csv(tmp_path / "FileList.csv", index=False)
    traced = [
        ("0X1E5", 2, 10),
        ("0X1E5", 7, 16, True),
        ("0X3", 1, 16),
        ("0X3", 1, 15),
        ("0X4", 9, 16),
        ("0X9", 1, 16),
    ]
    pd.concat(chords(*each) for each in traced).to_csv(tmp_path / "VolumeTracings.csv", index=False)
    dataset = echonet.read(tmp_path)
    ((video,),) = series_in(dataset.table, tmp_path)
    assert [step.patients for step in dataset.flow] == [4, 3, 1]
    assert "0X3" in capfd.readouterr().out
    assert (video.beat(), video.spacing) == ((7, 2), None)
    assert video.annotation.mask(7).sum() == pytest.approx(np.pi * 30 * 16, rel=0.02)
    assert np.argwhere(video.annotation.mask(7)).mean(axis=0) == pytest.approx((48, 40), abs=0.3)


@pytest.mark.parametrize("adapter", [camus, echonet])
def test_another_folder_is_named_for_what_it_lacks(adapter, tmp_path):
    with pytest.raises(InputError, match="not a copy of"):
        adapter.read(tmp_path)
