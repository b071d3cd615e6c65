"""The families of transformers models that are supported, and where the features of each are."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, logging
from transformers.core_model_loading import revert_weight_conversion
from transformers.models.vjepa2.modeling_vjepa2 import VJEPA2Encoder

from chordae.encoders.encoder import Network, require_matching_keys, require_whole_patches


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

    def stored_weights(self) -> dict[str, Tensor]:
        return revert_weight_conversion(self.backbone, self.backbone.state_dict())

    def load_stored(self, weights: dict[str, Tensor]) -> None:
        config = self.backbone.config
        options = IMAGE_FAMILIES[config.model_type].build
        self.backbone = pretrained(type(self.backbone), None, config=config, state_dict=weights, **options)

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
    config: Any = AutoConfig.for_model(**settings)
    if config.model_type == "vjepa2":
        config._attn_implementation = "sdpa"
        return VJepaNetwork(VJEPA2Encoder(config))
    return ImageNetwork(AutoModel.from_config(config, **IMAGE_FAMILIES[config.model_type].build))


def pretrained(kind: Any, folder: Path | None, **options: Any) -> Any:
    """transformers converts published weights to its current layout, which it changes between releases."""
    with _quietly():
        model, report = kind.from_pretrained(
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


def _architecture_of(config: Any) -> dict[str, Any]:
    settings = json.loads(config.to_json_string(use_diff=False))
    return {
        "library": "transformers",
        "config": {key: settings[key] for key in settings.keys() - _INCIDENTAL},
    }
