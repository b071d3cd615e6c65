"""Frames, masked as the `prepare` section says."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from chordae.features import text_removal_revision_1
from chordae.features.params import PicturePreparation
from chordae.recordings.masking import masked_frames
from chordae.recordings.reading import is_dicom, open_recording
from chordae.recordings.recording import Recording


def prepared_frames(
    path: Path, recording: Recording, numbers: Sequence[int], preparation: PicturePreparation
) -> Iterator[np.ndarray]:
    """For a model: these frames of the open `recording`, at their own size, as uint8 RGB."""
    if preparation.mask == "none" or (_masks_dicom_alone(preparation) and not is_dicom(path)):
        return recording.frames(numbers)
    return (text_removal_revision_1.masked_frames if preparation.revision == 1 else masked_frames)(
        path, recording, numbers
    )


def shown_frames(path: Path, numbers: Sequence[int], preparation: PicturePreparation) -> Iterator[np.ndarray]:
    """For a picture that people see. It has no text, even where revision 1 leaves the model some."""
    with open_recording(path) as recording:
        if preparation.mask == "none":
            yield from recording.frames(numbers)
        else:
            yield from masked_frames(path, recording, numbers, require_scan=False)


def describe_masking(preparation: PicturePreparation) -> str:
    if preparation.mask == "none":
        return "Burned-in text was left in the recordings."
    where = "DICOM file" if _masks_dicom_alone(preparation) else "recording"
    return f"Burned-in text was masked in each {where}."


def _masks_dicom_alone(preparation: PicturePreparation) -> bool:
    return (preparation.mask, preparation.revision) == ("dicom", 1)
