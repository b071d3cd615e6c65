import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from chordae.model.augmentation import Augmentation
from chordae.model.warping import augmented, moved

SHADES = {"brightness": 0.3, "gamma": 0.4, "depth_gain": 0.3, "shadow": 1}
EVERYTHING = Augmentation(rotation=30, zoom=0.2, flip=0.5, **SHADES)


def jitters(params, clips, seed=0):
    rng = np.random.default_rng(seed)
    return torch.from_numpy(np.stack([params.jitter(rng) for _ in range(clips)]))


def test_the_defaults_change_nothing():
    pixels = torch.rand(3, 2, 3, 16, 16)
    assert torch.allclose(augmented(pixels, jitters(EVERYTHING, 3), Augmentation()), pixels, atol=1e-5)
    assert not Augmentation().describe_augmentation()


def test_a_rotation_is_scipys():
    params, pixels = Augmentation(rotation=40), torch.rand(1, 33, 33)
    jitter = jitters(params, 1)
    expected = ndimage.rotate(pixels[0], 40 * jitter[0, 0].item(), reshape=False, order=1)
    assert moved(pixels, jitter, params)[0, 8:-8, 8:-8].numpy() == pytest.approx(
        expected[8:-8, 8:-8], abs=1e-4
    )


@given(st.integers(0, 99))
def test_frames_and_masks_change_alike_and_black_stays_black(seed):
    masks, jitter = torch.zeros(2, 3, 32, 32), jitters(EVERYTHING, 2, seed)
    masks[..., 8:20, 6:14] = 1
    pixels = augmented(0.8 * masks, jitter, EVERYTHING)
    assert torch.equal(pixels > 0, moved(masks, jitter, EVERYTHING) > 0)
    assert torch.allclose(pixels[:, 0], pixels[:, 2])
    assert torch.allclose(pixels[1:], augmented(0.8 * masks[1:], jitter[1:], EVERYTHING), atol=1e-5)
    assert pixels.max() <= 1


@pytest.mark.parametrize("name", ["flip", "shadow"])
def test_a_share_of_clips_is_changed(name):
    params, pixels = Augmentation(**{name: 0.3}), torch.rand(16, 16).expand(600, 16, 16)
    change = (augmented(pixels, jitters(params, 600), params) - pixels).abs().amax(dim=(1, 2))
    assert (change > 1e-4).float().mean() == pytest.approx(0.3, abs=0.05)
