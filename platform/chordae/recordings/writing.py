"""Writes a synthetic clip as a video, with the same bytes on every machine."""

from pathlib import Path

import av
import numpy as np

_CODECS = {".mp4": "mpeg4", ".avi": "mjpeg"}


def write_video(path: Path, clip: np.ndarray, *, rate: int = 10, quantiser: int = 4) -> None:
    """`clip` is uint8, grey (frames, height, width) or RGB. A lower `quantiser` keeps more detail."""
    grey = clip.ndim == 3
    # One thread and the bitexact flags keep the processor and the library's version out of the bytes.
    options = {"flags": "+bitexact", "threads": "1", "qmin": str(quantiser), "qmax": str(quantiser)}
    with av.open(str(path), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(_CODECS[path.suffix], rate=rate, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = clip.shape[1:3]
        stream.pix_fmt = "yuv420p" if path.suffix == ".mp4" else "yuvj420p" if grey else "yuvj422p"
        for frame in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray" if grey else "rgb24")))
        container.mux(stream.encode())
