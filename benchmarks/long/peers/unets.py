"""Two U-Nets on one recipe: 160 pixels, affine and gamma augmentation, and Dice with cross-entropy.

The fourth argument is `resnet18` or `monai`. It writes a label map for each test frame.
"""

import sys

import numpy as np
import SimpleITK
import torch
from budget import OUT, TEST, TRAINING, fit
from monai.losses import DiceCELoss
from monai.networks.nets import UNet
from segmentation_models_pytorch import Unet
from torch import Tensor
from torch.nn import functional as F

SIZE, CLASSES = 160, 4
NETWORKS = {
    "resnet18": (
        lambda: Unet("tu-resnet18.tv_in1k", encoder_weights=True, in_channels=1, classes=CLASSES),
        2e-3,
    ),
    "monai": (
        lambda: UNet(2, 1, CLASSES, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2, norm="batch"),
        5e-3,
    ),
}


def read(paths: list[str]) -> Tensor:
    """(frames, 1, rows, columns)"""
    frames = [SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path)).squeeze() for path in paths]
    return torch.from_numpy(np.stack(frames)).float()[:, None]


def shrunk(pixels: Tensor) -> Tensor:
    return F.interpolate(pixels / 255, SIZE, mode="bilinear", antialias=True).clamp(0, 1)


def logits_of(pixels: Tensor) -> Tensor:
    return network(((pixels - 0.45) / 0.225).contiguous(memory_format=torch.channels_last))


def loss_of(cases: Tensor) -> Tensor:
    turn, zoom, across, down, gamma = torch.rand(5, len(cases)) * 2 - 1
    cos, sin = (1 + 0.1 * zoom) * (0.2 * turn).cos(), (1 + 0.1 * zoom) * (0.2 * turn).sin()
    warp = torch.stack([cos, -sin, 0.1 * across, sin, cos, 0.1 * down], dim=1).view(-1, 2, 3)
    with torch.autocast("cpu", enabled=False):
        grid = F.affine_grid(warp, [len(cases), 1, SIZE, SIZE], align_corners=False)
        pixels = F.grid_sample(frames[cases], grid, align_corners=False)
        truth = F.grid_sample(masks[cases], grid, "nearest", align_corners=False)
    return loss(logits_of(pixels ** (0.3 * gamma).exp().view(-1, 1, 1, 1)).float(), truth)


build, rate = NETWORKS[sys.argv[4]]
network, loss = build().to(memory_format=torch.channels_last), DiceCELoss(to_onehot_y=True, softmax=True)
frames, masks = shrunk(read(TRAINING["path"])), read(TRAINING["mask_path"])
fit(network, loss_of, rate, batch=8)
with torch.no_grad():
    maps = [
        F.interpolate(logits_of(shrunk(some)), some.shape[2:], mode="bilinear").argmax(dim=1)
        for some in read(TEST["path"]).split(8)
    ]
np.save(OUT, torch.cat(maps).byte().numpy())
