"""Loads a backbone's pretrained weights, from a hub or a file, with every key matched."""

import pickle
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torchvision.models.video import R2Plus1D_18_Weights, Swin3D_T_Weights

from chordae.core.errors import InputError
from chordae.encoders.encoder import UnusableEncoderError
from chordae.encoders.weight_files import hub_file, read_weights
from chordae.model import fine_tuning
from chordae_pipelines.echo_hmil.backbones import Backbone
from chordae_pipelines.echo_hmil.params import KINETICS, EchoParams

_KINETICS_URLS = {
    "swin3d_t": Swin3D_T_Weights.KINETICS400_V1.url,
    "r2plus1d_18": R2Plus1D_18_Weights.KINETICS400_V1.url,
    "x3d_m": "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/X3D_M.pyth",
}
_CLASSIFIERS = ("head.", "fc.", "blocks.5.proj.")
_X3D_NECK = "blocks.5.pool.post_conv.weight"


def load_pretrained(backbone: Backbone, params: EchoParams) -> None:
    try:
        fine_tuning.load_pretrained(backbone, _renamed(_checkpoint(params)))
    except UnusableEncoderError as error:
        raise InputError(f"model.weights {params.weights}, for {params.backbone}: {error}.") from error


def _checkpoint(params: EchoParams) -> Any:
    if params.weights == KINETICS:
        url = _KINETICS_URLS[params.backbone]
        try:
            return torch.hub.load_state_dict_from_url(url, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, pickle.UnpicklingError) as error:
            advice = "Download it by other means, and name the file"
            raise UnusableEncoderError(f"{url} could not be loaded ({error}). {advice}") from error
    if (path := params.weight_files) is None:
        parts = str(params.weights).removeprefix("hf:").split("/", 2)
        if len(parts) < 3:
            raise UnusableEncoderError("a file on Hugging Face is named hf:OWNER/MODEL/FILE")
        return read_weights(hub_file("/".join(parts[:2]), parts[2]))
    found = sorted(path.glob(f"{params.backbone}.*")) if path.is_dir() else [path]
    if len(found) != 1:
        raise UnusableEncoderError(f"the folder must hold one file named {params.backbone}.*")
    return read_weights(found[0])


def _renamed(checkpoint: Any) -> dict[str, Tensor]:
    """From the keys of torchvision or PyTorchVideo, without the classifier of Kinetics."""
    state = checkpoint.get("model_state", checkpoint) if isinstance(checkpoint, Mapping) else None
    if not state or not all(isinstance(tensor, Tensor) for tensor in state.values()):
        raise UnusableEncoderError("the file is not a state dictionary")
    weights = {key: value.float() if value.is_floating_point() else value for key, value in state.items()}
    return {
        "neck.post_conv.weight" if key == _X3D_NECK else f"trunk.{key}": tensor
        for key, tensor in weights.items()
        if not key.startswith(_CLASSIFIERS)
    }
