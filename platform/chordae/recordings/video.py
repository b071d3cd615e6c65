"""MP4 and AVI videos, through PyAV."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from chordae.recordings.containers import avi_is_truncated, mp4_is_truncated
from chordae.recordings.recording import (
    MAX_SIDE,
    RecordingFacts,
    UnreadableRecordingError,
    check_limits,
)

_TRUNCATED, _DAMAGED = "truncated video", "damaged video"
# For a stream that is larger than its container says. Decoders count their own padding too.
_PIXEL_LIMIT = {"max_pixels": str((MAX_SIDE + 128) ** 2)}


@dataclass(frozen=True)
class _Orientation:
    """How stored pixels are turned for display: rows and columns swapped, then each perhaps reversed."""

    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[:: self.row_step, :: self.column_step]


@dataclass(frozen=True)
class _Video:
    file: BinaryIO
    demuxer: str
    facts: RecordingFacts
    stored_size: tuple[int, int]
    orientation: _Orientation

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        # All are decoded, so that whether a video is refused never depends on which frames are asked for.
        wanted, decoded, converter = set(indices), 0, VideoReformatter()
        with _stream_of(self.file, self.demuxer) as (container, stream):
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    raise UnreadableRecordingError(_DAMAGED)
                if (frame.height, frame.width) != self.stored_size:
                    raise UnreadableRecordingError("frames of different sizes")
                if decoded in wanted:
                    rgb = converter.reformat(frame, format="rgb24", threads=1)
                    yield self.orientation.apply(rgb.to_ndarray())
                decoded += 1
        if decoded != self.facts.frames:
            raise UnreadableRecordingError(_DAMAGED)


def open_mp4(file: BinaryIO) -> AbstractContextManager[_Video]:
    return _open(file, "mp4", mp4_is_truncated(file))


def open_avi(file: BinaryIO) -> AbstractContextManager[_Video]:
    return _open(file, "avi", avi_is_truncated(file))


@contextmanager
def _open(file: BinaryIO, demuxer: str, truncated: bool) -> Iterator[_Video]:
    if truncated:
        raise UnreadableRecordingError(_TRUNCATED)
    with _stream_of(file, demuxer) as (container, stream):
        check_limits(stream.frames, stream.height, stream.width)
        count, first = _count_and_first(container, stream)
        check_limits(count, first.height, first.width)
        rate = stream.average_rate or stream.guessed_rate
    stored_size, orientation = (first.height, first.width), _orientation_of(first)
    height, width = stored_size[::-1] if orientation.transposed else stored_size
    facts = RecordingFacts(count, height, width, float(rate) if rate else None)
    yield _Video(file, demuxer, facts, stored_size, orientation)


@contextmanager
def _stream_of(file: BinaryIO, demuxer: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    file.seek(0)
    # With the demuxer named and no protocol allowed, FFmpeg reads this open file and nothing else.
    options = {"protocol_whitelist": "none"} | _PIXEL_LIMIT
    try:
        with av.open(file, "r", demuxer, options, metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise UnreadableRecordingError("no video stream")
            if stream.codec_context is None:
                raise UnreadableRecordingError("unknown video codec")
            stream.codec_context.options = {"err_detect": "crccheck+explode"} | _PIXEL_LIMIT
            stream.codec_context.thread_count = 1  # extraction already runs a process on each core
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        raise UnreadableRecordingError(_DAMAGED) from error


def _count_and_first(container: InputContainer, stream: av.VideoStream) -> tuple[int, av.VideoFrame]:
    """Headers miscount trimmed and fragmented videos, so the packets are counted."""
    first, stored, shown = None, 0, 0
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise UnreadableRecordingError(_TRUNCATED)
        if packet.size:
            stored, shown = stored + 1, shown + (not packet.is_discard)
        if first is None:
            first = next(iter(stream.decode(packet)), None)
    if stored < sum(entry.size > 0 for entry in stream.index_entries):
        raise UnreadableRecordingError("frames missing from the video")
    if first is None:
        raise UnreadableRecordingError(_DAMAGED if stored else "no frames")
    return shown, first


def _orientation_of(frame: av.VideoFrame) -> _Orientation:
    # The whole matrix is read, since `frame.rotation` mistakes a mirror for a turn.
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return _Orientation()
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
    if a and d and not (b or c):
        return _Orientation(False, d, a)
    if b and c and not (a or d):
        return _Orientation(True, b, c)
    raise UnreadableRecordingError("rotated by other than a right angle")
