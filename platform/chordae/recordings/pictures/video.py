"""MP4 and AVI videos, through PyAV."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from chordae.recordings.pictures.video_containers import avi_empty_frames, avi_is_truncated, mp4_is_truncated
from chordae.recordings.pictures.video_timing import ticks_held
from chordae.recordings.recording import (
    MAX_SIDE,
    RecordingFacts,
    UnreadableRecordingError,
    aspect_of,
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
    held: np.ndarray  # how many of the frames that are shown each stored one makes

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        wanted = Counter(np.searchsorted(self.held.cumsum(), indices, side="right").tolist())
        # All are decoded, so that whether a video is refused never depends on which frames are asked for.
        decoded, converter = 0, VideoReformatter()
        with _stream_of(self.file, self.demuxer) as (container, stream):
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    raise UnreadableRecordingError(_DAMAGED)
                if (frame.height, frame.width) != self.stored_size:
                    raise UnreadableRecordingError("frames of different sizes")
                if decoded in wanted:
                    rgb = converter.reformat(frame, format="rgb24", threads=1)
                    yield from [self.orientation.apply(rgb.to_ndarray())] * wanted[decoded]
                decoded += 1
        if decoded != len(self.held):
            raise UnreadableRecordingError(_DAMAGED)

    stored_values = frames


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
        times, end, first = _times_and_first(container, stream, file)
        held, rate = ticks_held(times, end)
        count = int(held.sum(dtype=float))
        check_limits(count, first.height, first.width)
        rate = rate or float(stream.average_rate or stream.guessed_rate or 0) or None
        pixel = (stream.sample_aspect_ratio or Fraction(1)).as_integer_ratio()
    stored_size, orientation = (first.height, first.width), _orientation_of(first)
    height, width = stored_size[::-1] if orientation.transposed else stored_size
    aspect = aspect_of(*(pixel[::-1] if orientation.transposed else pixel))
    facts = RecordingFacts(count, height, width, rate, stated_aspect=aspect, repeats=count - len(held))
    yield _Video(file, demuxer, facts, stored_size, orientation, held)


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


def _times_and_first(
    container: InputContainer, stream: av.VideoStream, file: BinaryIO
) -> tuple[np.ndarray, float, av.VideoFrame]:
    """When each frame that is shown starts, and when the last one ends, in seconds.

    Headers miscount trimmed and fragmented videos, so the packets are counted.
    """
    is_avi = container.format.name == "avi"  # which has no time but a chunk's place in the file
    first, stored, spans, after_last = None, 0, [], 0
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise UnreadableRecordingError(_TRUNCATED)
        if packet.size:
            stored, after_last = stored + 1, (packet.pos or 0) + packet.size
            if not packet.is_discard:
                spans.append(((packet.dts if is_avi else packet.pts) or 0, packet.duration or 0))
        if first is None:
            first = next(iter(stream.decode(packet)), None)
    if stored < sum(entry.size > 0 for entry in stream.index_entries):
        raise UnreadableRecordingError("frames missing from the video")
    if first is None or not spans:
        raise UnreadableRecordingError(_DAMAGED if stored else "no frames")
    starts, (last_start, last_duration) = np.sort([start for start, _ in spans]), spans[-1]
    # A frame stored out of order may carry another's duration, so only the last one stored counts.
    end = last_start + (1 + avi_empty_frames(file, after_last, stream.index) if is_avi else last_duration)
    unit = float(stream.time_base or 0)
    return starts * unit, end * unit, first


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
