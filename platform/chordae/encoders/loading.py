"""From a name in params.yaml to an encoder."""

from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import torch

from chordae.core.errors import InputError
from chordae.encoders.cut_names import BY_DEPTH_BAND, split_cut
from chordae.encoders.depth_bands import by_depth_band
from chordae.encoders.encoder import Encoder, UnusableEncoderError, frozen
from chordae.encoders.front import front_of
from chordae.encoders.names import split_name
from chordae.encoders.saving import builder_of, load_saved_encoder, save_encoder
from chordae.encoders.sources import SOURCES, source_of

__all__ = ["Encoder", "load_encoder", "load_saved_encoder", "save_encoder"]

# Each entry point, such as `registry`, turns the rest of a name into a folder that holds `encoder/`.
SOURCES_GROUP = "chordae.encoder_sources"
_FORMS = f"{', '.join(source.forms for source in SOURCES.values())} or registry:NAME/VERSION#SHA256"


def load_encoder(name: str) -> Encoder:
    try:
        # Building a model draws random numbers, which must not shift those of the caller's training.
        with torch.random.fork_rng(devices=[]):
            return _load(name)
    except UnusableEncoderError as error:
        raise InputError(f"Encoder {name}: {error}.") from error


def network_makers(architecture: dict[str, Any]) -> list[Callable[..., object]]:
    """The functions that can make this network: from a saved encoder, or from published weights."""
    published = source_of(architecture["library"])
    return [builder_of(architecture)[0], published.loader.load() if published else frozen]


def _load(name: str) -> Encoder:
    if name.endswith(BY_DEPTH_BAND):
        return by_depth_band(_load(name.removesuffix(BY_DEPTH_BAND)))
    if cut := split_cut(name):
        return front_of(_load(cut[0]), cut[1])
    source, rest = split_name(name)
    if source in SOURCES and (rest or source == "timm"):
        return SOURCES[source].loader.load()(rest)
    if rest and source in (installed := entry_points(group=SOURCES_GROUP)).names:
        return _pinned(name, installed[source].load()(rest.partition("#")[0]) / "encoder")
    raise UnusableEncoderError(f"an encoder's name is {_FORMS}")


def _pinned(name: str, folder: Path) -> Encoder:
    (unpinned, _, pin), encoder = name.partition("#"), load_saved_encoder(folder)
    if not pin:
        raise UnusableEncoderError(f"pin it by its hash, as {unpinned}#{encoder.identity}")
    if pin.lower() != encoder.identity:
        raise UnusableEncoderError(
            f"the encoder of {split_name(unpinned)[1]} has another hash, {encoder.identity}"
        )
    return encoder
