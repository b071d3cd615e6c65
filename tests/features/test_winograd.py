import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from timm.layers import StdConv2d
from torch import nn

from chordae.features.winograd import WinogradConv, suits_winograd


@given(
    batch=st.integers(1, 20),
    channels=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    shape=st.tuples(st.integers(1, 37), st.integers(1, 37)),
    bias=st.booleans(),
    layout=st.sampled_from([torch.contiguous_format, torch.channels_last]),
)
def test_it_equals_a_direct_convolution_in_double_precision(batch, channels, shape, bias, layout):
    torch.manual_seed(0)
    direct = nn.Conv2d(*channels, 3, padding=1, bias=bias).requires_grad_(False)
    images = torch.randn(batch, channels[0], *shape).contiguous(memory_format=layout)
    result = WinogradConv(direct)(images)
    torch.testing.assert_close(result.double(), direct.double()(images.double()), rtol=0, atol=5e-5)


@pytest.mark.parametrize(
    "change",
    [
        {"stride": 2},
        {"dilation": 2},
        {"groups": 2},
        {"padding": 0},
        {"padding_mode": "reflect"},
        {"kernel_size": 5},
    ],
)
def test_it_takes_over_only_the_convolution_that_it_computes(change):
    settings = {"in_channels": 64, "out_channels": 64, "kernel_size": 3, "padding": 1}
    assert suits_winograd(nn.Conv2d(**settings))
    assert not suits_winograd(nn.Conv2d(**settings | change))


def test_a_subclass_may_compute_something_else():
    assert not suits_winograd(StdConv2d(64, 64, 3, padding=1))
