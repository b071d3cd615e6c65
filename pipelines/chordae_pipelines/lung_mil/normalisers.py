"""The paper's feature conditioning, between the frozen encoder and the head.

Each takes features (members, cases, recordings, width) and the mask of real recordings. It returns features,
a scale and a shift, and leaves `features * scale + shift` for the head to fold into its weights.
"""

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional as F

from chordae_pipelines.lung_mil.params import NormaliserName

Affine = tuple[Tensor, Tensor, Tensor]  # the scale and the shift are (members, 1, width)
_EPSILON = 1e-5
_MOMENTUM = 0.1


class Normaliser(nn.Module):
    """Raw features."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()

    def adapt(self, member: int, features: Tensor) -> None:
        """`features` is (recordings, width), from this member's training patients."""

    def forward(self, features: Tensor, mask: Tensor) -> Affine:
        scale = torch.ones_like(features[:, 0, :1])
        return features, scale, torch.zeros_like(scale)


class Standardise(Normaliser):
    """Each feature to mean 0 and variance 1 over the training recordings."""

    mean: Tensor
    variance: Tensor
    is_scaler = True

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width)
        self.register_buffer("mean", torch.zeros(members, 1, width))
        self.register_buffer("variance", torch.ones(members, 1, width))

    def adapt(self, member: int, features: Tensor) -> None:
        self.mean[member] = mean = features.mean(dim=0)  # `var_mean` is not vectorised
        self.variance[member] = (features - mean).square_().mean(dim=0)

    def forward(self, features: Tensor, mask: Tensor) -> Affine:
        scale = (self.variance + _EPSILON).rsqrt()
        return features, scale, -self.mean * scale


class BatchNorm(Standardise):
    """Statistics of the batch's real recordings over all workers, so neither padding nor workers matter."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width)
        self.weight = nn.Parameter(torch.ones(members, 1, width))
        self.bias = nn.Parameter(torch.zeros(members, 1, width))

    def forward(self, features: Tensor, mask: Tensor) -> Affine:
        mean, variance = self._observe(features, mask) if self.training else (self.mean, self.variance)
        scale = self.weight * (variance + _EPSILON).rsqrt()
        return features, scale, self.bias - mean * scale

    def _observe(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        rows, real = features.detach().flatten(1, 2), mask.flatten(1)[:, None].float()
        with torch.autocast(features.device.type, enabled=False):
            count = _over_workers(real.sum(dim=-1, keepdim=True))
            mean = _over_workers(real @ rows) / count
            squares = _over_workers(real @ (rows - mean).square_())
        self.mean.lerp_(mean, _MOMENTUM)
        self.variance.lerp_(squares / (count - 1).clamp(min=1), _MOMENTUM)
        return mean, squares / count


class LayerNorm(Normaliser):
    """Each recording on its own, so it learns nothing of the data set."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width)
        self.weight = nn.Parameter(torch.ones(members, 1, width))
        self.bias = nn.Parameter(torch.zeros(members, 1, width))

    def forward(self, features: Tensor, mask: Tensor) -> Affine:
        # Copies, since ZeRO-3 takes a module's parameters away when its forward pass ends.
        return (
            F.layer_norm(features, features.shape[-1:], eps=_EPSILON),
            self.weight.clone(),
            self.bias.clone(),
        )


NORMALISERS: dict[NormaliserName, type[Normaliser]] = {
    "none": Normaliser,
    "standardise": Standardise,
    "batch_norm": BatchNorm,
    "layer_norm": LayerNorm,
}


def _over_workers(total: Tensor) -> Tensor:
    # The statistics count as constants, so no gradient has to cross the workers here.
    if distributed.is_initialized():
        distributed.all_reduce(total)
    return total
