import pytest
import torch
from timm.layers import StdConv2d
from torch import nn

from chordae.features import packed_convolution
from chordae.features.packed_convolution import PackedConv, suits_packing
from chordae.features.winograd import WinogradConv

LAYERS = [
    {"kernel_size": 1, "bias": False},
    {"kernel_size": 7, "stride": 2, "padding": 3},
    {"kernel_size": (1, 3), "stride": (2, 1), "padding": (0, 2), "dilation": (1, 2)},
    {"kernel_size": 5, "padding": 2, "groups": 32},
    {"kernel_size": 3, "groups": 2},
]


@pytest.fixture(params=[True, False], ids=["packed", "as without oneDNN"], autouse=True)
def _either_way(request, monkeypatch):
    monkeypatch.setattr(packed_convolution, "_PACKS", packed_convolution._PACKS and request.param)
    torch.manual_seed(0)


@pytest.mark.parametrize("settings", LAYERS, ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_it_equals_the_plain_layer_as_the_shape_changes(settings, dtype, tolerance):
    plain = nn.Conv2d(32, 64, **settings).requires_grad_(False)
    packed = PackedConv(plain, dtype)
    for batch, *sides in [(2, 9, 14), (1, 3, 3), (2, 9, 14)]:
        images = torch.randn(batch, 32, *sides)
        torch.testing.assert_close(packed(images), plain(images).to(dtype), rtol=0, atol=tolerance)


def test_a_result_does_not_depend_on_the_shapes_that_came_before():
    plain, images = nn.Conv2d(32, 64, 3, padding=1).requires_grad_(False), torch.randn(8, 32, 14, 14)
    used = WinogradConv(plain)
    for batch in (1, 8, 3):
        assert torch.equal(used(images[:batch]), WinogradConv(plain)(images[:batch]))
    torch.testing.assert_close(used(images), plain(images), rtol=0, atol=5e-5)


def test_it_takes_over_only_the_convolution_that_it_computes():
    assert suits_packing(nn.Conv2d(3, 3, 3))
    others = (
        StdConv2d(3, 3, 3),
        nn.Conv2d(3, 3, 3, padding="same"),
        nn.Conv2d(3, 3, 3, padding_mode="reflect"),
    )
    assert not any(map(suits_packing, others))
