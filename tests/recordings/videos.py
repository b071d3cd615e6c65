"""Small recordings with known content."""

import av
import numpy as np
from PIL import Image

_QUICK = {"libx265": {"x265-params": "log-level=none", "preset": "veryfast"}, "libvpx": {"cpu-used": "8"}}


def drifting_frames(count=12, height=48, width=64, seed=0):
    """Smooth colour that survives compression, with no two frames alike and no symmetry."""
    coarse = np.random.default_rng(seed).integers(30, 226, (4, 5, 3), np.uint8)
    canvas = np.asarray(Image.fromarray(coarse).resize((width + 2 * count, height), Image.Resampling.BICUBIC))
    return np.stack([canvas[:, 2 * index : 2 * index + width] for index in range(count)])


def speckled_frames(count=40, height=480, width=640):
    """Grey and grainy, so that it compresses as ultrasound does."""
    grain = np.random.default_rng(0).rayleigh(50, (height // 3, width // 3 + count)).clip(0, 255)
    canvas = np.asarray(Image.fromarray(grain).resize((width + count, height)).convert("RGB"))
    return np.stack([canvas[:, index : index + width] for index in range(count)])


def write_video(
    path, frames, codec="libx264", pixels="yuv420p", adjust=None, first_pts=0, rate=25, times=None, **muxer
):
    with av.open(path, "w", container_options=muxer) as container:
        stream = container.add_stream(
            codec, rate, width=frames.shape[2], height=frames.shape[1], pix_fmt=pixels
        )
        stream.bit_rate = 2_000_000
        stream.options = _QUICK.get(codec, {})
        if adjust:
            adjust(stream)
        context = stream.codec_context
        for pts, rgb in zip(times or range(first_pts, first_pts + len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24").reformat(
                format=pixels,
                dst_color_range=context.color_range or None,
                dst_colorspace="ITU709" if context.colorspace == 1 else None,
            )
            frame.pts = pts
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def packet_spans(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)
