import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest

from chordae.cohort import eligibility
from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.model.file_scoring import score_files
from chordae.model.saved import load_model
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from chordae.study.manifest_check import check_manifest
from chordae.tasks.data import Data
from chordae.tasks.manifest import examine_manifest
from recordings.samples import SAMPLES, item

CAUSES = {
    "volume.dcm": "a 3-D volume",
    "spectral-doppler.dcm": "a spectral Doppler trace",
    "m-mode.dcm": "an M-mode trace",
}
ENHANCED = "spacing/enhanced-us.dcm"
SCAN, M_MODE, SPECTRUM, ECG_STRIP = 1, 2, 3, 4


def test_validate_names_each_file_that_is_no_cine():
    with pytest.raises(InputError, match="every recording is excluded") as refusal:
        check_manifest(SAMPLES / "not-a-cine/manifest.csv", [], [], None)
    assert all(f"({name}): {cause}" in str(refusal.value) for name, cause in CAUSES.items())


def test_traces_beside_a_cine_are_counted_and_only_damage_trips_the_limit(tmp_path):
    shutil.copytree(SAMPLES / "not-a-cine", tmp_path, dirs_exist_ok=True)
    shutil.copy(SAMPLES / ENHANCED, tmp_path / "cine.dcm")
    manifest = tmp_path / "manifest.csv"
    pd.DataFrame({"patient_id": "P1", "path": ["cine.dcm", *CAUSES]}).to_csv(manifest, index=False)
    assert sum("would exclude" in line for line in check_manifest(manifest, [], [], None)) == 3
    cohort = Cohort.of(examine_manifest(read_manifest(manifest), tmp_path, Data(labels=()), ()))
    causes = cohort.recordings["unreadable"]
    flow = eligibility.flow_of(cohort, causes, eligibility.duplicates(cohort))
    assert [tuple(vars(step).values()) for step in flow[1:]] == [
        (f"After excluding {cause}", 1, 1, 3 - at) for at, cause in enumerate(sorted(CAUSES.values()))
    ]
    (tmp_path / "m-mode.dcm").write_bytes(b"")
    with pytest.raises(InputError, match="1 of 4 recordings cannot be read"):
        check_manifest(manifest, [], [], None)


def test_a_model_scores_an_examination_from_its_cine_whatever_traces_it_has(tmp_path):
    released = SAMPLES.parents[1] / "released" / "0.1.0"
    model = load_model(released / "models" / "echo-hmil")
    shutil.copytree(SAMPLES / "not-a-cine", tmp_path, dirs_exist_ok=True)
    shutil.copy(next((released / "recordings" / "echo-hmil").rglob("*.avi")), tmp_path / "cine.avi")

    def scored(*names):
        pd.DataFrame({"patient_id": "P1", "path": names}).to_csv(tmp_path / "manifest.csv", index=False)
        return score_files(model, read_manifest(tmp_path), tmp_path)

    whole, alone = scored("cine.avi", *CAUSES), scored("cine.avi")
    assert whole.predictions.filter(regex="^p_").notna().to_numpy().any()
    pd.testing.assert_frame_equal(whole.predictions, alone.predictions)
    assert all(cause in " ".join(whole.notes) for cause in CAUSES.values())


def region(kind, top, bottom, left=0, right=95):
    corners = {"MinY0": top, "MaxY1": bottom, "MinX0": left, "MaxX1": right}
    return item(RegionSpatialFormat=kind, **{f"RegionLocation{name}": at for name, at in corners.items()})


@pytest.mark.parametrize(
    ("regions", "modes", "cause"),
    [
        ([region(SCAN, 0, 20, 30, 60), region(SPECTRUM, 22, 71)], "0009", "spectral Doppler"),
        ([region(SCAN, 0, 30), region(SCAN, 0, 30), region(M_MODE, 32, 71)], "0023", "M-mode"),
        ([], "0004", "spectral Doppler"),
        ([], "0020", "M-mode"),
        ([], "0401", "volume"),
    ],
)
def test_a_trace_is_known_by_its_regions_or_else_its_type(edited, regions, modes, cause):
    tags = {"SequenceOfUltrasoundRegions": regions, "ImageType": ["ORIGINAL", "PRIMARY", "", modes]}
    with pytest.raises(UnreadableRecordingError, match=cause):
        probe(edited("not-a-cine/m-mode.dcm", **tags))


@pytest.mark.parametrize("beside", [M_MODE, SPECTRUM, ECG_STRIP])
def test_a_scan_above_a_smaller_trace_is_read_without_it(edited, beside):
    regions = [region(SCAN, 0, 49), region(beside, 50, 71)]
    assert probe(edited("not-a-cine/m-mode.dcm", SequenceOfUltrasoundRegions=regions)).region == (
        0,
        0,
        50,
        96,
    )


def test_a_volume_at_several_moments_is_no_cine(edited):
    def change(dataset):
        for frame in dataset.PerFrameFunctionalGroupsSequence[1::2]:
            frame.PlanePositionVolumeSequence[0].ImagePositionVolume = [0, 0, 0.5]

    with pytest.raises(UnreadableRecordingError, match="volume"):
        probe(edited(ENHANCED, change))


@pytest.mark.parametrize(("sample", "rate"), [(ENHANCED, 25), ("spacing/no-units.nii.gz", None)])
def test_a_spacing_is_found_where_writers_put_it(sample, rate):
    facts = probe(SAMPLES / sample)
    assert (*facts.spacing, facts.frame_rate) == pytest.approx((0.3, 0.4, rate))
    assert np.array_equal(read_frames(SAMPLES / sample), read_frames(SAMPLES / "spacing/expected.nii.gz"))


@pytest.mark.parametrize(("last", "spacing"), [(0.4, (0.3, 0.4)), (0.5, None)])
def test_frames_may_each_state_their_spacing_and_time_in_any_order(edited, last, spacing):
    def change(dataset):
        del dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence
        for at, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence):
            del frame.TemporalPositionSequence
            frame.FrameContentSequence = [item(FrameReferenceDateTime=f"20240310090000.{3 - at}")]
            frame.PixelMeasuresSequence = [item(PixelSpacing=[0.3, last if at == 3 else 0.4])]

    path = edited(ENHANCED, change)
    assert (probe(path).spacing, probe(path).frame_rate) == (spacing, pytest.approx(10))
    assert np.array_equal(read_frames(path), read_frames(SAMPLES / ENHANCED)[::-1])


@pytest.mark.parametrize(
    ("unit", "zooms", "spacing"),
    [
        ("meter", (0.0004, 0.0003), (0.3, 0.4)),
        ("micron", (400, 300), (0.3, 0.4)),
        ("unknown", (1, 0.5), (0.5, 1)),
        ("unknown", (400, 300), None),
        *((unit, (1, 1), None) for unit in ("unknown", "mm", "meter")),
    ],
)
def test_a_nifti_spacing_is_in_millimetres_and_the_default_is_none(tmp_path, unit, zooms, spacing):
    image = nibabel.Nifti1Image(np.zeros((4, 5), np.uint8), np.diag([*zooms, 1, 1]))
    image.header.set_xyzt_units(unit)
    nibabel.save(image, tmp_path / "scan.nii")
    assert probe(tmp_path / "scan.nii").spacing == pytest.approx(spacing)
