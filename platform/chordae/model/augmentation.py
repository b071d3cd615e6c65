"""The parameters of augmentation for ultrasound. `warping.augmented` applies them."""

from typing import Annotated

import numpy as np
from pydantic import Field

from chordae.core.params import Strict, added

Fraction = Annotated[float, Field(ge=0, le=1)]
Degrees = Annotated[float, Field(ge=0, le=180)]
Zoom = Annotated[float, Field(ge=0, le=0.5)]
_FIRST_DRAWS, _LATER_DRAWS = 6, 5


class Augmentation(Strict):
    """A base for a `model` section. Each clip has its own draw, which all its frames share."""

    rotation: Degrees = added(0.0)
    """The most that a training clip is turned either way, in degrees."""
    flip: Fraction = added(0.0)
    """The share of training clips that are mirrored."""
    brightness: Fraction = added(0.0)
    """The most that a training clip's gain changes, as a share."""
    zoom: Zoom = added(0.0)
    """The most that a training clip is zoomed, and shifted, as a share."""
    gamma: Fraction = added(0.0)
    """The most that a training clip's grey map bends, as the logarithm of its exponent."""
    depth_gain: Fraction = added(0.0)
    """The most that the gain changes between the middle of a training clip and its top or bottom."""
    shadow: Fraction = added(0.0)
    """The share of training clips that are dimmed along a ray from the probe, as behind a rib."""

    def jitter(self, rng: np.random.Generator) -> np.ndarray:
        """One clip's draws: float32, from -1 to 1."""
        # The later ones are drawn only if they are used, so that earlier studies see the same clips.
        later = _LATER_DRAWS if self.gamma or self.depth_gain or self.shadow else 0
        return np.pad(rng.uniform(-1, 1, _FIRST_DRAWS + later), (0, _LATER_DRAWS - later)).astype(np.float32)

    def describe_augmentation(self) -> str:
        """A sentence that starts with a space, or nothing."""
        changes = {
            f"rotation by up to {self.rotation:g}°": self.rotation,
            "zoom and shift": self.zoom,
            "mirroring": self.flip,
            "gain": self.brightness,
            "gamma": self.gamma,
            "gain by depth": self.depth_gain,
            "shadows": self.shadow,
        }
        used = ", ".join(change for change, amount in changes.items() if amount)
        return f" Training was augmented with {used}." if used else ""
