import json
import shutil

import numpy as np
import pytest
from PIL import Image

import chordae
from chordae.study.manifest_check import check_manifest
from cohort.test_folders import make, run
from recordings.samples import SAMPLES


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def built(root, names, *columns, **options):
    rows = chordae.manifest(make(root, names), **options)
    return [":".join(row).replace("scans/", "") for row in rows[list(columns)].fillna("").to_numpy()]


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        ("covid/P1.mp4 normal/P2.mp4 normal/P3.png", {}, "P1:covid P2:normal P3:normal"),
        ("set/covid/P1_L1.mp4 set/covid/P1_R2.mp4 set/normal/P2_L1.mp4", {}, "P1:covid P1:covid P2:normal"),
        ("grade0/P1/a.mp4 grade0/P1/b.mp4 grade1/P2/a.mp4", {}, "P1:grade0 P1:grade0 P2:grade1"),
        ("a/1.png b/1.png b/IMG_2.png", {}, "a/1.png:a b/1.png:b IMG_2:b"),
        ("A2C/P1.avi A4C/P1.avi", {}, "P1:A2C P1:A4C"),
        ("a/x_png.rf.0f.jpg a/x_png.rf.e1.jpg b/y_png.rf.77.jpg", {}, "x:a x:a y:b"),
        ("a/1_jpg.rf.0f.jpg a/1_jpg.rf.e1.jpg b/1_jpg.rf.77.jpg", {}, "a/1.jpg:a a/1.jpg:a b/1.jpg:b"),
        ("0/P1.png 1/P2.png", {"folders": "labels"}, "P1:0 P2:1"),
        ("no/P1_a.png no/P1_b.png yes/P2_a.png", {"patient": r"^\D*\d+"}, "P1:no P1:no P2:yes"),
        ("no/x-P1.png yes/y-P2.png", {"patient": r"-(\w+)"}, "P1:no P2:yes"),
        ("no/P1_a.png no/P1_b.png yes/P2.png", {"patient": "file"}, "P1_a:no P1_b:no P2:yes"),
        ("no/x/P1/a.png yes/x/P2/a.png", {"patient": "folder"}, "P1:no P2:yes"),
    ],
)
def test_folders_named_by_class(tmp_path, names, options, expected):
    assert built(tmp_path, names, "patient_id", "label", **options) == expected.split()


@pytest.mark.parametrize(
    ("names", "options", "patients"),
    [
        ("P1.mp4 P2.mp4", {}, "P1 P2"),
        ("2024_01.png 2024_02.png", {}, "2024_01 2024_02"),
        (
            "0X1A0A263B22CCD966.avi 0X1A2A76BDB5B98BED.avi 0X2A09F8E1C9B87A21.avi",
            {},
            "0X1A0A263B22CCD966 0X1A2A76BDB5B98BED 0X2A09F8E1C9B87A21",
        ),
        ("P1/a.mp4 P1/b.mp4 P2/a.mp4", {}, "P1 P1 P2"),
        ("jones/L1.mp4 smith/L1.mp4 smith/R1.mp4", {}, "jones smith smith"),
        ("jones/may/a.mp4 smith/may/a.mp4", {"folders": "patients"}, "jones smith"),
        ("north/P1.mp4 south/P2.mp4", {"folders": "ignored"}, "P1 P2"),
    ],
)
def test_no_labels(tmp_path, names, options, patients):
    rows = chordae.manifest(make(tmp_path, names), **options)
    assert (rows["patient_id"].tolist(), set(rows) - {"view"}) == (patients.split(), {"patient_id", "path"})


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (
            "a/P1_x.png a/P1_y.png b/P2_x.png",
            {},
            r"P1_x.png and a/P1_y.png may be of one patient.*'\^\\D\*\\d\+'",
        ),
        ("2024_01_a.png 2024_01_b.png 2024_02_a.png", {}, "may be of one patient"),
        ("john_1.png john_2.png mary_1.png mary_2.png", {}, "john_2.png may be of one patient"),
        ("batch1/P1_a.png batch1/P2_a.png batch2/P1_b.png", {}, "two patients, and not both of 'batch1'"),
        ("1/a.png 2/b.png", {}, "could name classes or patients"),
        ("a/P1/x/1.png b/P2/x/1.png", {}, r"a/P1/x/1.png: the patient could be 'P1' or 'x'.*--patient"),
        ("a/P1/1.png b/2.png", {}, "b/2.png: unlike the others"),
        ("a/P1.png b/P2.png P3.png", {}, "P3.png: this lies in none of the folders of labels"),
        ("P1.png x.png", {"patient": r"P\d"}, "x.png: --patient .* finds no patient"),
        ("P1.png", {"patient": "("}, "regular expression"),
        ("P1.png", {"on": "id"}, "need a table"),
        ("P1.png", {"labels": "labels.csv"}, "needs --on"),
        ("images/a.png masks/b.png", {}, "no mask .*masks/b.png"),
    ],
)
def test_what_is_unclear_is_asked(tmp_path, names, options, cause):
    with pytest.raises(chordae.InputError, match=cause):
        chordae.manifest(make(tmp_path, names), **options)


