"""Load a transformers model, from the hub or from a folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from PIL import Image
from safetensors import SafetensorError
from transformers import AutoImageProcessor, AutoModel, AutoVideoProcessor, logging

from chordae.encoders.encoder import (
    Encoder,
    Network,
    Preprocessing,
    UnusableEncoderError,
    frozen_encoder,
    require_matching_keys,
)
from chordae.encoders.transformers_models import IMAGE_FAMILIES, ImageNetwork, VJepaNetwork
from chordae.encoders.weight_files import hub_file
from chordae.recordings.geometry import Interpolation

_HEADS = ("classifier.", "decoder.", "pooler.")


def load_transformers(folder: Path) -> Encoder:
    try:
        kind = _model_type(folder / "config.json")
        if kind == "vjepa2":
            model: Network = VJepaNetwork(_pretrained(folder).encoder)
            processor = AutoVideoProcessor.from_pretrained(folder, trust_remote_code=False)
        else:
            model = ImageNetwork(_pretrained(folder, **IMAGE_FAMILIES[kind].build))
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


def _pretrained(folder: Path, **options: Any) -> Any:
    with _quietly():
        model, report = AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            trust_remote_code=False,
            weights_only=True,
            ignore_mismatched_sizes=True,  # so that they are reported below, with the rest
            output_loading_info=True,
            **options,
        )
    body = f"{model.base_model_prefix}."
    require_matching_keys(
        missing=report["missing_keys"],
        unexpected=[
            key for key in report["unexpected_keys"] if not key.removeprefix(body).startswith(_HEADS)
        ],
        misshapen=[key for key, *_ in report["mismatched_keys"]],
    )
    return model


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers prints a table of the heads that it left out, which reads like a fault."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _preprocessing_of(processor: Any) -> Preprocessing:
    scale = 255 * (processor.rescale_factor if processor.do_rescale else 1)
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
    per_channel = [(torch.tensor(each, dtype=torch.float64) / scale).expand(3) for each in (mean, std)]
    interpolation = cast(Interpolation, Image.Resampling(processor.resample).name.lower())
    return Preprocessing(tuple(per_channel[0].tolist()), tuple(per_channel[1].tolist()), interpolation)
