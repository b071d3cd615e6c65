"""ECGFounder's 12-lead network: a one-dimensional RegNet with squeeze-and-excitation."""

from itertools import accumulate
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from chordae.encoders.encoder import Encoder, UnusableEncoderError
from chordae.encoders.released.chain import NO_PIXELS, Chain, Mean, assembled, renamed, width_of
from chordae.encoders.weight_files import named_file, read_weights
from chordae.recordings.ecg.leads import LEADS

_DEPTHS, _KERNEL, _GROUP_WIDTH = (2, 2, 2, 3, 3, 4, 4), 16, 16
_FIRST_BLOCKS = (0, *accumulate(_DEPTHS[:-1]))
_RENAMES: dict[str, str | None] = {
    r"^module\.": "",
    # The classifier; and batch norms, which the checkpoint holds and its authors switch off.
    r"^dense\.|^first_bn\.|\.bn[123]\.": None,
    r"^first_conv\.": "stem.0.",
    r"(conv\d)\.conv\.": r"\1.",
    **{
        rf"^stage_list\.{stage}\.block_list\.{block}\.": f"blocks.{first + block}."
        for stage, first in enumerate(_FIRST_BLOCKS)
        for block in range(_DEPTHS[stage])
    },
}


class _SameConv(nn.Conv1d):
    """Pads so that the length is divided by the stride, rounding up. An odd sample goes at the end."""

    def forward(self, x: Tensor) -> Tensor:
        padding = _KERNEL - 1 - (x.shape[-1] - 1) % self.stride[0]
        return super().forward(F.pad(x, (padding // 2, padding - padding // 2)))


class _Stem(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = _SameConv(len(LEADS), width, _KERNEL, stride=2)

    def forward(self, signal: Tensor) -> Tensor:
        return F.silu(self.conv(signal))


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, *, activates_input: bool) -> None:
        super().__init__()
        self.activates_input, self.stride, self.added = activates_input, stride, width - inputs
        self.conv1 = nn.Conv1d(inputs, width, 1)
        self.conv2 = _SameConv(width, width, _KERNEL, stride, groups=width // _GROUP_WIDTH)
        self.conv3 = nn.Conv1d(width, width, 1)
        self.se_fc1, self.se_fc2 = nn.Linear(width, width // 2), nn.Linear(width // 2, width)

    def forward(self, x: Tensor) -> Tensor:
        branch = self.conv1(F.silu(x) if self.activates_input else x)
        branch = self.conv3(F.silu(self.conv2(F.silu(branch))))
        gate = self.se_fc2(F.silu(self.se_fc1(branch.mean(dim=-1)))).sigmoid()
        if self.stride > 1:
            x = F.max_pool1d(F.pad(x, (0, 1)), 2)  # an odd last sample meets a zero
        return branch * gate[..., None] + F.pad(x, (0, 0, self.added // 2, self.added - self.added // 2))


def build(config: dict[str, Any]) -> Chain:
    """Maps (batch, 12, 5000) to the input of the published classifier."""
    inputs, blocks = config["stem"], list[nn.Module]()
    for width, depth in zip(config["widths"], _DEPTHS, strict=True):
        for stride in (2, *[1] * (depth - 1)):
            blocks.append(_Block(inputs, width, stride, activates_input=bool(blocks)))
            inputs = width
    return Chain("ecgfounder", config, _Stem(config["stem"]), blocks, Mean(axis=-1))


def load(place: str) -> Encoder:
    weights = renamed(read_weights(named_file(place, "12_lead_ECGFounder.pth")), "state_dict", _RENAMES)
    config = {
        "stem": width_of(weights, "stem.0.conv.weight"),
        "widths": [width_of(weights, f"blocks.{first}.conv1.weight") for first in _FIRST_BLOCKS],
    }
    if weights["stem.0.conv.weight"].shape[1:2] == (1,):
        raise UnusableEncoderError("these are the weights for one lead. Name those for 12")
    return assembled(build, config, weights, NO_PIXELS)
