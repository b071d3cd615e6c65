"""How unlike the training examinations an examination is. The paper asks for this, and has none."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_COMPONENTS, _CELLS = 16, 4
APPEARANCE_WIDTH = 3 * _CELLS**2


def appearance(pixels: Tensor) -> Tensor:
    """(clips, 3, T, H, W) -> (clips, APPEARANCE_WIDTH): brightness, motion and colour, on a coarse grid.

    A trained network discards whatever its task does not need, and can take plain noise for a normal heart.
    This descriptor is not learnt, so it keeps such things.
    """
    grey, colour = pixels.mean(dim=1), pixels.amax(dim=1) - pixels.amin(dim=1)
    maps = torch.stack([grey.mean(dim=1), grey.std(dim=1, correction=0), colour.mean(dim=1)], dim=1)
    return F.adaptive_avg_pool2d(maps, _CELLS).flatten(1)


class Novelty(nn.Module):
    """A Mahalanobis distance under probabilistic PCA, which a few examinations suffice to estimate.

    It is scaled so that 1 is the limit. Examinations that the network never trained on set that limit, as a
    conformal quantile, since the training examinations look more familiar than any new one will.
    """

    centre: Tensor
    axes: Tensor
    variances: Tensor  # along each axis, then in each remaining direction
    limit: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        components = min(_COMPONENTS, width - 1)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("axes", torch.zeros(components, width))
        self.register_buffer("variances", torch.ones(components + 1))
        self.register_buffer("limit", torch.ones(()))

    def fit(self, training: Tensor, held_out: Tensor, share: float) -> None:
        """Both are (cases, width). With fewer than 1 / share - 1 held out, the farthest sets the limit."""
        self.centre.copy_(training.mean(dim=0))
        _, singular, axes = torch.linalg.svd((training - self.centre).double(), full_matrices=False)
        variances, kept = singular**2 / len(training), min(len(self.axes), len(training) // 2)
        self.axes.zero_()[:kept] = axes[:kept]
        self.variances.fill_(variances[kept:].sum() / (len(self.centre) - kept))
        self.variances[:kept] = variances[:kept]
        self.variances.clamp_(min=1e-6 * float(variances[0]) + 1e-12)
        rank = min(math.ceil((len(held_out) + 1) * (1 - share)), len(held_out))
        self.limit.copy_(self._distance(held_out).kthvalue(rank).values.clamp(min=1e-6))

    def forward(self, descriptors: Tensor) -> Tensor:
        return self._distance(descriptors) / self.limit

    def _distance(self, descriptors: Tensor) -> Tensor:
        centred = descriptors - self.centre
        along = centred @ self.axes.T
        rest = (centred - along @ self.axes).square().sum(dim=1, keepdim=True)
        return (torch.cat([along.square(), rest], dim=1) / self.variances).sum(dim=1).sqrt()
