"""Writes videos and masks. Each writer takes a frame at a time, so that length costs no memory."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from nibabel import Nifti1Header, Nifti2Header

from chordae.recordings.file_format import format_of
from chordae.recordings.formats import PICTURES
from chordae.recordings.pictures.nifti import header_for_masks
from chordae.recordings.reading import probe
from chordae.recordings.recording import Affine, Grid

Write = Callable[[np.ndarray], object]

_CODECS = {".mp4": "mpeg4", ".avi": "mjpeg"}


def write_video(path: Path, clip: np.ndarray, *, rate: int = 10, quantiser: int = 4) -> None:
    """A synthetic clip, with the same bytes on every machine. A lower `quantiser` keeps more detail.

    `clip` is uint8, grey (frames, height, width) or RGB.
    """
    layout = "yuv420p" if path.suffix == ".mp4" else "yuvj420p" if clip.ndim == 3 else "yuvj422p"
    quality = {"qmin": str(quantiser), "qmax": str(quantiser)}
    with _encoder(path, _CODECS[path.suffix], layout, clip.shape[1:3], rate, quality) as write:
        for frame in clip:
            write(frame)


@contextmanager
def video_writer(path: Path, height: int, width: int, rate: float) -> Iterator[Write]:
    """An MP4 that browsers play, from RGB frames. An odd side gains a black line, as H.264 needs."""
    size, quality = (height + height % 2, width + width % 2), {"crf": "20", "preset": "veryfast"}
    with _encoder(path, "libx264", "yuv420p", size, rate, quality) as write:
        yield lambda frame: write(np.pad(frame, ((0, height % 2), (0, width % 2), (0, 0))))


def mask_writer(
    path: Path, shape: tuple[int, int, int], spacing: tuple[float, float] | None, affine: Affine | None = None
) -> AbstractContextManager[Write]:
    """A .nii.gz of `shape`, which is (frames, height, width), laid out as CAMUS's are."""
    return _nifti_writer(path, _header(Grid(shape[::-1][: 3 if shape[0] > 1 else 2], affine, ()), spacing))


def mask_writer_for(
    source: Path, path: Path, spacing: tuple[float, float] | None
) -> AbstractContextManager[Write]:
    """A .nii.gz that a viewer lays on the recording `source`. `spacing` is for a format with no geometry."""
    if (known := format_of(source, PICTURES)) and known.name == "NIfTI":
        return _nifti_writer(path, header_for_masks(source))
    if (facts := probe(source)).grid:
        return _nifti_writer(path, _header(facts.grid, facts.spacing))
    return mask_writer(path, (facts.frames, facts.height, facts.width), spacing)


def _header(grid: Grid, spacing: tuple[float, float] | None) -> Nifti1Header:
    header = Nifti1Header() if max(grid.sizes) < 2**15 else Nifti2Header()
    header.set_data_shape(grid.sizes)
    down, across = spacing or (1.0, 1.0)
    placed = (
        np.array(grid.affine) if grid.affine else np.diag([-across, -down, 1, 1])
    )  # ITK's for no rotation
    header.set_qform(placed, "scanner")
    header.set_sform(placed, "scanner")
    header["pixdim"][4 : 4 + len(grid.later_steps)] = grid.later_steps
    if spacing and np.allclose(header.get_zooms()[:2], (across, down), rtol=0.01):
        header.set_xyzt_units("mm")
    return header


@contextmanager
def _nifti_writer(path: Path, header: Nifti1Header) -> Iterator[Write]:
    header.set_data_dtype(np.uint8)
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        header.write_to(file)
        yield lambda mask: file.write(mask.astype(np.uint8).tobytes())


@contextmanager
def _encoder(
    path: Path, codec: str, layout: str, size: tuple[int, int], rate: float, quality: dict[str, str]
) -> Iterator[Write]:
    # One thread and the bitexact flags keep the processor and the library's version out of the bytes.
    options = {"flags": "+bitexact", "threads": "1"} | quality
    with av.open(str(path.absolute()), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(codec, Fraction(rate).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width, stream.pix_fmt = *size, layout

        def write(frame: np.ndarray) -> None:
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "rgb24"))
            )

        yield write
        container.mux(stream.encode())
