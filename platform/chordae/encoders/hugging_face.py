"""Load a transformers model, from the hub or from a folder."""

import json
from pathlib import Path
from typing import Any, cast

import torch
from PIL import Image
from safetensors import SafetensorError
from transformers import AutoImageProcessor, AutoModel, AutoVideoProcessor

from chordae.encoders.encoder import (
    Encoder,
    Network,
    Preprocessing,
    UnusableEncoderError,
    frozen_encoder,
)
from chordae.encoders.names import local_folder
from chordae.encoders.transformers_models import IMAGE_FAMILIES, ImageNetwork, VJepaNetwork, pretrained
from chordae.encoders.weight_files import hub_file
from chordae.recordings.geometry import Interpolation


def load_hugging_face(place: str) -> Encoder:
    folder = local_folder(place)
    if folder and not folder.is_dir():
        raise UnusableEncoderError(f"{folder} is neither a folder nor of the form OWNER/MODEL")
    return load_transformers(folder or hub_folder(place))


def load_transformers(folder: Path) -> Encoder:
    try:
        kind = _model_type(folder / "config.json")
        if kind == "vjepa2":
            model: Network = VJepaNetwork(pretrained(AutoModel, folder).encoder)
            processor = AutoVideoProcessor.from_pretrained(folder, trust_remote_code=False)
        else:
            model = ImageNetwork(pretrained(AutoModel, folder, **IMAGE_FAMILIES[kind].build))
            processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UnusableEncoderError(str(error).strip().partition("\n")[0].rstrip(".")) from error
    return frozen_encoder(model, _preprocessing_of(processor))


def hub_folder(repository: str) -> Path:
    """A folder of the cache that holds a model's configuration, preprocessing and weights."""
    config = hub_file(repository, "config.json")
    revision = config.parent.name
    processor = "video_preprocessor" if _model_type(config) == "vjepa2" else "preprocessor"
    hub_file(repository, f"{processor}_config.json", revision=revision)
    index = "model.safetensors.index.json"
    weights = hub_file(repository, "model.safetensors", index, "pytorch_model.bin", revision=revision)
    if weights.name == index:
        for shard in set(json.loads(weights.read_text())["weight_map"].values()):
            hub_file(repository, shard, revision=revision)
    return config.parent


def _model_type(config: Path) -> str:
    kind, supported = json.loads(config.read_text()).get("model_type"), [*IMAGE_FAMILIES, "vjepa2"]
    if kind not in supported:
        raise UnusableEncoderError(
            f"its model_type is {kind}, not one of {', '.join(supported)}; timm may have the same weights"
        )
    return kind


def _preprocessing_of(processor: Any) -> Preprocessing:
    scale = 255 * (processor.rescale_factor if processor.do_rescale else 1)
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
    per_channel = [(torch.tensor(each, dtype=torch.float64) / scale).expand(3) for each in (mean, std)]
    interpolation = cast(Interpolation, Image.Resampling(processor.resample).name.lower())
    return Preprocessing(tuple(per_channel[0].tolist()), tuple(per_channel[1].tolist()), interpolation)
