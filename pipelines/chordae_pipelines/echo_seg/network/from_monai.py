"""One of MONAI's networks, in two dimensions and with random weights. It sees each frame alone."""

import inspect
from difflib import get_close_matches
from typing import Any

import torch
from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae_pipelines.echo_seg.network_names import monai_call

_LEVELS = {"channels": (16, 32, 64, 128, 256), "strides": (2, 2, 2, 2)}
# For the arguments that have no default in MONAI.
_USUAL: dict[str, dict[str, Any]] = {
    "UNet": _LEVELS,
    "AttentionUnet": _LEVELS,
    "DynUNet": {"kernel_size": [3] * 5, "strides": [1, 2, 2, 2, 2], "upsample_kernel_size": [2] * 4},
}


class MonaiNet(nn.Module):
    def __init__(self, name: str, size: int, structures: int) -> None:
        super().__init__()
        class_name, arguments = monai_call(name)
        kind, frames = _class(class_name), torch.zeros(2, 1, size, size)
        ours = {"spatial_dims": 2, "in_channels": 1, "out_channels": structures, "img_size": size}
        taken = {key: ours[key] for key in inspect.signature(kind).parameters if key in ours}
        try:
            self.network = kind(**_USUAL.get(class_name, {}) | arguments, **taken)
            with torch.no_grad():
                shape = self.eval()(frames).shape[2:]
        except Exception as error:  # MONAI has many ways to refuse an argument or a size
            raise InputError(f"model.network: {name} cannot segment at {size} pixels: {error}") from error
        if shape != (structures, size, size):
            raise InputError(f"model.network: {name} gives {tuple(shape)} for a frame, and not its masks.")
        self.train()

    def forward(self, clips: Tensor) -> Tensor:
        """(clips, frames, size, size) to logits (clips, frames, structures, size, size)."""
        logits = self.network(clips.flatten(0, 1)[:, None])
        # Of several outputs, as with deep supervision or an autoencoder's loss, the first is the final masks.
        if not isinstance(logits, Tensor):
            logits = logits[0]
        elif logits.ndim == 5:  # DynUNet stacks them
            logits = logits[:, 0]
        return logits.unflatten(0, clips.shape[:2])


def _class(name: str) -> Any:
    try:
        from monai.networks import nets
    except ImportError:
        raise InputError("model.network: MONAI is not installed. Run: pip install 'chordae[monai]'") from None
    known = {key: each for key, each in vars(nets).items() if inspect.isclass(each)}
    if name not in known:
        near = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, n=1))
        raise InputError(f"model.network: MONAI has no network {name}.{near}")
    return known[name]
