"""How FFmpeg is to read each container of the table of formats, and how far its packets can be trusted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, Literal

import av
from av.container import InputContainer
from av.stream import Disposition

from chordae.recordings.pictures import video_structure as structure
from chordae.recordings.recording import MAX_SIDE, UnreadableRecordingError

# For a stream that is larger than its container says. Decoders count their own padding too.
_PIXEL_LIMIT = {"max_pixels": str((MAX_SIDE + 128) ** 2)}
_DECODING = {"err_detect": "crccheck+explode", "trans_color": "0"}  # what a GIF leaves clear is black


@dataclass(frozen=True)
class Container:
    demuxer: str
    fault: Callable[[BinaryIO, int], str | None] | None = None
    clock: Literal["pts", "dts"] | None = "pts"  # a packet's field with its time. None: the rate is steady
    lists_frames: bool = False  # whether its index has every frame, and each packet is one


CONTAINERS = {
    "MP4": Container("mp4", structure.mp4_fault, lists_frames=True),
    "AVI": Container("avi", structure.avi_fault, "dts", lists_frames=True),
    "Matroska": Container("matroska", structure.matroska_fault),
    "Windows Media": Container("asf", structure.asf_fault, "dts"),
    "Flash Video": Container("flv", structure.flv_fault),
    "Ogg": Container("ogg", structure.ogg_fault),
    "GIF": Container("gif", structure.gif_fault),
    # Only some of its frames carry a time, and FFmpeg guesses the others'.
    "MPEG program stream": Container("mpeg", structure.program_stream_fault, None),
    "MPEG transport stream": Container("mpegts", structure.transport_stream_fault),
    "Bare MPEG-1 or MPEG-2": Container("mpegvideo", clock=None),
    "Bare H.264": Container("h264", clock=None),
    "Bare HEVC": Container("hevc", clock=None),
}


@contextmanager
def video_stream(file: BinaryIO, kind: Container) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    file.seek(0)
    # With the demuxer named and no protocol allowed, FFmpeg reads this open file and nothing else.
    options = {"protocol_whitelist": "none"} | _PIXEL_LIMIT
    try:
        with av.open(file, "r", kind.demuxer, options, metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.disposition & Disposition.attached_pic:
                raise UnreadableRecordingError("no video stream")
            if stream.codec_context is None:
                raise UnreadableRecordingError("unknown video codec")
            stream.codec_context.options = _DECODING | _PIXEL_LIMIT
            stream.codec_context.thread_count = 1  # extraction already runs a process on each core
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        raise UnreadableRecordingError(structure.DAMAGED) from error


def frames_in(packet: av.Packet, stream: av.VideoStream) -> list[av.VideoFrame]:
    """An empty packet with a time holds the frame before it, as in Theora. One without ends the stream."""
    return stream.decode(packet) if packet.size or packet.pts is None else []


def all_frames(file: BinaryIO, kind: Container) -> Iterator[av.VideoFrame]:
    with video_stream(file, kind) as (container, stream):
        for packet in container.demux(stream):
            yield from frames_in(packet, stream)
