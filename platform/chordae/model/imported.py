"""Someone else's checkpoint, as a model with no study behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae.core.params import Strict
from chordae.encoders.encoder import UnusableEncoderError, load_strictly
from chordae.encoders.weight_files import read_weights
from chordae.model.ensemble import Ensemble
from chordae.tasks.data import Data


@dataclass(frozen=True)
class Imported:
    data: Data  # its `dataset` is the one that the model was trained on
    preparation: Strict
    ensemble: Ensemble
    covariates: dict[str, bool]  # whether each is a number


def load_checkpoint(network: nn.Module, path: Path, under: str) -> None:
    """The state is the whole file, or its entry `under`. Every key and shape must match."""
    try:
        saved = read_weights(path)
    except UnusableEncoderError as error:
        raise InputError(f"{error}.") from None
    state = saved.get(under, saved) if isinstance(saved, Mapping) else None
    if not isinstance(state, Mapping) or not all(isinstance(value, Tensor) for value in state.values()):
        raise InputError(f"{path}: there is no state dict here, by itself or under the key {under!r}.")
    try:
        load_strictly(network, state, copy=True)
    except UnusableEncoderError as error:
        raise InputError(f"{path}: {error}.") from None
