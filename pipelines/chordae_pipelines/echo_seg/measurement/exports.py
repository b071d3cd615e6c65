"""What `chordae predict` writes for a series: masks, an overlay, the area curve, and the ED and ES frames."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from chordae.features.text_removal import shown_frames
from chordae.model.method import Pictures
from chordae.recordings.reading import open_recording, probe
from chordae.recordings.writing import mask_writer, video_writer
from chordae_pipelines.echo_seg.measurement.measuring import Measurement, measure
from chordae_pipelines.echo_seg.measurement.overlays import Canvas, area_curve
from chordae_pipelines.echo_seg.measurement.tables import recording_name
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import Structures

_MASKS = "masks.nii.gz"
_USUAL_RATE = 25.0  # frames a second, where the file states none


def measure_and_export(
    series: Series, masks: Iterable[np.ndarray], structures: Structures, pictures: Pictures
) -> Measurement:
    """`masks` are label maps."""
    canvas = Canvas(series, structures, pictures.caption)
    written = (_video if series.is_video else _stills)(series, masks, pictures, canvas)
    measurement = measure(series, written, structures)
    if series.is_video:
        folder = _folder(series.first, pictures)
        area_curve(measurement, pictures.caption).savefig(
            folder / "area.png", dpi=120, metadata={"Software": None}
        )
        if measurement.beat:
            _key_frames(series, {measurement.beat.ed: "ED", measurement.beat.es: "ES"}, pictures, canvas)
    return measurement


def mask_file(recording: Any, pictures: Path) -> Path:
    """Its folder is named after the file, in characters that are safe anywhere, and after its content."""
    stem = PurePosixPath(recording.path.removesuffix(".gz")).stem
    return pictures / f"{re.sub(r'[^A-Za-z0-9_-]', '_', stem)[:80]}-{recording_name(recording)}" / _MASKS


def _folder(recording: Any, pictures: Pictures) -> Path:
    folder = mask_file(recording, pictures.folder).parent
    folder.mkdir(exist_ok=True)
    return folder


def _labelled(series: Series, frame: int) -> np.ndarray | None:
    return series.annotation.labels(frame) if frame in series.annotation.edges else None


def _video(
    series: Series, masks: Iterable[np.ndarray], pictures: Pictures, canvas: Canvas
) -> Iterator[np.ndarray]:
    folder, source = _folder(series.first, pictures), pictures.sources / series.first.path
    facts, shape = probe(source), (len(series), *series.shape)
    with (
        mask_writer(folder / _MASKS, shape, series.spacing, facts.affine) as write_mask,
        video_writer(
            folder / "overlay.mp4", canvas.height, canvas.width, facts.frame_rate or _USUAL_RATE
        ) as show,
    ):
        frames = shown_frames(source, range(len(series)), pictures.preparation)
        for number, (frame, mask) in enumerate(zip(frames, masks, strict=True)):
            write_mask(canvas.structures.file_values[mask])
            show(canvas.draw(frame, mask, _labelled(series, number), f"Frame {number}."))
            yield mask


def _stills(
    series: Series, masks: Iterable[np.ndarray], pictures: Pictures, canvas: Canvas
) -> Iterator[np.ndarray]:
    for number, (recording, mask) in enumerate(zip(series.recordings, masks, strict=True)):
        folder, source = _folder(recording, pictures), pictures.sources / recording.path
        (frame,), affine = shown_frames(source, [0], pictures.preparation), probe(source).affine
        with mask_writer(folder / _MASKS, (1, *series.shape), series.spacing, affine) as write_mask:
            write_mask(canvas.structures.file_values[mask])
        Image.fromarray(canvas.draw(frame, mask, _labelled(series, number), "")).save(folder / "overlay.png")
        yield mask


def _key_frames(series: Series, phases: dict[int, str], pictures: Pictures, canvas: Canvas) -> None:
    """They are known only at the end, so they are read back."""
    folder, numbers = _folder(series.first, pictures), sorted(phases)
    frames = shown_frames(pictures.sources / series.first.path, numbers, pictures.preparation)
    with open_recording(folder / _MASKS) as masks:
        for number, frame, mask in zip(numbers, frames, masks.stored_values(numbers), strict=True):
            labels = np.searchsorted(canvas.structures.file_values, mask)
            drawn = canvas.draw(
                frame, labels, _labelled(series, number), f"{phases[number]}, frame {number}."
            )
            Image.fromarray(drawn).save(folder / f"{phases[number]}.png")
