"""X3D (Feichtenhofer, CVPR 2020). Layers are named as in the checkpoints that PyTorchVideo publishes."""

from collections import OrderedDict
from collections.abc import Sequence

from torch import Tensor, nn

EXPANSION = 2.25


def named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def x3d_trunk(widths: Sequence[int], depths: Sequence[int]) -> nn.Sequential:
    """Every stage halves the height and width, and none shortens time."""
    first, last = widths[0], widths[-1]
    stem = named(
        conv=named(  # the checkpoints call the spatial convolution `conv_t`, and the temporal one `conv_xy`
            conv_t=nn.Conv3d(3, first, (1, 3, 3), (1, 2, 2), (0, 1, 1), bias=False),
            conv_xy=nn.Conv3d(first, first, (5, 1, 1), padding=(2, 0, 0), groups=first, bias=False),
        ),
        norm=nn.BatchNorm3d(first),
        activation=nn.ReLU(),
    )
    stages = [
        named(res_blocks=nn.Sequential(*(_Block(width if at else before, width, at) for at in range(depth))))
        for before, width, depth in zip([first, *widths], widths, depths, strict=False)
    ]
    inner = int(EXPANSION * last)
    widen = named(pre_conv=_pointwise(last, inner), pre_norm=nn.BatchNorm3d(inner), pre_act=nn.ReLU())
    return named(blocks=nn.Sequential(stem, *stages, named(pool=widen)))


class _Block(nn.Module):
    """An inverted bottleneck round a depthwise convolution. `position` is its place in its stage."""

    def __init__(self, inputs: int, outputs: int, position: int) -> None:
        super().__init__()
        inner, stride = int(EXPANSION * outputs), (1, 1, 1) if position else (1, 2, 2)
        self.branch1_conv = nn.Identity() if position else _pointwise(inputs, outputs, stride)
        self.branch1_norm = nn.Identity() if inputs == outputs else nn.BatchNorm3d(outputs)
        self.branch2 = named(
            conv_a=_pointwise(inputs, inner),
            norm_a=nn.BatchNorm3d(inner),
            act_a=nn.ReLU(),
            conv_b=nn.Conv3d(inner, inner, 3, stride, 1, groups=inner, bias=False),
            norm_b=nn.Sequential(nn.BatchNorm3d(inner), nn.Identity() if position % 2 else _Excite(inner)),
            act_b=nn.SiLU(),
            conv_c=_pointwise(inner, outputs),
            norm_c=nn.BatchNorm3d(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch1_norm(self.branch1_conv(x)) + self.branch2(x)).relu()


class _Excite(nn.Module):
    """Squeeze and excitation, through a sixteenth of the channels rounded up to a multiple of 8."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = 8 * -(-channels // 128)
        self.block = nn.Sequential(
            nn.Conv3d(channels, squeezed, 1), nn.ReLU(), nn.Conv3d(squeezed, channels, 1), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.block(x.mean(dim=(2, 3, 4), keepdim=True))


def _pointwise(inputs: int, outputs: int, stride: tuple[int, int, int] = (1, 1, 1)) -> nn.Conv3d:
    return nn.Conv3d(inputs, outputs, 1, stride, bias=False)