def test_splits_are_kept_and_assumptions_are_said(tmp_path):
    folder = make(tmp_path, "train/a/P1.png train/b/P2.png valid/a/P3.png Test/b/P1.png notes.txt")
    said = " ".join(run(folder, "--out", "m.csv").split())
    assert (tmp_path / "m.csv").read_text().splitlines()[::3] == [
        "patient_id,path,split,label",
        "P2,scans/train/b/P2.png,train,b",
    ]
    for part in ("was taken for one of its own", "P1 are in several classes", "refuses: P1", ".txt (1)"):
        assert part in said
    shutil.rmtree(folder / "Test")
    assert "split" not in chordae.manifest(folder)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "images/P1.jpg images/P2.jpg masks/P1.png masks/P2_mask.png",
            "P1:masks/P1.png P2:masks/P2_mask.png",
        ),
        (
            "imagesTr/lv_1_0000.nii.gz labelsTr/lv_1.nii.gz imagesTs/lv_2_0000.nii.gz",
            "lv_1:labelsTr/lv_1.nii.gz",
        ),
        (
            "x1.png x1_mask.png x2.png x2_LV_GT.PNG x3.png mask_x3.png",
            "x1:x1_mask.png x2:x2_LV_GT.PNG x3:mask_x3.png",
        ),
        (
            "JPEGImages/P1.jpg SegmentationClass/P1.png SegmentationObject/P1.png",
            "P1:SegmentationClass/P1.png",
        ),
        (
            "test-image/a.jpg test-mask/a.jpg trainval-image/a.jpg trainval-mask/a.jpg",
            "a:test-mask/a.jpg a:trainval-mask/a.jpg",
        ),
        ("img/image_1.png GT/mask_1.png", "image_1:GT/mask_1.png"),
        ("images/P1/a.png images/P2/a.png masks/P2/a.png", "P2:masks/P2/a.png"),
        ("P1/images/a.png P2/images/b.png P1/masks/a.png P1/masks/b.png", "P1:P1/masks/a.png"),
        (
            "test_images/1.png test_masks/1.png train_images/1.png train_masks/1.png",
            "test_images/1.png:test_masks/1.png train_images/1.png:train_masks/1.png",
        ),
        ("P1/P1_2CH_ED.nii.gz P1/P1_2CH_ED_gt.nii.gz", "P1:P1/P1_2CH_ED_gt.nii.gz"),
        ("benign/b1.png benign/b1_mask.png normal/n1.png", "b1:benign/b1_mask.png n1:"),
    ],
)
def test_masks_are_found_by_name(tmp_path, names, expected):
    assert built(tmp_path, names, "patient_id", "mask_path") == expected.split()


def test_nnunets_channel_is_no_part_of_a_view(tmp_path):
    names = "imagesTr/P1_2CH_ED_0000.nii.gz labelsTr/P1_2CH_ED.nii.gz"
    assert built(tmp_path, names, "patient_id", "view", "phase") == ["P1:2CH:ED"]


@pytest.mark.parametrize(
    ("masks", "is_mixed"),
    [
        ("P1_LV_mask.png P2_LA_mask.png", True),
        ("LV_masks/P1.png LA_masks/P2.png", True),
        ("P1_LV_mask.png P2_lv_gt.png", False),
        ("masks/P1.png masks/P2_mask_1.png", False),
    ],
)
def test_masks_of_different_structures_are_pointed_out(tmp_path, masks, is_mixed):
    said = run(make(tmp_path, f"P1.png P2.png {masks}"), "--out", "m.csv")
    assert ("named differently" in " ".join(said.split())) == is_mixed


def test_unmatched_files_are_named(tmp_path):
    names = "a1.png a1_mask.png b2.png c3.png c3_mask.png c3_mask_1.png b2_4_mask.png"
    said = " ".join(run(make(tmp_path, names), "--out", "m.csv").split())
    assert "Recordings: 1 " in said
    assert said.endswith(
        "Left out, with no mask (1): b2.png Left out, with several masks (1): c3.png has c3_mask.png, "
        "c3_mask_1.png Masks with no recording (1): b2_4_mask.png"
    )


def pictures(folder, *names):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.random.default_rng(seed).integers(0, 255, (40, 50), np.uint8)).save(folder / name)


