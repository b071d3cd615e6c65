"""Masks as annotation tools save them, read as `chordae inspect` and a study read them."""

import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import chordae
from chordae.cohort.manifest import read_manifest
from chordae.core.workspace import Workspace
from chordae.recordings.masks import reading
from chordae.recordings.masks.inspection import read_mask
from chordae.study.context import Context
from chordae.study.loading import load_study, parse_data
from chordae.study.stages import validate
from chordae.study.workspace.sources import copy_manifest
from chordae.tasks.file_labels import declare_file_labels
from chordae.tasks.manifest import examine_manifest
from chordae.tasks.masks.annotations import Annotation
from recordings.mask_writers import MASKS, box, cine, coco, cvat, dicom_seg, labelme, run_lengths, slicer

EXPECTED = np.asarray(Image.open(MASKS / "expected.png")) > 0
SAMPLES = [
    "mask.nrrd",
    "mask.seg.nrrd",
    "dicom-seg.dcm",
    "unsigned-int.mha",
    "mask.jpg",
    "float-rounding.nii.gz",
]
SAMPLES += ["coco.json", "cvat.xml", "labelme.json"]
LEFT, RIGHT = box(4, 5, 14, 25), box(20, 5, 35, 15)  # of 200 and 150 pixels
VIDEO = "<source>cine.mp4</source><original_size><width>40</width><height>30</height></original_size>"


def picture_of(sample):
    return MASKS / ("image.dcm" if sample.endswith(".dcm") else "image.png")


def manifest(folder, pairs, **columns):
    """Of recordings and their masks. A recording that does not exist becomes a still of 40 by 30."""
    for at, (path, _) in enumerate(pairs):
        if not (path := folder / path).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (40, 30), at).save(path)
    rows = [
        {"patient_id": f"P{at}", "path": path, "mask_path": mask} for at, (path, mask) in enumerate(pairs)
    ]
    pd.DataFrame(rows).assign(**columns).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def examined(path, *labels):
    """For each recording, the cause of its fault, or by frame its masks."""
    section = {"labels": [], "masks": {}}
    declare_file_labels(section, labels, {})
    files = examine_manifest(read_manifest(path), path.parent, parse_data(section, "the options"), ()).files
    found = files["annotation"].map(Annotation.parse, na_action="ignore")
    return [
        cause if pd.notna(cause) else {frame: each.masks(frame) for frame in each.edges}
        for each, cause in zip(found, files["mask_cause"], strict=True)
    ]


def areas(*arguments):
    return [
        each
        if isinstance(each, str)
        else {frame: masks.sum(axis=(1, 2)).tolist() for frame, masks in each.items()}
        for each in examined(*arguments)
    ]


@pytest.mark.parametrize("sample", [*SAMPLES, "colours.png"])
def test_a_sample_gives_its_twin_to_a_study(tmp_path, sample):
    labels = ["LV=red"] * (sample == "colours.png")
    (found,) = examined(manifest(tmp_path, [(picture_of(sample), MASKS / sample)]), *labels)
    assert np.array_equal(found[0], EXPECTED[None])


@pytest.mark.parametrize("sample", SAMPLES)
def test_inspect_saves_a_masks_values_and_draws_them_on_its_recording(tmp_path, sample):
    chordae.inspect(MASKS / sample, of=picture_of(sample), npy=tmp_path / "a.npy", png=tmp_path / "a.png")
    values = np.load(tmp_path / "a.npy")
    assert np.array_equal(values == 1, EXPECTED[None])
    changed = (np.asarray(Image.open(tmp_path / "a.png")) != chordae.read(picture_of(sample)).array).any(
        axis=-1
    )
    assert np.array_equal(changed, values > 0)


def test_a_file_of_one_picture_needs_no_recording_and_names_its_values(tmp_path):
    assert "value 1     4,145 pixels of LV" in chordae.read(MASKS / "dicom-seg.dcm").summary
    assert "#0000ff     942 pixels" in chordae.read(MASKS / "colours.png", of=MASKS / "image.png").summary
    with pytest.raises(chordae.InputError, match=r"lists 2 pictures\. Name its recording with --of"):
        chordae.read(coco(tmp_path / "coco.json", {"a.png": [], "b.png": []}))
    with pytest.raises(chordae.InputError, match="this is the recording itself"):
        chordae.inspect(
            MASKS / "coco.json", of=(copy := shutil.copy(MASKS / "image.png", tmp_path)), png=copy
        )


