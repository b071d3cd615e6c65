"""MP4 and AVI videos, through PyAV."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from chordae.recordings.containers import avi_is_truncated, mp4_is_truncated
from chordae.recordings.recording import (
    MAX_FRAME_PIXELS,
    RecordingFacts,
    UnreadableRecordingError,
    check_limits,
)

_TRUNCATED, _DAMAGED = "truncated video", "damaged video"
# No protocol is allowed, so FFmpeg can read the open file that it is given and nothing else.
_CONTAINER_OPTIONS = {"protocol_whitelist": "none", "max_pixels": str(2 * MAX_FRAME_PIXELS)}
_DECODER_OPTIONS = {"err_detect": "crccheck+explode", "max_pixels": str(2 * MAX_FRAME_PIXELS)}


@dataclass(frozen=True)
class _Video:
    file: BinaryIO
    demuxer: str
    facts: RecordingFacts

    def frames(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        wanted, decoded = set(indices), 0
        with _stream_of(self.file, self.demuxer) as (container, stream):
            for frame in _decoded(container, stream):
                if decoded in wanted:
                    pixels = _as_displayed(frame)
                    if pixels.shape[:2] != (self.facts.height, self.facts.width):
                        raise UnreadableRecordingError("frames of different sizes")
                    yield pixels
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
        first, count = None, 0
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise UnreadableRecordingError(_TRUNCATED)
            count += bool(packet.size) and not packet.is_discard
            if first is None:
                first = next(iter(stream.decode(packet)), None)
        if first is None:
            raise UnreadableRecordingError("no frames")
        height, width, _ = _as_displayed(first).shape
        check_limits(count, height, width)
        rate = stream.average_rate or stream.guessed_rate
    yield _Video(file, demuxer, RecordingFacts(count, height, width, float(rate) if rate else None))


@contextmanager
def _stream_of(file: BinaryIO, demuxer: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    file.seek(0)
    try:
        with av.open(file, "r", demuxer, _CONTAINER_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.video:
                raise UnreadableRecordingError("no video stream")
            stream = container.streams.video[0]
            stream.codec_context.options = dict(_DECODER_OPTIONS)
            stream.codec_context.thread_count = 1
            yield container, stream
    except av.FFmpegError as error:
        raise UnreadableRecordingError(_DAMAGED) from error


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    for frame in container.decode(stream):
        if frame.is_corrupt:
            raise UnreadableRecordingError(_DAMAGED)
        yield frame


def _as_displayed(frame: av.VideoFrame) -> np.ndarray:
    return np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
