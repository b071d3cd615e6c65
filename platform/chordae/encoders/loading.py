"""From a name in params.yaml to an encoder."""

from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import torch

from chordae.core.errors import InputError
from chordae.core.parts import Part
from chordae.encoders.encoder import Encoder, UnusableEncoderError, frozen
from chordae.encoders.names import local_weights, split_name
from chordae.encoders.saving import builder_of, load_saved_encoder, save_encoder

__all__ = ["Encoder", "load_encoder", "load_saved_encoder", "save_encoder"]

# Each entry point, such as `registry`, turns the rest of a name into a folder that holds `encoder/`.
SOURCES_GROUP = "chordae.encoder_sources"
_PUBLISHED_LOADERS: dict[str, Part[Callable[..., Encoder]]] = {
    "timm": Part("chordae.encoders.timm_models:load_timm"),
    "transformers": Part("chordae.encoders.hugging_face:load_transformers"),
}
_FORMS = "a timm name, hf:OWNER/MODEL, hf:FOLDER, echojepa:FILE or registry:NAME/VERSION#SHA256"


def load_encoder(name: str) -> Encoder:
    try:
        # Building a model draws random numbers, which must not shift those of the caller's training.
        with torch.random.fork_rng(devices=[]):
            return _load(name)
    except UnusableEncoderError as error:
        raise InputError(f"Encoder {name}: {error}.") from error


def network_makers(architecture: dict[str, Any]) -> list[Callable[..., object]]:
    """The functions that can make this network: from a saved encoder, or from published weights."""
    published = _PUBLISHED_LOADERS.get(architecture["library"])
    return [builder_of(architecture)[0], published.load() if published else frozen]


def _load(name: str) -> Encoder:
    # Each library takes seconds to import, so only the one that is needed is.
    (source, rest), path = split_name(name), local_weights(name)
    if source == "timm":
        from chordae.encoders.timm_models import load_timm

        return load_timm(rest)
    if source == "hf" and rest:
        from chordae.encoders.hugging_face import hub_folder, load_transformers

        if path and not path.is_dir():
            raise UnusableEncoderError(f"{path} is neither a folder nor of the form OWNER/MODEL")
        return load_transformers(path or hub_folder(rest))
    if source == "echojepa" and rest and path:
        from chordae.encoders.echojepa import load_echojepa

        return load_echojepa(path)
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
