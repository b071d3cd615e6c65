"""The paper's feature conditioning, between the frozen encoder and the head.

Each maps features (members, cases, recordings, width) and a mask of the real recordings to the same shape.
"""

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional as F

from chordae_pipelines.lung_mil.params import NormaliserName

_EPSILON = 1e-5
_MOMENTUM = 0.1


class Normaliser(nn.Module):
    """Raw features."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()

    def adapt(self, member: int, features: Tensor) -> None:
        """`features` is (recordings, width), from this member's training patients."""

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        return features


class Standardise(Normaliser):
    """Each feature to mean 0 and variance 1 over the training recordings."""

    mean: Tensor
    variance: Tensor

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width)
        self.register_buffer("mean", torch.zeros(members, 1, 1, width))
        self.register_buffer("variance", torch.ones(members, 1, 1, width))

    def adapt(self, member: int, features: Tensor) -> None:
        self.variance[member], self.mean[member] = torch.var_mean(features, dim=0, correction=0)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        return _standardised(features, self.mean, self.variance)


class BatchNorm(Standardise):
    """Statistics of the batch's real recordings over all workers, so neither padding nor workers matter."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width)
        self.affine = _Affine(members, width)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        if not self.training:
            return self.affine(super().forward(features, mask))
        real = mask[..., None].to(features.dtype)
        count = _batch_total(real)
        mean = _batch_total(features * real) / count
        squares = _batch_total(((features - mean) * real).square())
        self.mean.lerp_(mean, _MOMENTUM)
        self.variance.lerp_(squares / (count - 1).clamp(min=1), _MOMENTUM)
        return self.affine(_standardised(features, mean, squares / count))


class LayerNorm(Normaliser):
    """Each recording on its own, so it learns nothing of the data set."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__(members, width)
        self.affine = _Affine(members, width)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        return self.affine(F.layer_norm(features, features.shape[-1:], eps=_EPSILON))


NORMALISERS: dict[NormaliserName, type[Normaliser]] = {
    "none": Normaliser,
    "standardise": Standardise,
    "batch_norm": BatchNorm,
    "layer_norm": LayerNorm,
}


class _Affine(nn.Module):
    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(members, 1, 1, width))
        self.bias = nn.Parameter(torch.zeros(members, 1, 1, width))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.bias, x, self.weight)


def _standardised(features: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    return (features - mean).mul_((variance + _EPSILON).rsqrt())


def _batch_total(values: Tensor) -> Tensor:
    # The features are frozen, so no gradient has to cross the workers here.
    total = values.sum(dim=(1, 2), keepdim=True)
    if distributed.is_initialized():
        distributed.all_reduce(total)
    return total
