"""Test-time augmentation: a frame as it is, and turned either way."""

from functools import partial

from torch import Tensor

from chordae.model.view_averaging import View
from chordae.model.warping import warped

_TURN = 0.1  # radians
_SCALE = 1.1  # zoomed out so far that a turned frame loses no corner


def _turned(angle: float, scale: float, maps: Tensor) -> Tensor:
    """(..., size, size), all alike."""
    planes = maps.reshape(1, -1, *maps.shape[-2:])
    return warped(planes, *maps.new_tensor([[angle], [scale], [0], [0]])).reshape(maps.shape)


TEST_VIEWS = (
    View(),
    *(View(partial(_turned, turn, _SCALE), partial(_turned, -turn, 1 / _SCALE)) for turn in (_TURN, -_TURN)),
)
