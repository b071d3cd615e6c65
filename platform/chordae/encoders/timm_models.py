"""Any pretrained timm model, without its classifier."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import timm
from timm.models.resnet import BasicBlock, Bottleneck, ResNet
from torch import Tensor, nn

from chordae.encoders.encoder import (
    Encoder,
    Network,
    Preprocessing,
    UnusableEncoderError,
    frozen_encoder,
    require_whole_patches,
)
from chordae.encoders.weight_files import hub_file, read_weights


class TimmNetwork(Network):
    def __init__(self, name: str, backbone: Any) -> None:
        super().__init__()
        backbone.reset_classifier(0)
        self.backbone = backbone
        self.architecture = {"library": "timm", "name": name}

    def adapt_to(self, size: int) -> None:
        if patch := getattr(getattr(self.backbone, "patch_embed", None), "patch_size", None):
            require_whole_patches(size, patch if isinstance(patch, int) else patch[0])
        published = self.backbone.pretrained_cfg
        if published.get("fixed_input_size") and tuple(published["input_size"][1:]) != (size, size):
            if not hasattr(self.backbone, "set_input_size"):
                raise UnusableEncoderError(f"it takes only a size of {published['input_size'][-1]}")
            self.backbone.set_input_size(img_size=(size, size))
            self.eval()  # the layers that this replaces start in training mode

    def fold_batch_norms(self) -> None:
        for block in [each for each in self.modules() if type(each) in (ResNet, BasicBlock, Bottleneck)]:
            for index in (1, 2, 3):
                conv, norm = getattr(block, f"conv{index}", None), getattr(block, f"bn{index}", None)
                if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                    setattr(block, f"conv{index}", nn.utils.fuse_conv_bn_eval(conv, norm))
                    setattr(block, f"bn{index}", nn.Identity())

    def forward(self, images: Tensor) -> Tensor:
        return self.backbone(images)


def build_timm(name: str) -> TimmNetwork:
    return TimmNetwork(name, timm.create_model(name))


def load_timm(name: str) -> Encoder:
    name = _with_tag(name)
    published: Any = timm.get_pretrained_cfg(name)
    overlay = {"state_dict": read_weights(_weights_file(published))} if published.hf_hub_id else None
    try:
        # The classifier is loaded and then dropped: with `num_classes=0`, timm stops matching keys.
        backbone = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
    except (RuntimeError, OSError) as error:
        raise UnusableEncoderError(" ".join(str(error).split())[:400].rstrip(".")) from error
    preprocessing = Preprocessing(tuple(published.mean), tuple(published.std), published.interpolation)
    return frozen_encoder(TimmNetwork(name, backbone), preprocessing)


def _with_tag(name: str) -> str:
    known = timm.list_pretrained()
    if name in known:
        return name
    if timm.is_model_pretrained(name) and (default := timm.get_pretrained_cfg(name)):
        return f"{default.architecture}.{default.tag}" if default.tag else name
    if "/" in name:
        raise UnusableEncoderError(f"timm has no such model; for one on Hugging Face, write hf:{name}")
    similar = get_close_matches(name, known)
    hint = f"; similar names are {', '.join(similar)}" if similar else ""
    raise UnusableEncoderError(f"timm has no pretrained model of this name{hint}")


def _weights_file(published: Any) -> Path:
    repository, _, revision = published.hf_hub_id.partition("@")
    pickled = published.hf_hub_filename or "pytorch_model.bin"
    safe = pickled.replace("pytorch_model.bin", "model.safetensors")
    return hub_file(repository, *dict.fromkeys([safe, pickled]), revision=revision or None)
