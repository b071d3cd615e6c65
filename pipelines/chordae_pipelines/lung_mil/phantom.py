"""Draws a caricature of lung ultrasound. It exercises the software, and teaches nothing about lungs."""

from functools import partial

import numpy as np
from scipy.ndimage import map_coordinates

from chordae.recordings.speckle import speckle

# The tissue is drawn as the probe sees it, on beams by samples of depth, then fanned out to the screen.
_SAMPLES, _BEAMS = 96, 64
_DEPTH = np.linspace(0, 1, _SAMPLES)[:, None]  # 0 at the skin
_ACROSS = np.linspace(-1, 1, _BEAMS)[None, :]
_PROBE_RADIUS = 0.18
_LUNG = slice(_SAMPLES // 3, None)


def draw_clip(rng: np.random.Generator, frames: int, height: int, width: int, finding: bool) -> np.ndarray:
    """uint8 (frames, height, width): A-lines, or with `finding` a consolidation that casts B-lines."""
    gain, attenuation = rng.uniform(0.8, 1.5), rng.uniform(0.2, 0.8)
    pleura = rng.uniform(0.18, 0.3) + rng.uniform(-0.03, 0.03) * _ACROSS + 0.02 * _ACROSS**2
    coordinates = _fan(height, width, half_angle=rng.uniform(0.5, 0.62))
    healthy = _chest_wall(rng, pleura) + _a_lines(rng, pleura)
    # Drawn for every clip, so that what `rng` gives next does not depend on the finding.
    diseased = _with_finding(rng, healthy, pleura)
    echo = gain * (diseased if finding else healthy) * np.exp(-attenuation * _DEPTH)
    grain = partial(speckle, rng, (_SAMPLES, _BEAMS), blur=(0.5, 0.7))
    texture = grain()
    scans = (echo * (0.7 * texture + 0.3 * grain()) for _ in range(frames))
    clip = np.stack([map_coordinates(scan, coordinates, order=1) for scan in scans])
    return (255 * np.clip(clip, 0, 1)).astype(np.uint8)


def _with_finding(rng: np.random.Generator, healthy: np.ndarray, pleura: np.ndarray) -> np.ndarray:
    centre, width, severity = rng.uniform(-0.35, 0.35), rng.uniform(0.25, 0.4), rng.uniform(0.6, 1.0)
    b_lines = centre + np.array([-0.5, -0.17, 0.17, 0.5]) + rng.uniform(-0.06, 0.06, 4)
    echo = _with_consolidation(_with_b_lines(healthy, pleura, b_lines), pleura, centre, width)
    echo = severity * echo + (1 - severity) * healthy
    # A brighter picture compresses worse, so the file's size would give the label away.
    dimming = np.linalg.norm(healthy[_LUNG]) / np.linalg.norm(echo[_LUNG])
    return np.where(pleura + 0.03 < _DEPTH, dimming * echo, echo)


def _ridge(distance: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-((distance / width) ** 2))


def _chest_wall(rng: np.random.Generator, pleura: np.ndarray) -> np.ndarray:
    fascia = sum(0.25 * _ridge(_DEPTH - share * pleura, 0.012) for share in rng.uniform(0.1, 0.8, 3))
    return np.where(pleura > _DEPTH, 0.3 + fascia, 0.16) + 0.9 * _ridge(_DEPTH - pleura, 0.016)


def _a_lines(rng: np.random.Generator, pleura: np.ndarray) -> np.ndarray:
    """Echoes of the pleural line, at multiples of its depth."""
    fading = rng.uniform(0.55, 0.75)
    echoes = [fading ** (order - 1) * _ridge(_DEPTH - order * pleura, 0.016) for order in range(2, 6)]
    return np.sum(echoes, axis=0) * _ridge(_ACROSS, 0.9)


def _with_b_lines(echo: np.ndarray, pleura: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Bright rays from the pleura to the bottom of the screen, which erase the A-lines around them."""
    rays = np.max([_ridge(_ACROSS - position, 0.07) for position in positions], axis=0)
    erased = 0.85 * _ridge(_ACROSS - positions.mean(), 0.9)
    lung = (1 - erased) * echo + erased * 0.16 + 0.85 * rays
    return np.where(pleura + 0.02 < _DEPTH, lung, echo)


def _with_consolidation(echo: np.ndarray, pleura: np.ndarray, centre: float, width: float) -> np.ndarray:
    """A dark patch that breaks the pleural line, with a bright, ragged far border."""
    radius = np.hypot((_ACROSS - centre) / width, (_DEPTH - pleura) / (0.45 * width))
    radius += 0.1 * np.sin(25 * (_ACROSS - centre))
    patch = np.where(radius < 1, 0.08, echo) + 0.7 * _ridge(radius - 1, 0.15)
    return np.where(pleura - 0.03 < _DEPTH, patch, echo)


def _fan(height: int, width: int, half_angle: float) -> np.ndarray:
    """(2, height, width): each pixel's sample and beam, out of range beyond the sector."""
    down = np.arange(height)[:, None] / height * 1.06 + _PROBE_RADIUS - 0.04
    across = (np.arange(width)[None, :] - (width - 1) / 2) / height * 1.06
    sample = (np.hypot(down, across) - _PROBE_RADIUS) * (_SAMPLES - 1)
    beam = (np.arctan2(across, down) / half_angle + 1) / 2 * (_BEAMS - 1)
    return np.stack([sample, beam])
