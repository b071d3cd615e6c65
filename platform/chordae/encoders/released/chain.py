"""What the released networks share."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from chordae.encoders.encoder import (
    Encoder,
    Network,
    Preprocessing,
    UnusableEncoderError,
    frozen_encoder,
    load_strictly,
    require_matching_keys,
)

# An ECG has no pixels. Its preprocessing is in signals.py.
NO_PIXELS = Preprocessing((0.0,), (1.0,), "nearest")


class Chain(Network):
    """A stem, blocks and a pooling, one after another, so that fine-tuning can cut it after any block."""

    def __init__(
        self,
        library: str,
        config: dict[str, Any],
        stem: nn.Module,
        blocks: Iterable[nn.Module],
        pool: nn.Module,
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential(stem)  # in a list it counts as one layer, and is never cut
        self.blocks, self.pool = nn.Sequential(*blocks), pool
        self.architecture = {"library": library, "config": config}

    def adapt_to(self, size: int) -> None:
        """There is nothing to adapt: `required_preparation` allows one size."""

    def forward(self, inputs: Tensor) -> Tensor:
        return self.pool(self.blocks(self.stem(inputs)))


class Mean(nn.Module):
    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return x.mean(dim=self.axis)


def renamed(checkpoint: Any, under: str | None, renames: Mapping[str, str | None]) -> dict[str, Tensor]:
    """A checkpoint's weights, after each substitution in turn. Those that match a None are left out."""
    published = checkpoint.get(under) if under and isinstance(checkpoint, dict) else checkpoint
    if not isinstance(published, dict) or not all(isinstance(each, Tensor) for each in published.values()):
        raise UnusableEncoderError(
            f"the checkpoint holds no weights under the key {under}" if under else "it is no state dictionary"
        )
    weights = {}
    for key, tensor in published.items():
        for pattern, replacement in renames.items():
            if replacement is None and re.search(pattern, key):
                break
            key = re.sub(pattern, replacement or "", key)
        else:
            weights[key] = tensor
    return weights


def width_of(weights: Mapping[str, Tensor], key: str) -> int:
    require_matching_keys(missing={key} - weights.keys())
    return len(weights[key])


def assembled(
    build: Callable[[dict[str, Any]], Network],
    config: dict[str, Any],
    weights: Mapping[str, Tensor],
    preprocessing: Preprocessing,
) -> Encoder:
    try:
        with torch.device("meta"):
            model = build(config)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UnusableEncoderError(f"its sizes make no such network ({error})") from error
    load_strictly(model, weights)
    return frozen_encoder(model, preprocessing)
