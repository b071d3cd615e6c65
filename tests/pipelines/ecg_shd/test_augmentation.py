import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chordae.tasks.joint_loss import JointLoss
from chordae.tasks.loss import Loss
from chordae.tasks.task import Target
from chordae_pipelines.ecg_shd.augmentation import augmented, crop_views, describe_augmentation
from chordae_pipelines.ecg_shd.member import EcgModel
from chordae_pipelines.ecg_shd.params import EcgParams

RAMP = np.tile(np.arange(1, 2501, dtype=np.float32), (12, 1))
SECONDS = st.floats(1, 9.99)


@given(SECONDS, st.integers(0, 2**32))
def test_a_training_crop_keeps_the_pace_and_has_one_positive_gain_for_each_lead(seconds, draw):
    params = EcgParams(crop_seconds=seconds, lead_gain=0.2)
    crop = augmented(RAMP, draw, params)
    plain = augmented(RAMP, draw, EcgParams(crop_seconds=seconds))
    assert (crop.shape, crop.dtype) == ((12, round(250 * seconds)), np.float32)
    assert (np.diff(plain) == 1).all()
    gains = crop / plain
    assert (gains > 0).all()
    assert np.ptp(gains, axis=1).max() < 1e-5 < np.ptp(gains[:, 0])


def test_the_defaults_change_nothing_and_gains_have_the_stated_spread():
    np.testing.assert_array_equal(augmented(RAMP, 1, EcgParams()), RAMP)
    gains = np.log([augmented(RAMP[:, :1], draw, EcgParams(lead_gain=0.2)) for draw in range(300)])
    assert (gains.mean(), gains.std()) == pytest.approx((0, 0.2), abs=0.01)


@given(SECONDS)
def test_the_crops_of_a_score_cover_every_sample(seconds):
    crops = [view.apply(torch.arange(2500)) for view in crop_views(EcgParams(crop_seconds=seconds))]
    assert len(torch.stack(crops).unique()) == 2500


def test_a_score_is_the_mean_of_its_crops_logits():
    params = EcgParams(architecture="compact", width=4, blocks=(2, 1, 2, 1), crop_seconds=2.5)
    member = EcgModel(params, JointLoss([Loss.of(Target("sick", "binary"))])).eval()
    batch = {"waveform": torch.randn(3, 12, 2500) * torch.linspace(0, 9, 2500), "tabular": torch.empty(3, 0)}
    each = torch.stack([member.network(crop, batch["tabular"]) for crop in batch["waveform"].chunk(4, -1)])
    assert not torch.allclose(each[0], each[3])
    torch.testing.assert_close(member.logits(batch), each.mean(dim=0))
    assert "mean over 4 crops" in describe_augmentation(params)


@pytest.mark.parametrize("other", [{"network": "mine.py:Net"}, {"encoder": "ecgfounder:weights.pth"}])
def test_another_network_takes_the_whole_ecg(other):
    params = EcgParams(crop_seconds=2.5, **other)
    assert (augmented(RAMP, 0, params).shape, crop_views(params)) == (RAMP.shape, [])
    assert not describe_augmentation(params)
