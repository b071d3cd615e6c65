"""Test-time augmentation: a network's mean output over fixed views of its input.

It lies inside the network, so development scores, test scores and an exported graph all have it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn


def _unchanged(tensor: Tensor) -> Tensor:
    return tensor


class View(NamedTuple):
    """`View()` is the input as it is. Both functions must be exportable, and draw nothing at random."""

    apply: Callable[[Tensor], Tensor] = _unchanged
    undo: Callable[[Tensor], Tensor] = _unchanged  # brings an output back, as a mask of a mirrored frame


class ViewAveraging(nn.Module):
    """It has no state, so it leaves a network's saved weights as they are."""

    def __init__(self, views: Sequence[View] = ()) -> None:
        super().__init__()
        self.views = tuple(views) or (View(),)

    def forward(self, network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """In training, simply `network(x)`."""
        if self.training:
            return network(x)
        outputs = [view.undo(network(view.apply(x))) for view in self.views]
        return torch.stack(outputs).mean(dim=0) if len(outputs) > 1 else outputs[0]


@contextmanager
def first_views_only(network: nn.Module) -> Iterator[None]:
    """For scores that only draw a curve, and are not worth a pass for each view."""
    views = {module: module.views for module in network.modules() if isinstance(module, ViewAveraging)}
    for module, own in views.items():
        module.views = own[:1]
    yield
    for module, own in views.items():
        module.views = own
