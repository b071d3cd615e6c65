"""Finds a study's structures in a mask that is a picture: by their values, or by their colours."""

from collections.abc import Iterator, Sequence

import numpy as np

from chordae.core.errors import first_few
from chordae.recordings.masks.colours import colours_called, colours_in, is_grey, pixels_of
from chordae.recordings.pictures.bit_depth import USUAL_DEPTHS
from chordae.recordings.recording import Recording
from chordae.tasks.masks.faults import LABELS, LEFT_OUT, FaultError, Notes
from chordae.tasks.masks.params import Masks

_WHITES = {2**bits - 1 for bits in USUAL_DEPTHS}
_MOST_COLOURS = 16


def label_map_masks(
    file: Recording, frames: Sequence[int], params: Masks, notes: Notes
) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame's are bool (structures, height, width). A blank frame of a sequence is not labelled."""
    words = [params.drawn_as.get(name, ()) for name in params.values]
    colours = [[colour for word in each for colour in colours_called(word)] for each in words]
    only_colours = all(colours) and bool(params.without_values)
    read = file.frames if only_colours else file.stored_values  # a palette's colours, or its indices
    for frame, pixels in zip(frames, read(frames), strict=True):
        if len(frames) > 1 and not pixels.any():
            continue
        if pixels.dtype == bool:
            yield frame, pixels[None]
        elif not only_colours and (pixels.ndim == 2 or is_grey(pixels)):
            yield frame, _by_value(pixels if pixels.ndim == 2 else pixels[..., 0], params)
        else:
            yield frame, _by_colour(pixels, colours, notes) if all(colours) else _in_one_colour(pixels)


def _by_value(grey: np.ndarray, params: Masks) -> np.ndarray:
    values = set(np.flatnonzero(np.bincount(grey.ravel())).tolist())
    known = {0, *params.values.values(), *params.others}
    if values == {0, white := max(values)} and white in _WHITES - known:
        return (grey == white)[None]
    for name in params.without_values:
        raise FaultError(
            LABELS, f"the mask has values and no names: give the value of {name}, as in --label {name}=1"
        )
    if unlisted := sorted(values - known):
        raise FaultError(LABELS, f"the mask holds the value {unlisted[0]}, which data.masks does not list")
    return np.stack([grey == value for value in params.values.values()])


def _by_colour(pixels: np.ndarray, colours: list[list[str]], notes: Notes) -> np.ndarray:
    held = _few_colours(pixels)
    chosen = [[colour for colour in each if colour in held] for each in colours]
    if held and not any(chosen):
        raise FaultError(LABELS, f"the mask has none of the study's colours, only {first_few(held)}")
    masks = np.zeros((len(colours), *pixels.shape[:2]), bool)
    for mask, each in zip(masks, chosen, strict=True):
        for colour in each:
            if colour not in held:
                raise FaultError(LABELS, f"two structures have the colour {colour}")
            mask |= pixels_of(held.pop(held.index(colour)), pixels)
    notes |= {(LEFT_OUT, colour) for colour in held}
    return masks


def _in_one_colour(pixels: np.ndarray) -> np.ndarray:
    painted = pixels.max(axis=-1) > 0
    if np.ptp(pixels[painted], axis=0).any():
        held = _few_colours(pixels)
        raise FaultError(
            LABELS,
            f"the mask has several colours ({', '.join(held)}): name each structure with its colour, as in "
            f"--label 'cavity={held[0]}' or --label cavity=red",
        )
    return painted[None]


def _few_colours(pixels: np.ndarray) -> list[str]:
    if len(held := colours_in(pixels)) > _MOST_COLOURS:
        raise FaultError(
            LABELS,
            f"the mask has several colours, {len(held):,} in all, as JPEG compression and smoothing leave: "
            "save it as a PNG with one colour or grey level for each structure",
        )
    return list(held)
