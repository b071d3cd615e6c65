"""An invented heart: a dipole whose waves are Gaussians, seen from the twelve leads."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

RATE, SAMPLES = 500, 5000
_LIMB_ANGLES, _CHEST_ANGLES = np.radians([0, 60]), np.radians([115, 90, 65, 45, 25, 0])
# (8, 3): leads I, II and V1 to V6, as directions towards the left, the feet and the front.
_DIRECTIONS = np.array(
    [[np.cos(angle), np.sin(angle), 0] for angle in _LIMB_ANGLES]
    + [[1.4 * np.cos(angle), 0.2, 1.4 * np.sin(angle)] for angle in _CHEST_ANGLES]
)


@dataclass(frozen=True)
class Intervals:
    """In milliseconds. Fibrillation has no PR interval."""

    rr: int
    pr: int | None
    qrs: int
    qt: int


def draw_intervals(rng: np.random.Generator, burden: Mapping[str, float]) -> Intervals:
    """`burden` is how ill each part of the heart is, in standard deviations."""
    rr = int(np.clip(rng.normal(830 - 70 * burden["pump"], 90), 420, 1400))
    fibrillation = burden["right"] + rng.normal() > 1.7
    qrs = int(np.clip(rng.normal(96 + 14 * burden["pump"], 7), 66, 170))
    qt = int(rng.normal(400 + 10 * burden["wall"], 14) * np.sqrt(rr / 1000))
    return Intervals(rr, None if fibrillation else int(rng.normal(160, 18)), qrs, qt)


def draw_ecg(rng: np.random.Generator, burden: Mapping[str, float], intervals: Intervals) -> np.ndarray:
    """Millivolts (12, samples), in the standard order."""
    time = np.arange(SAMPLES) * 1000 / RATE
    beats = np.cumsum(rng.normal(1, 0.02 if intervals.pr else 0.2, 30) * intervals.rr) - 1500
    axis = np.radians(50 + 28 * burden["right"] + rng.normal(0, 10))
    ventricle = np.array([np.cos(axis), np.sin(axis), -0.4 + 0.25 * burden["right"]])
    voltage = np.exp(0.3 * burden["wall"] - 0.25 * burden["fluid"] + rng.normal(0, 0.08))
    # Each wave's centre from the onset of the QRS complex, its width, and its dipole in millivolts.
    waves = [
        (0.15 * intervals.qrs, 0.09 * intervals.qrs, np.array([-0.12, 0, 0.15])),
        (0.5 * intervals.qrs, 0.13 * intervals.qrs, 1.1 * voltage * ventricle),
        (0.85 * intervals.qrs, 0.1 * intervals.qrs, np.array([-0.15, -0.15, -0.3])),
        (intervals.qt - 90, 42, (0.25 - 0.13 * burden["pump"]) * np.array([0.8, 0.6, 0.4])),
        *([(45 - intervals.pr, 20, np.array([0.07, 0.1, 0.02]))] if intervals.pr else []),
    ]
    dipole, beats = np.zeros((3, SAMPLES)), np.sort(beats)
    for centre, width, direction in waves:
        after = beats.searchsorted(time - centre)
        nearest = np.abs(time - beats.take([after - 1, after], mode="clip") - centre).min(axis=0)
        dipole += direction[:, None] * np.exp(-0.5 * (nearest / width) ** 2)
    wander = rng.normal(0, 0.1, (8, 1)) * np.sin(time / rng.uniform(500, 1200) + rng.uniform(0, 6, (8, 1)))
    one, two, *chest = _DIRECTIONS @ dipole + wander + rng.normal(0, 0.012, (8, SAMPLES))
    return np.array([one, two, two - one, -(one + two) / 2, one - two / 2, two - one / 2, *chest])
