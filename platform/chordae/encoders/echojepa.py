"""EchoJEPA, or any V-JEPA 2 training checkpoint, from a file in the authors' own layout."""

import re
from pathlib import Path

import torch
from torch import Tensor

from chordae.encoders.encoder import (
    Encoder,
    Preprocessing,
    UnusableEncoderError,
    frozen_encoder,
    load_strictly,
    require_matching_keys,
)
from chordae.encoders.transformers_models import build_transformers
from chordae.encoders.weight_files import named_file, read_weights

_PREPROCESSING = Preprocessing((0.485, 0.456, 0.406), (0.229, 0.224, 0.225), "bilinear")
_PATCHES, _FIRST_MLP = "patch_embed.proj.weight", "blocks.0.mlp.fc1.weight"
# A checkpoint does not record its number of heads. They are 64 wide, except in ViT-H.
_HEAD_WIDTH, _VIT_H_WIDTH, _VIT_H_HEADS = 64, 1280, 16
# Nor its depth, so one that has lost its last blocks would pass for a shallower model.
_DEPTH_BY_WIDTH = {768: 12, 1024: 24, 1280: 32, 1408: 40}
_BLOCK_PARTS = ("norm1", "attn.qkv", "attn.proj", "norm2", "mlp.fc1", "mlp.fc2")
_RENAMES = {
    r"^patch_embed\.": "embeddings.patch_embeddings.",
    r"^blocks\.": "layer.",
    r"\.attn\.": ".attention.",
    r"^norm\.": "layernorm.",
}


def load_echojepa(place: str) -> Encoder:
    native = _target_encoder(named_file(place))
    require_matching_keys(missing={_PATCHES, _FIRST_MLP} - native.keys())
    if native[_PATCHES].ndim != 5:
        raise UnusableEncoderError("its patch embedding is not that of a video model")
    width, _, tubelet, patch, _ = native[_PATCHES].shape
    heads = _VIT_H_HEADS if width == _VIT_H_WIDTH else width // _HEAD_WIDTH
    if width % _HEAD_WIDTH:
        raise UnusableEncoderError(f"a width of {width} does not tell how many attention heads it has")
    depth = _DEPTH_BY_WIDTH.get(
        width, len({key.split(".")[1] for key in native if key.startswith("blocks.")})
    )
    expected = _native_keys(depth)
    require_matching_keys(missing=expected - native.keys(), unexpected=native.keys() - expected)
    settings = {
        "model_type": "vjepa2",
        "hidden_size": width,
        "num_hidden_layers": depth,
        "num_attention_heads": heads,
        "mlp_ratio": len(native[_FIRST_MLP]) / width,
        "patch_size": patch,
        "tubelet_size": tubelet,
    }
    with torch.device("meta"):
        model = build_transformers(settings)
    load_strictly(model, _in_transformers_layout(native))
    return frozen_encoder(model, _PREPROCESSING)


def _target_encoder(path: Path) -> dict[str, Tensor]:
    checkpoint = read_weights(path)
    weights = checkpoint.get("target_encoder") if isinstance(checkpoint, dict) else None
    if not isinstance(weights, dict) or not all(isinstance(each, Tensor) for each in weights.values()):
        raise UnusableEncoderError("the checkpoint holds no weights under the key target_encoder")
    return {key.removeprefix("module.").removeprefix("backbone."): value for key, value in weights.items()}


def _native_keys(depth: int) -> set[str]:
    blocks = [f"blocks.{index}.{part}" for index in range(depth) for part in _BLOCK_PARTS]
    return {
        f"{layer}.{kind}" for layer in ("patch_embed.proj", *blocks, "norm") for kind in ("weight", "bias")
    }


def _in_transformers_layout(native: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = {}
    for key, tensor in native.items():
        for pattern, replacement in _RENAMES.items():
            key = re.sub(pattern, replacement, key)
        if ".qkv." in key:
            for part, third in zip(("query", "key", "value"), tensor.tensor_split(3), strict=True):
                weights[f"backbone.{key.replace('qkv', part)}"] = third
        else:
            weights[f"backbone.{key}"] = tensor
    return weights
