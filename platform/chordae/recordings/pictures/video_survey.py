"""Counts and times a video's frames. Headers miscount trimmed, fragmented and streamed videos."""

from dataclasses import dataclass
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from chordae.recordings.pictures.video_containers import Container, all_frames, frames_in, video_stream
from chordae.recordings.pictures.video_structure import DAMAGED, TRUNCATED
from chordae.recordings.pictures.video_timing import ticks_held
from chordae.recordings.recording import UnreadableRecordingError, bytes_at, check_limits


@dataclass(frozen=True)
class Survey:
    first: av.VideoFrame
    held: np.ndarray  # how many of the frames that are shown each stored one makes
    rate: float | None
    pixel: tuple[int, int]  # its width and height as stored, in any unit


@dataclass(frozen=True)
class _Packets:
    first: av.VideoFrame
    starts: list[int | None]  # of those that are shown, in the stream's time base
    end: int
    restarts: bool  # whether the clock ever runs back, as where two recordings were joined


def survey(file: BinaryIO, kind: Container) -> Survey:
    with video_stream(file, kind) as (container, stream):
        check_limits(stream.frames, stream.height, stream.width)
        packets = _packets(container, stream, file, kind)
        unit, stated = float(stream.time_base or 0), _stated_rate(stream, kind)
        pixel = (stream.sample_aspect_ratio or Fraction(1)).as_integer_ratio()
        are_frames = kind.lists_frames or _are_frames(packets, kind)
    starts = packets.starts if are_frames else _decoded_starts(file, kind)
    if kind.clock is None or None in starts or (packets.restarts and not kind.lists_frames):
        return Survey(packets.first, np.ones(len(starts), int), stated, pixel)
    times = np.sort(np.array(starts, float)) * unit
    held, rate = ticks_held(times, packets.end * unit)
    # A clock of milliseconds cannot tell 30 a second exactly. The header's rate is right if it fits.
    if stated and not kind.lists_frames and abs(held[:-1].sum() / stated - np.ptp(times)) < unit:
        rate = stated
    return Survey(packets.first, held, rate or stated, pixel)


def _packets(container: InputContainer, stream: av.VideoStream, file: BinaryIO, kind: Container) -> _Packets:
    first, stored, starts, order, end, after_last = None, 0, [], [], 0, 0
    is_vp8 = stream.codec_context.name == "vp8"
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise UnreadableRecordingError(TRUNCATED if kind.lists_frames else DAMAGED)
        if packet.size:
            if not (stored or packet.is_keyframe or kind.lists_frames):
                raise UnreadableRecordingError("a video whose first key frame is missing")
            stored, after_last = stored + 1, (packet.pos or 0) + packet.size
            check_limits(stored, 0, 0)
            is_hidden = is_vp8 and not memoryview(packet)[0] & 0x10  # it only serves to predict others
            if not (packet.is_discard or is_hidden):
                starts.append(start := packet.dts if kind.clock == "dts" else packet.pts)
                order.append(packet.dts)
                # A frame stored out of order may carry another's duration, so only the last one counts.
                end = (start or 0) + (1 if kind.demuxer == "avi" else packet.duration or 0)
        elif packet.pts is not None:
            end = max(end, packet.pts + (packet.duration or 0))
        if first is None:
            first = next(iter(frames_in(packet, stream)), None)
    if stored < sum(entry.size > 0 for entry in stream.index_entries):
        raise UnreadableRecordingError("frames missing from the video")
    if first is None or not starts:
        raise UnreadableRecordingError(DAMAGED if stored else "no frames")
    if kind.demuxer == "avi":
        end += _avi_empty_frames(file, after_last, stream.index)
    return _Packets(first, starts, end, bool((np.diff(np.array(order, float)) < 0).any()))


def _are_frames(packets: _Packets, kind: Container) -> bool:
    """A packet may be one field, or a frame that refers to one before the start."""
    known = [start for start in packets.starts if start is not None]
    is_whole = len(known) == len(packets.starts) and (kind.clock == "dts" or packets.first.pts == min(known))
    return is_whole and not packets.first.interlaced_frame


def _decoded_starts(file: BinaryIO, kind: Container) -> list[int | None]:
    starts = []
    for frame in all_frames(file, kind):
        starts.append(frame.pts)
        check_limits(len(starts), frame.height, frame.width)
    return starts


def _stated_rate(stream: av.VideoStream, kind: Container) -> float | None:
    if kind.clock is None:
        return float(stream.codec_context.framerate or 0) or None
    return float(stream.average_rate or stream.guessed_rate or 0) or None


def _avi_empty_frames(file: BinaryIO, offset: int, stream: int) -> int:
    """From the chunk at `offset` on. Each means that the frame before it stays, and FFmpeg passes it over."""
    count, names = 0, (b"%02ddc" % stream, b"%02ddb" % stream)
    while len(header := bytes_at(file, offset + offset % 2, 8)) == 8 and header[:4].isalnum():
        length = int.from_bytes(header[4:], "little")
        count += header[:4] in names and not length
        offset += offset % 2 + 8 + (4 if header[:4] in (b"LIST", b"RIFF") else length)  # a list is entered
    return count
