"""An encoder in a folder of its own, which loads with no network and holds no path."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from chordae.core.errors import InputError
from chordae.core.parts import ENTRY_POINT_GROUP, load_plugin
from chordae.encoders.encoder import (
    Encoder,
    Network,
    Preprocessing,
    UnusableEncoderError,
    frozen,
    identity_of,
)
from chordae.encoders.sources import source_of
from chordae.encoders.weight_files import read_weights

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "encoder.json", "weights.safetensors"


def save_encoder(encoder: Encoder, folder: Path) -> None:
    """The same encoder always gives the same bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    # Copies, since safetensors refuses tensors that share their memory.
    weights = {
        name: tensor.clone(memory_format=torch.contiguous_format)
        for name, tensor in encoder.model.stored_weights().items()
    }
    save_file(weights, folder / _WEIGHTS)
    description = {
        "format": FORMAT,
        "identity": encoder.identity,
        "architecture": encoder.model.architecture,
        "preprocessing": asdict(encoder.preprocessing),
        "trained_on": sorted(encoder.trained_on),
    }
    (folder / _DESCRIPTION).write_text(json.dumps(description, indent=2, sort_keys=True) + "\n")


def load_saved_encoder(folder: Path) -> Encoder:
    try:
        return _load(folder)
    except UnusableEncoderError as error:
        raise InputError(f"{folder}: {error}.") from error


def _load(folder: Path) -> Encoder:
    try:
        description = json.loads((folder / _DESCRIPTION).read_text())
        if description["format"] != FORMAT:
            raise UnusableEncoderError(
                f"the encoder was saved in format {description['format']}, and this release reads {FORMAT}"
            )
        identity, published = description["identity"], description["preprocessing"]
        preprocessing = Preprocessing(
            tuple(published["mean"]), tuple(published["std"]), published["interpolation"]
        )
        model, trained_on = build_network(description["architecture"]), frozenset(description["trained_on"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UnusableEncoderError(f"{_DESCRIPTION} is missing or damaged") from error
    weights = read_weights(folder / _WEIGHTS)
    # Of the files and not of the network, so that it outlasts any change in how they are loaded.
    if identity_of(description["architecture"], published, weights) != identity:
        raise UnusableEncoderError("the encoder's files have changed since it was saved")
    model.load_stored(weights)
    return Encoder(frozen(model), preprocessing, identity, trained_on)


def build_network(architecture: dict[str, Any]) -> Network:
    build, settings = builder_of(architecture)
    with torch.random.fork_rng(devices=[]):
        model = build(settings)
    # As recorded: settings that a later release of the library adds must not change the identity.
    model.architecture = architecture
    return model


def builder_of(architecture: dict[str, Any]) -> tuple[Callable[[Any], Network], Any]:
    """The function that builds this network without its weights, and that function's argument."""
    if architecture["library"] == "pipeline":
        pipeline = load_plugin(ENTRY_POINT_GROUP, architecture["name"], "pipeline")
        if not pipeline.pretraining:
            raise UnusableEncoderError(f"the pipeline {architecture['name']} trains no encoder")
        return pipeline.pretraining.load().untrained_encoder, architecture["config"]
    if not (source := source_of(architecture["library"])):
        raise UnusableEncoderError(f"this release knows no encoder of the library {architecture['library']}")
    return source.builder.load(), architecture["config" if "config" in architecture else "name"]
