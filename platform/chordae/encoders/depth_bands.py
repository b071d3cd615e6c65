"""An image encoder's activations before its last layer, pooled so that their depth in the picture is kept.

The last layer is the one most fitted to photographs, and a mean over the whole picture cannot tell the chest
wall from the lung beneath it.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from chordae.encoders.encoder import Encoder, Network, identity_of
from chordae.encoders.front import Front

_BANDS = 3


class DepthBands(Network):
    """Each channel's mean in the top, middle and bottom third of the picture: (images, 3 x channels)."""

    def __init__(self, whole: Network) -> None:
        super().__init__()
        self.front = Front(whole, last=1)
        self.architecture, self.required_preparation = whole.architecture, whole.required_preparation

    def adapt_to(self, size: int) -> None:
        self.front.adapt_to(size)

    def fold_batch_norms(self) -> None:
        self.front.fold_batch_norms()

    def forward(self, images: Tensor) -> Tensor:
        maps = _as_maps(self.front(images)).float()
        rows = maps.shape[2]
        bands = [
            maps[:, :, at * rows // _BANDS : math.ceil((at + 1) * rows / _BANDS)] for at in range(_BANDS)
        ]
        return torch.cat([band.mean(dim=(2, 3)) for band in bands], dim=1)


def by_depth_band(encoder: Encoder) -> Encoder:
    """A video encoder is left as it is, and so is one that a study trained, whose last layer learnt most."""
    if encoder.model.takes_clips or encoder.trained_on:
        return encoder
    identity = identity_of({"encoder": encoder.identity, "depth bands": _BANDS}, None, {})
    return replace(encoder, model=DepthBands(encoder.model).eval(), identity=identity)


def _as_maps(activations: Tensor) -> Tensor:
    """(images, channels, rows, columns). The pictures are square, which tells the layouts apart."""
    if activations.ndim == 2:
        return activations[..., None, None]
    if activations.ndim == 3:  # tokens, of which a class token and any registers come first
        side = math.isqrt(activations.shape[1])
        return activations[:, -(side**2) :].mT.unflatten(2, (side, side))
    return activations if activations.shape[2] == activations.shape[3] else activations.movedim(3, 1)