@settings(max_examples=30)
@given(arrays(bool, (30, 40)), st.booleans())
def test_run_lengths_are_those_of_pycocotools(tmp_path_factory, mask, compressed):
    edges = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    plain = {"size": [30, 40], "counts": np.diff([0, *edges, mask.size]).tolist()}
    shapes = [("LV", run_lengths(mask) if compressed else plain)]
    path = coco(tmp_path_factory.mktemp("coco") / "coco.json", {"a.png": shapes})
    assert np.array_equal(read_mask(path)[-1][0], mask)


@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_polygons_of_several_parts_fill_as_in_pycocotools(tmp_path):
    from pycocotools import mask

    parts = [each["segmentation"][0] for each in json.loads((MASKS / "coco.json").read_text())["annotations"]]
    ours = read_mask(coco(tmp_path / "coco.json", {"a.png": [("LV", parts)]}, size=(160, 200), first=0))[-1][
        0
    ]
    theirs = mask.decode(mask.merge(mask.frPyObjects(parts, 160, 200)))
    assert (ours != theirs).sum() < 0.01 * theirs.sum()  # half a pixel's shift would give 4%


def test_one_file_serves_its_rows_by_their_folders_and_is_parsed_once(tmp_path, monkeypatch):
    listed = {
        r"C:\export\p1\0.png": [("LV", [LEFT])],
        "C:/export/p2/0.jpg": [("LV", [RIGHT])],
        "bare.png": [],
    }
    coco(tmp_path / "coco.json", listed)
    rows = ["p2/0.png", "p1/0.png", "p3/0.png", "bare.png", "other.png"]
    parsed, parse = [], reading.read_polygon_file
    monkeypatch.setattr(reading, "read_polygon_file", lambda path: parsed.append(path) or parse(path))
    second, first, third, bare, other = areas(manifest(tmp_path, [(row, "coco.json") for row in rows]))
    assert (first, second, len(parsed)) == ({0: [200]}, {0: [150]}, 1)
    assert "folders do not tell" in third
    assert "has no pixel" in bare
    assert "does not list this recording" in other


def test_a_picture_is_not_taken_for_another_of_its_name(tmp_path):
    coco(tmp_path / "coco.json", {"p1/0.png": [("LV", [LEFT])], "1.png": [("LV", [LEFT])]})
    found = areas(
        manifest(tmp_path, [(row, "coco.json") for row in ("p2/0.png", "p1/0.png", "1.png", "x/1.png")])
    )
    assert "does not list" in found[0]
    assert found[1] == found[2] == {0: [200]}
    assert "one picture for this recording and for" in found[3]


def test_pictures_that_are_copied_into_a_workspace_are_still_found(tmp_path):
    coco(tmp_path / "coco.json", {"p1/a/0.png": [("LV", [LEFT])], "p2/a/0.png": [("LV", [RIGHT])]})
    (tmp_path / "lists").mkdir()
    pairs = [(f"../scans/{patient}/a/0.png", "../coco.json") for patient in ("p1", "p2")]
    copy_manifest(read_manifest(manifest(tmp_path / "lists", pairs)), tmp_path / "copy")
    assert areas(tmp_path / "copy/manifest.csv") == [{0: [200]}, {0: [150]}]


@pytest.mark.parametrize(
    ("shapes", "size", "cause"),
    [
        ([[LEFT]], (60, 80), "drawn on 80 x 60 pixels, and the recording has 40 x 30"),
        ([[box(30, 5, 80, 25)]], (30, 40), "lies off the picture"),
        ([[LEFT], []], (30, 40), "LV is drawn with no area (bounding box)"),
        ([{"size": [40, 30], "counts": [600, 600]}], (30, 40), "the mask is 30 x 40 pixels"),
        ([{"size": [30, 40], "counts": [600, 10**12]}], (30, 40), "do not add up"),
        ([[[1, 2, "x", 4, 5, 6]]], (30, 40), "malformed"),
    ],
)
@pytest.mark.slow
def test_a_doubtful_annotation_is_refused(tmp_path, shapes, size, cause):
    coco(tmp_path / "coco.json", {"a.png": [("LV", each) for each in shapes]}, size=size)
    assert cause in areas(manifest(tmp_path, [("a.png", "coco.json")]))[0]


@pytest.mark.slow
def test_values_that_differ_between_files_never_mix_structures(tmp_path):
    shapes = [
        ("LV", "rectangle", [[14, 25], [4, 5]]),
        ("Left atrium", "polygon", np.reshape(RIGHT, (4, 2)).tolist()),
    ]
    labelme(tmp_path / "a.json", shapes)
    labelme(tmp_path / "b.json", shapes[::-1], "b.png")
    path = manifest(tmp_path, [("a.png", "a.json"), ("b.png", "b.json")])
    for labels in ((), ("cavity=1", "atrium=2")):
        assert "value 1 would be Left atrium here, and LV in an earlier mask" in areas(path, *labels)[1]
    for labels in (("lv", "left_atrium"), ("LV=1", "Left_atrium=2"), ("cavity=LV", "atrium=LA,left atrium")):
        assert areas(path, *labels) == [{0: [200, 150]}] * 2
    assert "only LV (1), Left atrium (2)" in areas(path, "RV")[0]


