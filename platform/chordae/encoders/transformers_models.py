"""Hugging Face transformers models, from the hub or from a folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoVideoProcessor
from transformers.models.vjepa2.modeling_vjepa2 import VJEPA2Encoder

from chordae.encoders.encoder import (
    Encoder,
    Network,
    Preprocessing,
    UnusableEncoderError,
    frozen_encoder,
    require_matching_keys,
    require_whole_patches,
)
from chordae.encoders.weight_files import hub_file
from chordae.recordings.geometry import Interpolation


@dataclass(frozen=True)
class _Family:
    """Where an image model's features are. This cannot be guessed, so other families are refused."""

    features: Literal["class_token", "average"]
    build: dict[str, Any] = field(default_factory=dict)
    call: dict[str, Any] = field(default_factory=dict)


# Most ViT checkpoints lack the weights of the pooler, which transformers would fill at random.
_NO_POOLER, _ANY_SIZE = {"add_pooling_layer": False}, {"interpolate_pos_encoding": True}
IMAGE_FAMILIES = {
    "convnext": _Family("average"),
    "convnextv2": _Family("average"),
    "dinov2": _Family("class_token"),
    "dinov2_with_registers": _Family("class_token"),
    "dinov3_vit": _Family("class_token"),
    "resnet": _Family("average"),
    "vit": _Family("class_token", _NO_POOLER, _ANY_SIZE),
    "vit_mae": _Family("class_token", call=_ANY_SIZE),
}
_HEADS = ("classifier.", "decoder.", "pooler.")
_INCIDENTAL = {"_name_or_path", "architectures", "dtype", "id2label", "label2id", "transformers_version"}


class ImageNetwork(Network):
    def __init__(self, backbone: Any) -> None:
        super().__init__()
        if backbone.config.model_type == "vit_mae":
            backbone.config.mask_ratio = 0.0  # or it hides most patches at random, in evaluation too
        self.backbone = backbone
        self.architecture = _architecture_of(backbone.config)

    def adapt_to(self, size: int) -> None:
        require_whole_patches(size, getattr(self.backbone.config, "patch_size", 1))

    def forward(self, images: Tensor) -> Tensor:
        config = self.backbone.config
        family = IMAGE_FAMILIES[config.model_type]
        options = dict(family.call)
        if config.model_type == "vit_mae":
            # It still shuffles the patches by this noise, which would change the last bits.
            patches = (images.shape[-1] // config.patch_size) ** 2
            options["noise"] = torch.arange(patches, device=images.device).expand(len(images), -1)
        output = self.backbone(images, **options)
        if family.features == "class_token":
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1)


class VJepaNetwork(Network):
    """V-JEPA 2's encoder, with its tokens averaged."""

    takes_clips = True

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.architecture = _architecture_of(backbone.config)

    def adapt_to(self, size: int) -> None:
        patch = self.backbone.config.patch_size
        require_whole_patches(size, patch)
        # transformers takes each token's position from the configured size, whatever the input's is.
        for layer in self.backbone.layer:
            layer.attention.grid_size = size // patch

    def forward(self, clips: Tensor) -> Tensor:
        return self.backbone(clips).last_hidden_state.float().mean(dim=1)


def build_transformers(settings: dict[str, Any]) -> Network:
    config = AutoConfig.for_model(**settings)
    if config.model_type == "vjepa2":
        config._attn_implementation = "sdpa"
        return VJepaNetwork(VJEPA2Encoder(config))
    return ImageNetwork(AutoModel.from_config(config, **IMAGE_FAMILIES[config.model_type].build))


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


def _preprocessing_of(processor: Any) -> Preprocessing:
    scale = 255 * (processor.rescale_factor if processor.do_rescale else 1)
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
    per_channel = [(torch.tensor(each, dtype=torch.float64) / scale).expand(3) for each in (mean, std)]
    interpolation = cast(Interpolation, Image.Resampling(processor.resample).name.lower())
    return Preprocessing(tuple(per_channel[0].tolist()), tuple(per_channel[1].tolist()), interpolation)


def _architecture_of(config: Any) -> dict[str, Any]:
    settings = json.loads(config.to_json_string(use_diff=False))
    return {
        "library": "transformers",
        "config": {key: settings[key] for key in settings.keys() - _INCIDENTAL},
    }
