"""What the store holds for this pipeline: every frame of a recording, grey and stretched to a square."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from chordae.model.decoded import decoded_by
from chordae.model.paging import paged
from chordae.recordings.reading import open_recording
from chordae.recordings.sector import sector_of
from chordae_pipelines.echo_seg.params import Preparation


def masked_frames(path: Path, masking: str, numbers: Sequence[int] | None = None) -> Iterator[np.ndarray]:
    """These frames, or all, at their own size, as uint8 RGB."""
    sector = sector_of(path, masking)
    with open_recording(path) as recording:
        for frame in recording.frames(numbers or range(recording.facts.frames)):
            yield frame if sector is None else frame * sector


def decode(path: Path, preparation: Preparation) -> np.ndarray:
    """Uint8 (frames, size, size, 1)."""
    square = (preparation.size, preparation.size)
    frames = (Image.fromarray(frame).convert("L") for frame in masked_frames(path, preparation.mask))
    return paged(np.asarray(frame.resize(square, Image.Resampling.BILINEAR))[..., None] for frame in frames)


def _describe(preparation: Preparation) -> str:
    masked = {"all": "each recording", "dicom": "each DICOM file", "none": "no recording"}[preparation.mask]
    return (
        f"Every frame was made grey and stretched to {preparation.size} pixels a side. What lies outside the "
        f"scan sector was blacked out in {masked}."
    )


GREY_FRAMES = decoded_by(decode, _describe)
