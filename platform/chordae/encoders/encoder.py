"""The one interface to every encoder."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor, nn

from chordae.core.errors import first_few
from chordae.recordings.geometry import Interpolation


class UnusableEncoderError(Exception):
    """The text is the cause alone; whoever knows the encoder's name adds it."""


@dataclass(frozen=True)
class Preprocessing:
    """As published with the weights. Mean and std are per channel, of pixels scaled to 0..1."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    interpolation: Interpolation

    def normalised(self, pixels: Tensor) -> Tensor:
        """Uint8 (..., height, width, 3) to float32 (..., 3, height, width), channels last in memory."""
        mean, std = torch.tensor([self.mean, self.std], device=pixels.device)
        return ((pixels / 255 - mean) / std).movedim(-1, -3)


class Network(nn.Module):
    """Maps images (batch, 3, size, size), or clips (batch, frames, 3, size, size), to (batch, width)."""

    takes_clips = False
    required_preparation: Mapping[str, object] = {}
    """The values of the `prepare` section that its weights were made for, if they allow no others."""
    architecture: dict[str, Any]
    """JSON from which the network can be built again, with no weights and no path."""

    def adapt_to(self, size: int) -> None:
        """Accept frames of `size` pixels a side, or raise `UnusableEncoderError`."""
        raise NotImplementedError

    def fold_batch_norms(self) -> None:
        """Merge batch norms into the convolutions before them, where the order of layers is known."""

    def stored_weights(self) -> dict[str, Tensor]:
        """Under names that later releases of its library will still read."""
        return self.state_dict()

    def load_stored(self, weights: dict[str, Tensor]) -> None:
        load_strictly(self, weights)


@dataclass(frozen=True, eq=False)
class Encoder:
    model: Network
    preprocessing: Preprocessing
    identity: str
    """SHA-256 of the weights, the architecture and the preprocessing, wherever they came from."""
    trained_on: frozenset[str] = frozenset()
    """Digests of the recordings that a study trained it on."""


def frozen_encoder(model: Network, preprocessing: Preprocessing) -> Encoder:
    weights = frozen(model).stored_weights()
    return Encoder(model, preprocessing, identity_of(model.architecture, asdict(preprocessing), weights))


def frozen(model: Network) -> Network:
    model.float().eval().requires_grad_(False)
    # Weights mapped from a file would change with it, and their alignment changes the last bits of a product.
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.clone(memory_format=torch.contiguous_format)
    return model


def identity_of(architecture: object, preprocessing: object, weights: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps([architecture, preprocessing], sort_keys=True).encode())
    for name, tensor in sorted(weights.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def load_strictly(model: nn.Module, weights: Mapping[str, Tensor], *, copy: bool = False) -> None:
    """Every key and shape must match. The model takes the tensors themselves, unless it is to `copy` them."""
    expected = model.state_dict()
    shared = expected.keys() & weights.keys()
    require_matching_keys(
        missing=expected.keys() - shared,
        unexpected=weights.keys() - shared,
        misshapen=[key for key in shared if expected[key].shape != weights[key].shape],
        not_finite=[key for key in shared if not weights[key].isfinite().all()],
    )
    model.load_state_dict(weights, assign=not copy)


def require_matching_keys(**faults: Collection[str]) -> None:
    found = [f"{fault.replace('_', ' ')} {first_few(sorted(keys))}" for fault, keys in faults.items() if keys]
    if found:
        raise UnusableEncoderError(f"the weights do not match the architecture: {'; '.join(found)}")


def require_whole_patches(size: int, patch: int) -> None:
    # A patch embedding would drop the right and bottom edges without a word.
    if size % patch:
        raise UnusableEncoderError(f"the size must be a multiple of its patch size, {patch}")
