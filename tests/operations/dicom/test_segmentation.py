"""Masks as DICOM SEG, read back by highdicom, by other implementations, and by training."""

import highdicom
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydicom import Dataset, dcmread, uid

from chordae.cohort.manifest import read_manifest
from chordae.model.optional.findings import MaskFile, Segment
from chordae.operations.dicom.instances import Algorithm, NewSeries
from chordae.operations.dicom.segmentation import segmentation_of
from chordae.operations.dicom.sources import NotWritableError, read_source
from chordae.recordings.writing import mask_writer
from chordae.tasks.data import Data
from chordae.tasks.masks.annotations import Annotation
from chordae.tasks.masks.params import Masks
from support.dicom_results import errors_in, run_tool, write_source
from support.phantoms import cohort_in

ALGORITHM = Algorithm("heart", "3", "echo-seg", "ab" * 32, synthetic=False)


def written(folder, values, structures, shape=None, **tags):
    """The SEG of masks that hold `values`, and its source."""
    cine = np.zeros((*(shape or values.shape), 3), np.uint8)
    source = write_source(folder / "cine.dcm", cine, **tags)
    with mask_writer(folder / "masks.nii.gz", values.shape, None) as write:
        list(map(write, values))
    segments = [Segment(name, value) for name, value in structures.items()]
    masks = MaskFile("cine.dcm", folder / "masks.nii.gz", segments)
    instance, _ = segmentation_of(masks, read_source(source), NewSeries(ALGORITHM))
    instance.save_as(folder / "seg.dcm", enforce_file_format=True)
    return folder / "seg.dcm", dcmread(source)


def label_maps(path, source):
    seg, frames = highdicom.seg.segread(path), source.get("NumberOfFrames", 1)
    if frames == 1:
        return seg.get_pixels_by_source_instance([source.SOPInstanceUID], combine_segments=True)
    return seg.get_pixels_by_source_frame(source.SOPInstanceUID, range(1, frames + 1), combine_segments=True)


def at_times(*offsets):
    """The tags of an enhanced image, which has a frame of reference and may store its frames in any order."""
    groups = [Dataset() for _ in offsets]
    for group, offset in zip(groups, offsets, strict=True):
        group.TemporalPositionSequence = [Dataset()]
        group.TemporalPositionSequence[0].TemporalPositionTimeOffset = offset
    return {
        "SOPClassUID": uid.EnhancedUSVolumeStorage,
        "FrameOfReferenceUID": "1.2.9",
        "PerFrameFunctionalGroupsSequence": groups,
    }


@settings(max_examples=10)
@given(st.integers(1, 4), st.integers(3, 13), st.integers(3, 13), st.integers(1, 3))
@example(3, 5, 7, 2)
def test_every_pixel_comes_back_whatever_the_size(tmp_path_factory, frames, height, width, count):
    labels = np.random.default_rng(0).integers(0, count + 1, (frames, height, width))
    structures = {f"part{number}": 5 * number for number in range(1, count + 1)}
    assert np.array_equal(
        label_maps(*written(tmp_path_factory.mktemp("seg"), 5 * labels, structures)), labels
    )


@pytest.mark.parametrize("frames", [1, 3])
def test_other_implementations_find_no_error(tmp_path, frames):
    labels = np.random.default_rng(0).integers(0, 3, (frames, 9, 11))
    path, _ = written(tmp_path, labels, {"wall": 1, "Höhle": 2, "absent": 3}, LossyImageCompression="00")
    assert errors_in(path) == []
    assert run_tool("dcmdump", "+P", "SegmentLabel", path)[1].count("[Höhle]") == 1


def test_frames_are_cited_as_they_are_stored(tmp_path):
    labels = np.eye(3, dtype=int)[:, :, None].repeat(4, axis=2)
    path, source = written(tmp_path, labels, {"mask": 1}, **at_times(0.2, 0.0, 0.1))
    assert np.array_equal(label_maps(path, source), labels[[2, 0, 1]])
    assert dcmread(path).SourceImageSequence[0].ReferencedSOPClassUID == uid.EnhancedUSVolumeStorage
    assert errors_in(path) == []


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_old_scanners_header_costs_no_seg(tmp_path):
    labels, retired = np.eye(3, dtype=int)[:, :, None], "1.2.840.10008.5.1.4.1.1.3"
    lossy = {"LossyImageCompression": "01", "LossyImageCompressionRatio": "10.5"}
    _, source = written(tmp_path, labels, {"mask": 1}, SOPClassUID=retired, InstitutionName="Clinic", **lossy)
    stored = (cine := tmp_path / "cine.dcm").read_bytes()
    cine.write_bytes(stored.replace(b"10.5", b"10:1").replace(b"LO\x06\x00Clinic", b"UL\x06\x00Clinic"))
    masks = MaskFile("cine.dcm", tmp_path / "masks.nii.gz", [Segment("mask", 1)])
    seg, _ = segmentation_of(masks, read_source(cine), NewSeries(ALGORITHM))
    assert (seg.LossyImageCompression, seg.LossyImageCompressionRatio) == ("01", "10:1")
    assert seg.SourceImageSequence[0].ReferencedSOPClassUID == retired
    assert seg.StudyInstanceUID == source.StudyInstanceUID


def test_masks_of_another_shape_are_never_tied_to_a_source(tmp_path):
    with pytest.raises(NotWritableError, match="differ in size or number"):
        written(tmp_path, np.zeros((2, 6, 4), int), {"mask": 1}, shape=(2, 4, 6))


@pytest.mark.parametrize(
    ("masks", "frames", "tags"),
    [
        (Masks(), 1, {}),
        (Masks(label=2, others=(1, 3)), 3, {}),
        (Masks(structures={"myocardium": 2, "左心房" * 13: 3}), 3, at_times(0.2, 0.0, 0.1)),
    ],
)
def test_it_serves_as_a_mask_for_training(tmp_path, masks, frames, tags):
    labels = np.random.default_rng(0).integers(0, len(masks.values) + 1, (frames, 21, 30))
    labels[:, [0, -1]] = 0  # a mask that covers the edge is taken to be inverted
    written(tmp_path, np.array([0, *masks.values.values()])[labels], masks.values, **tags)
    (tmp_path / "manifest.csv").write_text("patient_id,path,mask_path\nA,cine.dcm,seg.dcm\n")
    cohort = cohort_in(read_manifest(tmp_path), tmp_path, Data(labels=(), masks=masks))
    annotation = Annotation.parse(cohort.recordings["annotation"].item())
    assert np.array_equal([annotation.labels(frame) for frame in range(frames)], labels)