def test_a_label_map_serves_a_named_structure_only_if_its_value_is_given(tmp_path):
    path = manifest(tmp_path, [(MASKS / "image.png", MASKS / "mask.nrrd")])
    assert "give the value of atrium" in areas(path, "atrium=LA")[0]
    assert areas(path, "cavity=LV,1") == [{0: [4145]}]


@pytest.mark.slow
def test_validate_and_its_stage_say_what_was_chosen_and_left_out(tmp_path, capsys):
    said = "Chosen by value: mask is LV (1). Taken as background: LA, Myocardium."
    path = manifest(tmp_path, [(MASKS / "image.png", MASKS / "mask.seg.nrrd")], age=60, sex="F")
    assert said in str(chordae.validate(path))
    context = Context(Workspace(tmp_path), load_study(Path(__file__).parents[2] / "params.yaml", "echo-seg"))
    data = context.study.data
    with context.output("ingest") as out:
        examine_manifest(read_manifest(path), tmp_path, data, data.covariates).save(out)
    capsys.readouterr()
    validate.run(context)
    assert said in " ".join(capsys.readouterr().out.split())


@pytest.mark.slow
def test_labelme_has_circles_masks_and_an_order(tmp_path):
    Image.new("1", (3, 2), 1).save(png := io.BytesIO(), "PNG")
    shapes = [
        ("apex", "point", [[3, 3]]),
        ("wall", "circle", [[15, 15], [15, 5]]),
        ("LV", "rectangle", [[12, 12], [18, 18]]),
        ("LV", "mask", [[30, 20], [32, 21]], base64.b64encode(png.getvalue()).decode()),
        ("_background_", "rectangle", [[12, 12], [13, 13]]),
        ("heart", "rectangle", [[2, 2], [38, 28]]),  # all of the others lie inside it
    ]
    path = manifest(tmp_path, [("a.png", labelme(tmp_path / "a.json", shapes))])
    disc = np.hypot(*(np.mgrid[:30, :40] + 0.5 - 15)) < 10
    assert areas(path) == [{0: [disc.sum() - 36]}]
    assert examined(path, "LV")[0][0][0, 20:22, 30:33].all()
    assert areas(path, "LV", "heart") == [{0: [35 + 6, 36 * 26 - 41]}]
    assert "no area (point)" in areas(path, "apex")[0]
    assert "is of a.png" in areas(manifest(tmp_path, [("b.png", "a.json")]))[0]


def test_cvat_has_masks_turned_ellipses_and_a_z_order(tmp_path):
    shapes = """<ellipse label="LA" cx="20" cy="15" rx="12" ry="3" rotation="45" z_order="0"/>
        <mask label="LV" rle="1, 3, 2" left="19" top="14" width="3" height="2" z_order="1"/>
        <polyline label="LV" points="1,1;5,5"/><tag label="LA"/>"""
    (values,) = read_mask(
        cvat(tmp_path / "a.xml", f'<image name="a.png" width="40" height="30">{shapes}</image>')
    )[-1]
    assert np.argwhere(values == 1).tolist() == [[14, 20], [14, 21], [15, 19]]
    assert (values[22, 27], values[7, 27]) == (2, 0)  # turned clockwise
    assert (values > 0).sum() == pytest.approx(np.pi * 12 * 3, rel=0.06)


@pytest.mark.slow
def test_only_the_drawn_frames_of_a_track_are_labelled(tmp_path):
    def track(label, left, keyframes):
        corners = f'xtl="{left}" ytl="5" xbr="{left + 10}" ybr="15"'
        shape = f'<box {corners} frame="{{}}" keyframe="{{}}" outside="{{}}"/>'
        shapes = (shape.format(at, int(at in (*keyframes, 5)), int(at == 5)) for at in range(1, 6))
        return f'<track label="{label}">{"".join(shapes)}</track>'

    cine(tmp_path / "cine.dcm", 7, 30, 40)
    cvat(tmp_path / "a.xml", track("LV", 4, (1, 4)) + track("LA", 20, (1, 3)), VIDEO)
    pairs = [("cine.dcm", "a.xml")]
    assert areas(manifest(tmp_path, pairs)) == [{1: [100], 4: [100]}]
    assert areas(manifest(tmp_path, pairs), "LV", "LA") == [{1: [100, 100]}]
    assert areas(manifest(tmp_path, pairs, frame=2)) == ["in frame 2, LV is only interpolated"]
    cine(tmp_path / "cine.dcm", 3, 30, 40)
    assert "drawn on 5 frames or more" in areas(manifest(tmp_path, pairs))[0]


