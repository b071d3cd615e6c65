"""A recording's frames without their burned-in text."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from chordae.recordings.burned_in_text.sector import Scan, find_scan
from chordae.recordings.reading import evenly_spaced, read_frames
from chordae.recordings.recording import NotAScan, Recording, RecordingFacts, UnreadableRecordingError

# Always the same ones, so that a frame is masked alike whichever others are asked for.
_FRAMES_LOOKED_AT = 8
_BYTES_HELD = 2**27  # frames that need more are decoded a second time


def masked_frames(
    path: Path, recording: Recording, numbers: Sequence[int], *, require_scan: bool = True
) -> Iterator[np.ndarray]:
    """These frames of the open `recording`, at their own size, as uint8 RGB."""
    facts = recording.facts
    looked_at = evenly_spaced(facts.frames, _FRAMES_LOOKED_AT)
    both = sorted({*looked_at, *numbers})
    frames: Iterable[np.ndarray]
    if len(both) * facts.height * facts.width * 3 <= _BYTES_HELD:
        held = dict(zip(both, recording.frames(both), strict=True))
        sample, frames = np.stack([held[number] for number in looked_at]), map(held.pop, numbers)
    else:
        sample, frames = read_frames(path, _FRAMES_LOOKED_AT), recording.frames(numbers)
    scan = _required_scan(sample, facts) if require_scan else find_scan(sample, facts.region)
    return iter(frames) if scan.kept.all() else _painted_out(frames, scan)


def mask_in_place(frames: np.ndarray, facts: RecordingFacts) -> float:
    """For every frame of a recording, already read. Returns the share of the picture that was painted out."""
    scan = _required_scan(frames[evenly_spaced(len(frames), _FRAMES_LOOKED_AT)], facts)
    for slot, frame in zip(frames, _painted_out(frames, scan), strict=True):
        slot[...] = frame
    return 1 - float(scan.kept.mean())


def _required_scan(sample: np.ndarray, facts: RecordingFacts) -> Scan:
    scan = find_scan(sample, facts.region)
    if not scan.kept.any():
        raise UnreadableRecordingError(NotAScan.PAGE if facts.frames == 1 else "a video with no scan sector")
    return scan


def _painted_out(frames: Iterable[np.ndarray], scan: Scan) -> Iterator[np.ndarray]:
    """In the background's own grey, so that nothing shows where text has been."""
    kept = scan.kept[..., None].repeat(3, axis=-1)  # broadcasting over three channels is slow
    paint = ~kept * np.uint8(scan.black)
    return (frame * kept + paint for frame in frames)
