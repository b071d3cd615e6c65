import nibabel
import numpy as np
import pytest

from chordae.recordings import writing
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError


def test_a_real_sequence_starts_at_its_end_diastolic_frame_with_the_apex_up(real_data):
    stem = real_data / "camus-native" / "database_nifti" / "patient0001" / "patient0001_4CH"
    sequence, still = (stem.with_name(f"{stem.name}_{part}.nii.gz") for part in ("half_sequence", "ED"))
    facts, (frame,) = probe(sequence), read_frames(still)
    assert (facts.frames, facts.height, facts.width) == (20, 389, 549)
    assert facts.spacing == pytest.approx((0.308, 0.308))
    assert np.array_equal(read_frames(sequence, 2)[0], frame)
    assert np.count_nonzero(frame[20]) < np.count_nonzero(frame[280]) / 5


@pytest.mark.parametrize("name", ["scan.nii", "scan.nii.gz"])
def test_damage_and_values_that_are_no_grey_levels_are_refused(tmp_path, name):
    values, path = np.arange(240, dtype=np.float32).reshape(8, 6, 5), tmp_path / name
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), path)
    assert np.array_equal(read_frames(path)[..., 0], values.T)
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(UnreadableRecordingError, match="damaged"):
        probe(path)
    nibabel.save(nibabel.Nifti1Image(values / 240, np.eye(4)), path)
    with pytest.raises(UnreadableRecordingError, match="not grey levels"):
        probe(path)


def test_masks_too_long_for_the_first_version_are_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "Nifti1Header", nibabel.Nifti2Header)
    masks = np.arange(60).reshape(5, 4, 3) % 2
    with writing.mask_writer(tmp_path / "masks.nii.gz", masks.shape, None) as write:
        for mask in masks:
            write(mask)
    assert np.array_equal(read_frames(tmp_path / "masks.nii.gz")[..., 0], masks)
