"""Volumes by Simpson's method of discs."""

from dataclasses import dataclass

import numpy as np

from chordae.evaluation.overlap import Spacing, border

DISCS = 20
_SAMPLES = 256  # along each chord
_CLEAR_TAPER = 0.05  # a skewness; that of CAMUS's cavities points the wrong way by up to 0.046


@dataclass(frozen=True)
class Discs:
    """A chamber in one view, in the unit of its spacing."""

    length: float  # from the middle of the mitral plane to the apex, or to the atrium's far wall
    diameters: np.ndarray  # from the base up

    def scaled(self, factor: float) -> "Discs":
        return Discs(self.length * factor, self.diameters * factor)


def volume(*views: Discs) -> float:
    """Two views give elliptical discs over the longer axis, and one gives round discs."""
    areas = np.pi / 4 * views[0].diameters * views[-1].diameters
    return float(areas.mean() * max(view.length for view in views))


def discs_of(mask: np.ndarray, spacing: Spacing) -> Discs:
    """The mask must not be empty. It may lie in any direction."""
    cavity = np.pad(mask[_box(mask)], 1)
    return _discs_along(cavity, spacing, *_long_axis(cavity, spacing))


def atrial_discs(atrium: np.ndarray, cavity: np.ndarray, spacing: Spacing) -> Discs:
    """An atrium can be round, so its axis runs from the middle of the mitral plane through its centre."""
    both = _box(atrium | cavity)
    atrium, cavity = np.pad(atrium[both], 1), np.pad(cavity[both], 1)
    points, valve = np.argwhere(atrium) * spacing, _long_axis(cavity, spacing)[0]
    direction = points.mean(axis=0) - valve
    direction /= max(np.linalg.norm(direction), 1e-9)
    places = (points - valve) @ direction
    return _discs_along(atrium, spacing, valve + places.min() * direction, valve + places.max() * direction)


def _discs_along(chamber: np.ndarray, spacing: Spacing, base: np.ndarray, apex: np.ndarray) -> Discs:
    direction = (apex - base) / max(np.linalg.norm(apex - base), 1e-9)
    # From edge to edge, where the outline's pixels have their centres half a pixel inside.
    margin = direction * np.linalg.norm(direction * spacing) / 2
    base, apex = base - margin, apex + margin
    reach = float(np.linalg.norm(np.multiply(chamber.shape, spacing)))
    along, step = np.linspace(-reach, reach, 2 * _SAMPLES + 1, retstep=True)
    centres = base + np.outer((np.arange(DISCS) + 0.5) / DISCS, apex - base)
    chords = centres[:, None] + np.outer(along, [-direction[1], direction[0]])  # (discs, samples, 2)
    inside = bilinear(chamber, chords / spacing)
    return Discs(float(np.linalg.norm(apex - base)), inside.sum(axis=1) * step)


def _box(mask: np.ndarray) -> tuple[slice, ...]:
    return tuple(slice(at[0], at[-1] + 1) for at in (np.flatnonzero(mask.any(axis)) for axis in (1, 0)))


def bilinear(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Float32, at (..., 2) rows and columns. The mask's edge must be empty, as all beyond it is."""
    rows, columns = np.moveaxis(points, -1, 0)
    rows, columns = rows.clip(0, mask.shape[0] - 1), columns.clip(0, mask.shape[1] - 1)
    top, left, padded = rows.astype(int), columns.astype(int), np.pad(mask, (0, 1))
    down, across = rows - top, columns - left
    upper, lower = (padded[at, left] * (1 - across) + padded[at, left + 1] * across for at in (top, top + 1))
    return (upper * (1 - down) + lower * down).astype(np.float32)


def _long_axis(cavity: np.ndarray, spacing: Spacing) -> tuple[np.ndarray, np.ndarray]:
    points, outline = np.argwhere(cavity) * spacing, np.argwhere(border(cavity)) * spacing
    centre = points.mean(axis=0)
    across, along = np.linalg.eigh((points - centre).T @ (points - centre))[1].T
    places = (points - centre) @ along
    skewness = (places**3).mean() / max(places.std() ** 3, 1e-9)
    # A cavity tapers towards its apex. Where it hardly does, the apex is up, as scanners show it.
    if (skewness > 0) if abs(skewness) > _CLEAR_TAPER else (along[0] < 0):
        along = -along
    corners = [outline[((outline - centre) @ (along + side * across)).argmax()] for side in (-1, 1)]
    base = np.mean(corners, axis=0)
    return base, outline[np.linalg.norm(outline - base, axis=1).argmax()]
