import pytest

from chordae.cli.commands import manifest
from chordae.cohort.folders import find_recordings
from chordae.core.errors import InputError
from chordae.model.input_manifest import manifest_for


def make(root, names):
    for name in names.split():
        (root / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "scans" / name).touch()
    return root / "scans"


@pytest.mark.parametrize(
    ("recordings", "masks"),
    [
        ("a/a_2CH_ED.nii.gz", "a/a_2CH_ED_gt.nii.gz"),
        ("a/1.png", "a/1_seg.png a/1-Mask.png a/1_mask_2.png a/1_LV_mask.png a/1_mask_LV.png a/mask_1.png"),
        ("a/scan.nii", "a/scan.seg.nii a/Segmentation-label.nii a/scan_Annotation.png"),
        ("images/a.png", "masks/a.png labels/a.png GT/a.png train_masks/a_1.png"),
        ("imagesTr/a_0000.nii.gz", "labelsTr/a.nii.gz"),
        ("lv_segmentation/images/a.png other/b.png", "lv_segmentation/masks/a.png"),
        ("segmentation/train/images/a.png", "segmentation/train/masks/a.png"),
        ("a/1.png a/no_annotations/2.png a/without_labels/3.png", ""),
        ("videos/a.avi", "masks/a.avi videos/a_mask.avi"),
        ("a_L1.mp4 a_seg.mp4 b_GT_L1.png c_label_1.png Maskell_L1.png segal_L1.png", ""),
        ("labels/positive/a.png labels/negative/b.png", ""),
        ("label_0/a.png label_1/b.png unlabelled/c.png", ""),
    ],
)
def test_masks_are_told_from_recordings(tmp_path, recordings, masks):
    found, skipped = find_recordings(make(tmp_path, f"{recordings} {masks}"))
    assert (set(map(str, found)), set(map(str, skipped))) == (set(recordings.split()), set(masks.split()))


def test_manifest_and_predict_name_the_masks_that_they_leave_out(tmp_path, capsys):
    folder = make(tmp_path, "a/1.png a/1_seg.png a/masks/1.png")
    (tmp_path / "labels.csv").write_text("id,tb\na,1\n")
    manifest(folder, labels=tmp_path / "labels.csv", on="id", out=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "patient_id,path,tb\na,scans/a/1.png,1\n"
    assert "Left out, as masks (2): a/1_seg.png, a/masks/1.png" in capsys.readouterr().out
    table, _, (note,) = manifest_for(folder)
    assert table.text("path").tolist() == ["a/1.png"]
    assert "a/1_seg.png" in note


def test_a_folder_of_masks_alone_is_refused(tmp_path):
    with pytest.raises(InputError, match="every file is named like a mask"):
        find_recordings(make(tmp_path, "a_mask.png b_mask.png"))
