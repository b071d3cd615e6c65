"""A beating four-chamber phantom with speckle and colour Doppler. It tests software, and is no anatomy."""

from dataclasses import dataclass

import numpy as np

from chordae.recordings.speckle import speckle

HEIGHT, WIDTH = 56, 72
# Each view turns the same heart by its own angle, in radians.
VIEWS = {"PSAX-GA": 0.7, "SUBCOSTAL": -0.9, "A4C": 0.0, "SUPRASTERNAL": -2.4, "PLAX": 1.2}

_HEART_RADIUS = 17  # pixels; places within the heart are in this unit, across and then down
_VENTRICLES, _ATRIA = ((-0.42, -0.35), (0.42, -0.35)), ((-0.4, 0.5), (0.4, 0.5))
_VESSELS = ((0.75, -0.95), (1.05, -0.65))
_INFLOW = (200, 30, 20)


@dataclass(frozen=True)
class Defect:
    """A gap in a wall, with a jet through it."""

    place: tuple[float, float]
    views: tuple[str, ...]  # which show it
    colour: tuple[int, int, int]
    systolic: float  # the share of its flow that comes in systole alone


DEFECTS = {
    "VSD": Defect((0.0, -0.4), ("A4C", "PLAX"), (230, 220, 60), 0.6),
    "ASD": Defect((0.0, 0.5), ("A4C", "SUBCOSTAL"), (50, 110, 250), 0.2),
    "PDA": Defect((0.9, -0.8), ("PSAX-GA", "SUPRASTERNAL"), (60, 220, 170), 0.0),
}


def draw_cine(
    rng: np.random.Generator, view: str, frames: int, defect: Defect | None, size: float, noise: float
) -> tuple[np.ndarray, tuple[float, float] | None]:
    """One beat as uint8 RGB (frames, HEIGHT, WIDTH, 3), and the defect's pixel as (row, column)."""
    angle, radius = VIEWS[view] + rng.normal(0, 0.15), _HEART_RADIUS * rng.uniform(0.85, 1.1)
    centre = complex(WIDTH / 2 + rng.normal(0, 2), 0.6 * HEIGHT + rng.normal(0, 1.5))
    to_pixels = radius * np.exp(1j * angle)
    down, across = np.mgrid[:HEIGHT, :WIDTH]
    place = ((across + 1j * down - centre) / to_pixels).astype(np.complex64)
    systole = (0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(frames) / frames + rng.random())))[:, None, None]

    def within(middle: tuple[float, float], width: object, height: object) -> np.ndarray:
        """1 inside the ellipse and 0 outside, with a soft edge."""
        distance = np.hypot((place.real - middle[0]) / width, (place.imag - middle[1]) / height)
        return np.clip(4 * (1.1 - distance), 0, 1)

    blood: np.ndarray | int = sum(
        within(each, 0.32 - 0.09 * systole, 0.48 - 0.08 * systole) for each in _VENTRICLES
    )
    blood += sum(within(each, 0.26 + 0.05 * systole, 0.24 + 0.05 * systole) for each in _ATRIA)
    blood += sum(within(each, 0.15, 0.15) for each in _VESSELS)
    flows = [(sum(within((x, 0.1), 0.14, 0.26) for x, _ in _VENTRICLES) * (1 - systole), _INFLOW)]
    if defect:
        blood += within(defect.place, 0.25, 0.14 * size)
        jet = within(defect.place, 0.3 * size, 0.17 * size) * (1 - defect.systolic * (1 - systole))
        flows.append((jet, defect.colour))
    echo = (45 + 95 * within((0, 0), 1.0, 1.05)) * (1 - 0.88 * np.clip(blood, 0, 1))
    grain = 1 + noise * (speckle(rng, (frames, HEIGHT, WIDTH), blur=(0, 0, 0.8)) - 1)
    cine = (rng.uniform(0.8, 1.2) * echo * grain + 8)[..., None]
    for flow, colour in flows:
        opacity = np.clip(flow * grain, 0, 1)[..., None]
        cine = (1 - opacity) * cine + opacity * np.array(colour)
    spot = centre + to_pixels * complex(*defect.place) if defect else None
    return (cine * _sector()[..., None]).clip(0, 255).astype(np.uint8), (
        spot.imag,
        spot.real,
    ) if spot else None


def _sector() -> np.ndarray:
    down, across = np.mgrid[:HEIGHT, :WIDTH]
    from_apex = down + 4 + 1j * (across - WIDTH / 2)
    return (abs(np.angle(from_apex)) < 0.66) & (abs(from_apex) < HEIGHT + 2) & (down > 1)