@pytest.mark.parametrize("whole", [None, (4, 30, 40)])
@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.slow
def test_slicers_layers_overlap_and_are_put_back_in_their_place(tmp_path, whole, stated):
    layers = np.zeros((1, 6, 8, 2), bool)
    layers[0, 2:4, 2:5, 0] = layers[..., 1] = True
    segments = [("LV", 0, 1), ("heart", 1, 1)] if stated else [("LV", None, None), ("heart", None, None)]
    slicer(tmp_path / "a.seg.nrrd", layers, segments, (11, 7, 2), whole)
    path = manifest(tmp_path, [(cine(tmp_path / "cine.dcm", 4, 30, 40), "a.seg.nrrd")])
    assert np.array_equal(examined(path)[0][2][0], np.pad(layers[0, ..., 0], ((7, 17), (11, 21))))
    assert areas(path, "heart") == [{2: [48]}]
    assert areas(path, "heart", "LV") == [{2: [42, 6]}]


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ({}, "drawn on 8 x 6 pixels"),
        ({"corner": (35, 7, 0)}, "outside the picture"),
        ({"corner": (5, 7, 0), "whole": (1, 60, 80)}, "drawn on 80 x 60 pixels"),
        ({"corner": (5, 7, 0), "whole": (1, 30, 40), "step": 0.5}, "resampled"),
    ],
)
@pytest.mark.slow
def test_a_segmentation_on_another_grid_is_refused(tmp_path, place, cause):
    slicer(tmp_path / "a.seg.nrrd", np.ones((1, 6, 8, 1)), [("LV", 0, 1)], **place)
    assert cause in areas(manifest(tmp_path, [("a.png", "a.seg.nrrd")]))[0]


@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", pydicom.uid.ExplicitVRLittleEndian),
        ("FRACTIONAL", pydicom.uid.ImplicitVRLittleEndian),
        ("LABELMAP", pydicom.uid.RLELossless),
        ("FRACTIONAL", pydicom.uid.JPEGLSLossless),
    ],
)
@pytest.mark.slow
def test_a_segs_frames_go_to_the_frames_that_they_cite(tmp_path, kind, syntax):
    labels = np.pad(
        np.random.default_rng(0).integers(3, size=(5, 7, 9)), ((0, 0), (2, 2), (2, 2))
    )  # 143 bits
    labels[[0, 2]], labels[3] = 0, labels[3] == 1
    masks = np.stack([labels == 1, labels == 2], axis=-1)
    source = cine(tmp_path / "cine.dcm", *labels.shape)
    stored = np.where(masks, 0.6, 0.4) if kind == "FRACTIONAL" else masks
    seg = dicom_seg(tmp_path / "seg.dcm", source, stored, ["LA", "LV"], kind, transfer_syntax_uid=syntax)
    assert np.array_equal(chordae.read(seg, of=source).array, labels)
    assert list(areas(manifest(tmp_path, [(source, seg)]), "LV")[0]) == [1, 4]
    assert "of another image" in areas(manifest(tmp_path, [(cine(source, *labels.shape), seg)]))[0]


def test_colours_are_listed_until_the_study_names_them(tmp_path):
    Image.open(MASKS / "colours.png").quantize(4).save(tmp_path / "palette.png")
    Image.open(MASKS / "colours.png").save(tmp_path / "blurred.jpg")
    for mask in ("palette.png", MASKS / "colours.png"):
        path = manifest(tmp_path, [(MASKS / "image.png", mask)])
        assert areas(path, "LA=#00F", "LV=Red", "wall=green") == [{0: [942, 4145, 1360]}]
    assert "(#ff0000, #00ff00, #0000ff): name each structure with its colour" in areas(path)[0]
    assert "none of the study's colours" in areas(path, "LV=yellow")[0]
    assert "JPEG" in areas(manifest(tmp_path, [(MASKS / "image.png", "blurred.jpg")]), "LV=red")[0]


@pytest.mark.parametrize("quality", [20, 95])
@pytest.mark.parametrize("other", [0, 40, 128, 200])
@pytest.mark.slow
def test_a_jpeg_is_cut_in_two_only_if_it_has_two_levels(tmp_path, quality, other):
    levels = np.array([0, 255, 0, other], np.uint8)[read_mask(MASKS / "mask.seg.nrrd")[-1][0]]
    Image.fromarray(levels).save(tmp_path / "mask.jpg", quality=quality)
    (found,) = examined(manifest(tmp_path, [(MASKS / "image.png", "mask.jpg")]))
    assert "holds the value" in found if other else (found[0][0] != EXPECTED).sum() < 10
