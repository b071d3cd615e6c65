from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chordae_pipelines.echo_hmil.bags import Bags, balanced_draw
from chordae_pipelines.echo_hmil.clip_encoders import augment, draw_jitter
from chordae_pipelines.echo_hmil.whole_bags import frame_indices
from support.echo import noise_cohort, params


@given(st.lists(st.integers(-1, 4), min_size=1, max_size=30), st.integers(1, 14), st.integers(0, 99))
def test_no_view_is_two_clips_ahead_of_one_that_has_clips_left(views, count, seed):
    drawn = balanced_draw(np.array(views), count, np.random.default_rng(seed))
    assert len(set(drawn)) == len(drawn) == min(count, len(views))
    taken = Counter(views[place] for place in drawn)
    assert all(taken[view] >= min(held, max(taken.values()) - 1) for view, held in Counter(views).items())


def test_a_view_with_many_clips_is_drawn_no_more_often():
    rng, views = np.random.default_rng(0), np.array([0] * 9 + [1])
    assert np.mean([views[balanced_draw(views, 1, rng)] for _ in range(1000)]) == pytest.approx(0.5, abs=0.05)


@given(st.integers(1, 200), st.integers(1, 64), st.floats(0, 1, exclude_max=True))
def test_frames_are_in_order_and_span_the_clip(stored, frames, phase):
    indices = frame_indices(stored, frames, phase)
    assert len(indices) == frames
    assert (np.diff(indices) >= 0).all()
    assert 0 <= indices[0] <= stored / frames
    assert stored - 1 - stored / frames <= indices[-1] < stored


def test_training_draws_by_seed_and_inference_takes_every_clip():
    bags, cases = Bags(noise_cohort([20, 2], shape=(1, 8, 8, 3)), params(clips=5)), np.array([[0, 1]])
    first, again, other = (bags(cases, np.array([[seed, 0]])) for seed in (1, 1, 2))
    assert first["clips"].shape == (1, 2, 5, 4, 8, 8, 3)
    assert first["present"].sum(dim=2).tolist() == [[5, 2]]
    torch.testing.assert_close(first, again)
    assert not torch.equal(first["clips"][0, 0], other["clips"][0, 0])
    assert bags(cases)["present"].sum(dim=2).tolist() == [[20, 2]]
    assert "jitter" not in bags(cases)


@pytest.mark.parametrize("amounts", [{}, {"rotation": 10, "gamma": 0.3}])
def test_augmentation_is_the_same_in_every_frame_and_differs_between_clips(amounts):
    chosen, rng = params(**amounts), np.random.default_rng(0)
    jitter = torch.tensor(np.float32([draw_jitter(chosen, rng) for _ in range(2)]))
    torch.manual_seed(0)
    still = torch.rand(1, 3, 1, 16, 16).expand(2, 3, 5, 16, 16)
    changed = augment(still, jitter, chosen)
    assert torch.equal(changed, changed[:, :, :1].expand_as(changed))
    assert not torch.allclose(changed[0], changed[1])
    torch.testing.assert_close(augment(still, 0 * jitter, chosen), still)
