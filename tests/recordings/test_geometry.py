import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from chordae.recordings.burned_in_text.morphology import closed, dilated, eroded, opened
from chordae.recordings.geometry import pad_and_resize
from recordings.videos import drifting_frames


@given(height=st.integers(1, 40), width=st.integers(1, 40))
def test_padding_centres_the_whole_frame_on_black(height, width):
    frame = np.random.default_rng(0).integers(1, 256, (height, width, 3), np.uint8)
    side = max(height, width)
    padding = [((side - length) // 2, (side - length + 1) // 2) for length in (height, width)]
    np.testing.assert_array_equal(pad_and_resize(frame, side, "bicubic"), np.pad(frame, [*padding, (0, 0)]))


def test_resizing_is_antialiased():
    frame = drifting_frames(1, 96, 96)[0] // 2
    frame[::2] += 100
    expected = torch.nn.functional.interpolate(
        torch.tensor(frame).permute(2, 0, 1)[None].float(), 32, mode="bicubic", antialias=True
    )
    np.testing.assert_allclose(pad_and_resize(frame, 32, "bicubic"), expected[0].permute(1, 2, 0), atol=1.1)


@given(st.tuples(st.integers(1, 30), st.integers(1, 30)), st.integers(0, 12), st.integers(0, 12))
def test_the_fast_filters_are_scipys(shape, rows, columns):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    twins = {
        dilated: ndimage.grey_dilation,
        eroded: ndimage.grey_erosion,
        opened: ndimage.grey_opening,
        closed: ndimage.grey_closing,
    }
    for ours, theirs in twins.items():
        expected = theirs(image, (2 * rows + 1, 2 * columns + 1), mode="nearest")
        np.testing.assert_array_equal(ours(image, rows, columns), expected)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic", "lanczos"])
def test_a_grey_frame_gives_exactly_what_its_channel_gives_in_colour(interpolation):
    colour = np.random.default_rng(0).integers(0, 256, (50, 71, 3), np.uint8)
    expected = pad_and_resize(colour, 32, interpolation, 1.2)[..., [0, 0, 0]]
    np.testing.assert_array_equal(pad_and_resize(colour[..., [0, 0, 0]], 32, interpolation, 1.2), expected)
