"""A beating left ventricle in an apical view, with speckle. It tests software, and is no anatomy.

The cavity is half an ellipsoid, so its volume is known: two thirds of π a b L.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from chordae.recordings.speckle import speckle

HEIGHT, WIDTH = 96, 80
SPACING = (1.4, 1.7)  # mm between rows, then columns
_WALL = 9.0  # mm
_ATRIUM = 21  # mm, half its length


@dataclass(frozen=True)
class Heart:
    length: float  # L, at end diastole, in mm
    half_widths: dict[str, float]  # a and b, by view
    ejection_fraction: float  # a proportion
    noise: float
    shadows: float  # the share of frames in which a rib hides part of a wall

    @property
    def end_diastolic_ml(self) -> float:
        return 2 / 3 * np.pi * self.length * float(np.prod(list(self.half_widths.values()))) / 1000

    @property
    def atrial_ml(self) -> float:
        return (
            4
            / 3
            * np.pi
            * _ATRIUM
            * float(np.prod([0.9 * each for each in self.half_widths.values()]))
            / 1000
        )


def draw_view(
    rng: np.random.Generator, heart: Heart, view: str, systole: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Uint8 frames and masks, both (frames, HEIGHT, WIDTH). `systole` is 0 at ED and 1 at ES.

    A mask has CAMUS's values: 1 for the cavity, 2 for the myocardium and 3 for the atrium.
    """
    remaining = (1 - heart.ejection_fraction * systole)[:, None, None]
    length, half_width = heart.length * remaining**0.2, heart.half_widths[view] * remaining**0.4
    down, across = np.mgrid[:HEIGHT, :WIDTH] * np.reshape(SPACING, (2, 1, 1))
    from_probe = (down + 6 + 1j * (across - WIDTH * SPACING[1] / 2)).astype(np.complex64)
    place = (from_probe - complex(rng.uniform(22, 30), rng.normal(0, 4))) * np.exp(1j * rng.normal(0, 0.12))
    above_base = length - place.real  # the apex stays still

    def ellipse(centre: object, half_length: object, width: object, aside: object = 0) -> np.ndarray:
        return np.hypot((above_base - centre) / half_length, (place.imag - aside) / width) < 1

    cavity = ellipse(0, length, half_width) & (above_base > 0)
    wall = ellipse(0, length + _WALL, half_width + _WALL) & (above_base > -3)
    atrium = ellipse(-24, _ATRIUM, 0.9 * heart.half_widths[view])
    blood = cavity | atrium
    if view == "4CH":  # the right ventricle, as a decoy
        blood |= ellipse(0.3 * length, 0.4 * length, 13, -half_width - _WALL - 12) & ~wall
    echo = ndimage.gaussian_filter(np.where(blood, 22.0, np.where(wall, 135.0, 70.0)), (0, 0.7, 0.7))
    bearing = np.angle(from_probe)
    for frame in np.flatnonzero(rng.random(len(systole)) < heart.shadows):
        hidden = np.exp(-(((bearing - rng.choice([-1, 1]) * rng.uniform(0.12, 0.32)) / 0.14) ** 4))
        echo[frame] += hidden * (22 - echo[frame])
    grain = 1 + heart.noise * (speckle(rng, echo.shape, blur=(0, 0.4, 0.7)) - 1)
    sector = (abs(bearing) < 0.62) & (abs(from_probe) < HEIGHT * SPACING[0] + 4)
    masks = np.select([cavity, wall & (above_base > 0), atrium], [1, 2, 3]).astype(np.uint8)
    return (rng.uniform(0.8, 1.2) * echo * grain * sector).clip(0, 255).astype(np.uint8), masks