def write_coco(path, *names):
    shape = {"category_id": 1, "segmentation": [[5, 5, 30, 5, 30, 25]]}
    content = {
        "images": [{"id": at, "file_name": name, "height": 40, "width": 50} for at, name in enumerate(names)],
        "annotations": [
            {"id": at, "image_id": at, **shape} for at in range(1, len(names))
        ],  # none on the first
        "categories": [{"id": 1, "name": "LV"}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def write_cvat(path, first, *names):
    shape = '<polygon label="LV" points="5,5;30,5;30,25"/>'
    images = (
        f'<image name="{name}" width="50" height="40">{shape * (name != first)}</image>'
        for name in (first, *names)
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"<annotations><version>1.1</version>{''.join(images)}</annotations>")


@pytest.mark.parametrize(("name", "write"), [("annotations/all.json", write_coco), ("all.xml", write_cvat)])
def test_a_file_of_polygons_gives_one_manifest_however_it_is_named(tmp_path, name, write):
    pictures(tmp_path / "set/images", "P0.png", "P1.png", "P2.png")
    write(file := tmp_path / "set" / name, "P0.png", "C:\\work\\P1.png", "P2.png", "lost.png")
    for source in ([file], ["set"], ["set/images", "--labels", file]):
        said = " ".join(run(*source, "--out", "m.csv").split())
        assert (tmp_path / "m.csv").read_text().split()[1:] == [
            f"{patient},set/images/{patient}.png,set/{name}" for patient in ("P1", "P2")
        ]
        assert all(part in said for part in ("LV=1", "P0.png", "lost.png, in"))


def test_a_file_of_boxes_is_named_as_such(tmp_path):
    pictures(tmp_path, "P0.png", "P1.png")
    write_coco(file := tmp_path / "all.json", "P0.png", "P1.png")
    file.write_text(file.read_text().replace("segmentation", "bbox"))
    with pytest.raises(chordae.InputError, match="a bounding box is no mask"):
        chordae.manifest(file)


def test_labelme_files_go_by_their_own_name_or_else_their_pictures(tmp_path):
    pictures(tmp_path, "P1.png", "P2.png")
    shapes = [{"label": "LV", "shape_type": "polygon", "points": [[5, 5], [30, 5], [30, 25]]}]
    for name in ("P1.json", "other.json"):
        content = {"shapes": shapes, "imagePath": "P2.png", "imageHeight": 40, "imageWidth": 50}
        (tmp_path / name).write_text(json.dumps({"version": "5.4.1", "flags": {}, **content}))
    assert chordae.manifest(".")["mask_path"].tolist() == ["P1.json", "other.json"]
    (tmp_path / "json").mkdir()
    shutil.move("P1.json", "json")
    assert chordae.manifest(".")["mask_path"].tolist() == ["json/P1.json", "other.json"]


def test_a_drawing_that_fits_two_pictures_goes_to_neither(tmp_path):
    pictures(tmp_path, "P1/a.png", "P2/a.png", "P2/b.jpg", "P2/b.png")
    write_coco(tmp_path / "all.json", "none.png", "a.png", "b.png")
    assert chordae.manifest("all.json")["path"].tolist() == ["P2/b.png"]


def test_dicom_files_are_of_the_patients_in_their_tags(tmp_path):
    for name in ("sick/IM1", "sick/IM2", "well/IM1"):
        (tmp_path / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLES / "sector-effusion" / "still.dcm", tmp_path / "scans" / name)
    rows = chordae.manifest("scans")
    assert (rows["patient_id"].nunique(), rows["label"].tolist()) == (1, ["sick", "sick", "well"])
    assert chordae.manifest("scans", folders="patients")["patient_id"].tolist() == ["sick", "sick", "well"]


def test_ecgs_are_of_the_patients_that_they_state(tmp_path):
    for name in ("a81f.edf", "c02b.edf"):
        shutil.copy(SAMPLES / "signals" / "record.edf", tmp_path / name)
    rows = chordae.manifest(".")[["patient_id", "exam_id", "acquired_at"]]
    assert rows.to_numpy().tolist() == [["P001", name, "2024-03-10"] for name in ("a81f.edf", "c02b.edf")]


@pytest.mark.slow
def test_each_kind_of_manifest_is_valid(tmp_path):
    pictures(tmp_path / "classes", *(f"{name}/P{name}{at}.png" for name in ("no", "yes") for at in range(6)))
    pictures(tmp_path / "set/images", "P0.png", "P1.png", "P2.png")
    write_coco(tmp_path / "set/all.json", "P0.png", "P1.png", "P2.png")
    for source, valid in (("classes", "Valid: 12 recordings"), ("set/all.json", "Valid: 2 recordings")):
        chordae.manifest(source, out="m.csv")
        assert check_manifest(tmp_path / "m.csv", [], [], None)[0].startswith(valid)
