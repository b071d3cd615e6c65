"""A cine whose pixel data is one stream of MPEG-2, H.264 or HEVC (PS3.5 8.2.5 to 8.2.11)."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset
from pydicom.encaps import generate_fragments, parse_basic_offsets

from chordae.recordings.pictures.video import open_video
from chordae.recordings.recording import Recording, RecordingFacts, UnreadableRecordingError


@dataclass(frozen=True)
class _DicomVideo:
    stream: io.BytesIO
    facts: RecordingFacts

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        with open_video(self.stream) as video:
            yield from video.frames(indices)

    stored_values = frames


def read_dicom_video(dataset: Dataset, stated: RecordingFacts) -> Recording:
    """What the data set states comes first. Converters only estimate the frames, so there may be more."""
    parse_basic_offsets(items := io.BytesIO(dataset.PixelData))
    with open_video(stream := io.BytesIO(b"".join(generate_fragments(items)))) as video:
        seen = video.facts
    if (seen.height, seen.width) != (stated.height, stated.width):
        raise UnreadableRecordingError("DICOM file whose video has another size than it states")
    if seen.frames < stated.frames:
        raise UnreadableRecordingError("DICOM file whose video has fewer frames than it states")
    # A frame time is that of the frames that are stored, and so misleads where some are held.
    rate = seen.frame_rate if seen.repeats else stated.frame_rate or seen.frame_rate
    aspect = stated.stated_aspect or seen.stated_aspect
    facts = replace(stated, frames=seen.frames, frame_rate=rate, stated_aspect=aspect, repeats=seen.repeats)
    return _DicomVideo(stream, facts)
