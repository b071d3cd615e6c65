"""Someone else's checkpoint, as a model with no study behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from chordae.core.errors import InputError, first_few
from chordae.core.params import Strict
from chordae.encoders.encoder import UnusableEncoderError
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
    state, expected = _read_state(path, under), network.state_dict()
    shared = [name for name in expected if name in state]
    faults = {
        "it lacks": [name for name in expected if name not in state],
        "it also has": [name for name in state if name not in expected],
        "it has another shape for": [name for name in shared if state[name].shape != expected[name].shape],
        "it has values that are not finite in": [name for name in shared if not state[name].isfinite().all()],
    }
    if found := [f"{fault} {first_few(names, 3)}" for fault, names in faults.items() if names]:
        raise InputError(f"{path}: not a checkpoint of this network: {'; '.join(found)}.")
    network.load_state_dict(state, strict=True)


def _read_state(path: Path, under: str) -> Mapping[str, Tensor]:
    try:
        saved = read_weights(path)
    except UnusableEncoderError as error:
        raise InputError(f"{error}.") from None
    state = saved.get(under, saved) if isinstance(saved, Mapping) else None
    if not isinstance(state, Mapping) or not all(isinstance(value, Tensor) for value in state.values()):
        raise InputError(f"{path}: there is no state dict here, by itself or under the key {under!r}.")
    return state
