"""Reads one mask, and describes it for `chordae inspect`."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ImageColor

from chordae.core.errors import InputError
from chordae.recordings.inspection import Inspection
from chordae.recordings.masks.colours import colours_in, is_grey
from chordae.recordings.masks.reading import MaskFiles
from chordae.recordings.masks.segments import MisfitMaskError, Picture, Segments, require_fit
from chordae.recordings.previews import FRAMES_SHOWN, contact_sheet
from chordae.recordings.reading import evenly_spaced, open_recording, probe
from chordae.recordings.recording import MAX_BYTES_READ, RecordingFacts, UnreadableRecordingError

_TINTS = np.array([*map(ImageColor.getrgb, ("red", "lime", "dodgerblue", "yellow", "magenta", "cyan"))])
_OPACITY = 0.4
_VALUES_LISTED = 20


def inspect_mask(file: Path, of: Path | None) -> Inspection:
    try:
        recording = probe(of) if of else None
    except UnreadableRecordingError as error:
        raise InputError(f"{of}: {error}.") from error
    picture = Picture(of, recording.frames, recording.height, recording.width) if of and recording else None
    try:
        facts, names, values = read_mask(file, picture)
    except UnreadableRecordingError as error:
        way_out = ". Name its recording with --of" * (isinstance(error, MisfitMaskError) and not of)
        raise InputError(f"{file}: {error}{way_out}.") from error
    labelled = np.flatnonzero(values.reshape(len(values), -1).any(axis=1)).tolist()
    lines = [f"mask        {facts.frames} x {facts.height} x {facts.width}: frames, height and width"]
    lines += [f"labelled    {len(labelled)} of those frames"] * (facts.frames > 1)
    lines += _value_lines(values, names)[:_VALUES_LISTED]

    below = of if recording and recording.frames == facts.frames else None
    lines += ["It outlines one of the recording's frames, so --png draws it on black."] * (below != of)

    def draw(out: BinaryIO) -> None:
        shown = [labelled[at] for at in evenly_spaced(len(labelled), FRAMES_SHOWN)] or [0]
        contact_sheet(_tinted(values[shown], below, shown), (recording or facts).pixel_aspect).save(
            out, "PNG"
        )

    spacing = facts.spacing or (recording.spacing if recording else None)
    return Inspection(values, recording.frame_rate if recording else None, spacing, lines, draw)


def read_mask(
    file: Path, picture: Picture | None = None
) -> tuple[RecordingFacts, dict[int, str], np.ndarray]:
    """With the names of its values. They are (frames, height, width), or RGB if the mask is in colours."""
    with MaskFiles().open(file, picture) as mask:
        facts = mask.facts
        if picture:
            require_fit(facts, picture)
        if facts.frames * facts.height * facts.width > MAX_BYTES_READ:
            raise UnreadableRecordingError(f"more than {MAX_BYTES_READ // 2**30} GiB once decoded")
        values = np.stack(list(mask.stored_values(range(facts.frames))))
    values = values[..., 0] if values.ndim == 4 and is_grey(values) else values
    return (
        facts,
        mask.names if isinstance(mask, Segments) else {},
        values.astype(np.result_type(values, np.uint8)),
    )


def _value_lines(values: np.ndarray, names: dict[int, str]) -> list[str]:
    if values.ndim == 4:
        return [f"{colour:<11} {pixels:,} pixels" for colour, pixels in colours_in(values).items()]
    found, counts = np.unique(values[values > 0], return_counts=True)
    pixels = dict.fromkeys(names, 0) | dict(zip(found.tolist(), counts.tolist(), strict=True))
    return [
        f"value {value:<5} {count:,} pixels" + f" of {names.get(value)}" * (value in names)
        for value, count in pixels.items()
    ]


def _tinted(values: np.ndarray, of: Path | None, frames: list[int]) -> np.ndarray:
    """RGB, on the recording's frames or on black."""
    colours = (
        values
        if values.ndim == 4
        else _TINTS[(values.astype(int) - 1) % len(_TINTS)] * (values > 0)[..., None]
    )
    if not of:
        return colours.astype(np.uint8)
    try:
        with open_recording(of) as recording:
            below = np.stack(list(recording.frames(frames)))
    except UnreadableRecordingError as error:
        raise InputError(f"{of}: {error}.") from error
    opacity = _OPACITY * colours.any(axis=-1, keepdims=True)
    return (below * (1 - opacity) + colours * opacity).round().astype(np.uint8)
