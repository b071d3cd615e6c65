"""What `chordae predict` writes for a series: masks, an overlay, the area curve, and the ED and ES frames."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from chordae.features.text_removal import shown_frames
from chordae.model.method import Pictures
from chordae.recordings.reading import open_recording, probe
from chordae.recordings.writing import video_writer
from chordae_pipelines.echo_seg.measurement.mask_files import as_written, folder_for, mask_file
from chordae_pipelines.echo_seg.measurement.measuring import Measurement, measure
from chordae_pipelines.echo_seg.measurement.overlays import Canvas, area_curve
from chordae_pipelines.echo_seg.series import Series
from chordae_pipelines.echo_seg.structures import Structures

_USUAL_RATE = 25.0  # frames a second, where the file states none


def measure_and_export(
    series: Series, masks: Iterable[np.ndarray], structures: Structures, pictures: Pictures
) -> Measurement:
    """`masks` are label maps."""
    canvas = Canvas(series, structures, pictures.caption)
    masks = as_written(series, masks, structures, pictures)
    written = (_video if series.is_video else _stills)(series, masks, pictures, canvas)
    measurement = measure(series, written, structures)
    if series.is_video:
        folder = folder_for(series.first, pictures)
        area_curve(measurement, pictures.caption).savefig(
            folder / "area.png", dpi=120, metadata={"Software": None}
        )
        if measurement.beat:
            _key_frames(series, {measurement.beat.ed: "ED", measurement.beat.es: "ES"}, pictures, canvas)
    return measurement


def _labelled(series: Series, frame: int) -> np.ndarray | None:
    return series.annotation.labels(frame) if frame in series.annotation.edges else None


def _video(
    series: Series, masks: Iterable[np.ndarray], pictures: Pictures, canvas: Canvas
) -> Iterator[np.ndarray]:
    folder, source = folder_for(series.first, pictures), pictures.sources / series.first.path
    rate = probe(source).frame_rate or _USUAL_RATE
    with video_writer(folder / "overlay.mp4", canvas.height, canvas.width, rate) as show:
        frames = shown_frames(source, range(len(series)), pictures.preparation)
        for number, (frame, mask) in enumerate(zip(frames, masks, strict=True)):
            show(canvas.draw(frame, mask, _labelled(series, number), f"Frame {number}."))
            yield mask


def _stills(
    series: Series, masks: Iterable[np.ndarray], pictures: Pictures, canvas: Canvas
) -> Iterator[np.ndarray]:
    for number, (recording, mask) in enumerate(zip(series.recordings, masks, strict=True)):
        folder, source = folder_for(recording, pictures), pictures.sources / recording.path
        (frame,) = shown_frames(source, [0], pictures.preparation)
        Image.fromarray(canvas.draw(frame, mask, _labelled(series, number), "")).save(folder / "overlay.png")
        yield mask


def _key_frames(series: Series, phases: dict[int, str], pictures: Pictures, canvas: Canvas) -> None:
    """They are known only at the end, so they are read back."""
    folder, numbers = folder_for(series.first, pictures), sorted(phases)
    frames = shown_frames(pictures.sources / series.first.path, numbers, pictures.preparation)
    with open_recording(mask_file(series.first, pictures.folder)) as masks:
        for number, frame, mask in zip(numbers, frames, masks.stored_values(numbers), strict=True):
            labels = np.searchsorted(canvas.structures.file_values, mask)
            drawn = canvas.draw(
                frame, labels, _labelled(series, number), f"{phases[number]}, frame {number}."
            )
            Image.fromarray(drawn).save(folder / f"{phases[number]}.png")
