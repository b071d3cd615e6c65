"""The temporal head on an image encoder, and the stills that it relates."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cosine

from chordae.cohort.cohort import Cohort
from chordae.core.errors import InputError
from chordae.encoders.encoder import Preprocessing, frozen_encoder
from chordae.encoders.loading import load_encoder
from chordae.encoders.timm_models import build_timm
from chordae.features.params import Preparation
from chordae.features.sampling import decode_clip
from chordae.training.in_process import train_in_process
from chordae_pipelines.echo_hmil import frame_encoder
from chordae_pipelines.echo_hmil.explanations import grad_cam
from chordae_pipelines.echo_hmil.frame_encoder import FrameEncoder, describe_encoder
from chordae_pipelines.echo_hmil.stills import opposite_phases
from chordae_pipelines.echo_hmil.temporal_head import local_correlation
from chordae_pipelines.echo_hmil.whole_bags import WholeBags
from support.echo import MOTION, noise_cohort, params, problem, shrinking_discs

RESNET = "resnet18.a1_in1k"


@settings(max_examples=10)
@given(st.integers(1, 3), st.integers(2, 4), st.integers(2, 5), st.integers(1, 2))
def test_local_correlation_is_the_cosine_with_each_nearby_cell_of_the_next_frame(
    frames, rows, columns, reach
):
    maps = np.random.default_rng(0).normal(3, 2, size=(2, frames, 5, rows, columns))
    found, clip = local_correlation(torch.tensor(maps), reach)[1], maps[1]
    clip = (clip - clip.mean(axis=(0, 2, 3), keepdims=True)) / clip.std(axis=(0, 2, 3), keepdims=True)
    for frame, row, column in np.ndindex(frames, rows, columns):
        expected = [
            1 - cosine(clip[frame, :, row, column], clip[(frame + 1) % frames, :, y, x])
            if 0 <= y < rows and 0 <= x < columns
            else 0
            for y, x in product(*(range(at - reach, at + reach + 1) for at in (row, column)))
        ]
        assert found[frame, :, row, column].tolist() == pytest.approx(expected, abs=1e-3)


def test_the_maps_are_those_of_the_published_network():
    encoder, frames = FrameEncoder(describe_encoder(RESNET)).eval(), torch.randn(1, 3, 32, 32)
    encoder.load(RESNET)
    whole = load_encoder(RESNET).model.backbone
    fine = whole.layer1(whole.maxpool(whole.bn1(whole.conv1(frames)).relu()))
    torch.testing.assert_close(encoder(frames), [fine, whole.layer2(fine)])
    assert sum(each.numel() for each in encoder.parameters()) == 683_072


def test_what_cannot_show_motion_or_could_hide_a_lineage_is_refused(monkeypatch):
    vit = frozen_encoder(build_timm("test_vit"), Preprocessing((0, 0, 0), (1, 1, 1), "bilinear"))
    monkeypatch.setattr(frame_encoder, "load_encoder", lambda _: vit)
    with pytest.raises(InputError, match="no feature maps at strides of 4 and 8"):
        describe_encoder("test_vit")
    with pytest.raises(ValueError, match="takes a name of timm"):
        params(backbone="motion:registry:echo-encoder/1")
    with pytest.raises(ValueError, match="2 or more"):
        params(**MOTION | {"frames": 1})


def with_recordings(examinations, **columns):
    cohort = examinations.cohort
    return replace(examinations, cohort=Cohort(cohort.examinations, cohort.recordings.assign(**columns)))


@pytest.mark.parametrize(
    ("views", "partners"),
    [
        (["A", "A", "B", "B", "B"], [1, 0, 3, 2, 4]),
        (["A ED", "A_es", "B", None, "B"], [1, 0, 2, 3, 4]),
        ([None] * 5, [2, 3, 0, 1, 4]),
    ],
)
def test_a_still_is_paired_with_the_most_alike_of_its_view_and_examination(views, partners):
    examinations = noise_cohort([5, 1], shape=(1, 8, 8, 3))
    examinations = with_recordings(examinations, view=[*views, views[0]], frames=[1, 1, 1, 1, 2, 1])
    arrays, names = examinations.arrays, examinations.cohort.recordings["sha256"]
    arrays[names[2]], arrays[names[3]] = arrays[names[0]] // 2, arrays[names[1]] // 2
    arrays[names[4]], arrays[names[5]] = arrays[names[0]].repeat(2, axis=0), arrays[names[0]]
    bags = WholeBags(examinations, params(**MOTION | {"frames": 4}))
    for row, partner in enumerate([*partners, 5]):
        assert np.array_equal(bags.clip(row), [arrays[names[row]][0], arrays[names[partner]][0]] * 2)
    assert bags.rows(0).tolist() == [row for row, partner in enumerate(partners) if row <= partner]


@pytest.mark.parametrize("beats", [0.5, 1, 2, 4.3, 8])
@pytest.mark.parametrize("frames", [2, 4])
def test_a_cine_of_any_length_alternates_between_diastole_and_systole(beats, frames):
    examinations, rng = noise_cohort([1], shape=(16, 48, 48, 3)), np.random.default_rng(0)
    radii = 14 + 5 * np.cos(np.linspace(0, 2 * np.pi * beats, 16))
    tissue = np.hypot(*np.mgrid[-24:24, -24:24]) > radii[:, None, None]
    (cine,) = examinations.arrays.values()
    cine[:] = (tissue * rng.integers(100, 200, tissue.shape))[..., None]
    clip = WholeBags(examinations, params(**MOTION | {"frames": frames})).clip(0)
    taken = np.sqrt((clip[..., 0] == 0).sum(axis=(1, 2)) / np.pi)
    assert abs(taken - np.roll(taken, 1)).min() > 0.85 * np.ptp(radii)


def test_the_ends_of_a_real_half_beat_are_found(real_data):
    for path in sorted(real_data.glob("camus-native/*/*/*_half_sequence.nii.gz")) or pytest.skip("no cine"):
        first, last = opposite_phases(np.stack([*decode_clip(path, Preparation(frames=16, size=112))]), 2)
        assert first <= 3 < 13 <= last


@pytest.mark.parametrize(("fine_tune", "learnt"), [(None, set()), ("last_layers", {"layer2.1"})])
def test_only_the_layers_that_are_asked_for_learn(fine_tune, learnt):
    plan = problem(shrinking_discs(8), MOTION | {"fine_tune": fine_tune, "tuned_layers": 1})
    network, inputs = plan.start()
    network.members[0].heads.weight.data.normal_()
    network.train()(inputs(np.array([[0]]), np.array([[0]]))).loss.sum().backward()
    trunk = network.members[0].f.backbone.trunk.network
    assert {name[:8] for name, each in trunk.named_parameters() if each.grad is not None} == learnt
    assert ("frozen" in plan.method.describe()) == (not learnt)


@pytest.mark.slow
def test_it_learns_how_much_a_disc_shrinks_and_says_when_it_sees_no_motion():
    examinations = shrinking_discs(64)
    plan = problem(examinations, MOTION, epochs=8, learning_rate=2e-3)
    *_, last = train_in_process(plan)
    assert last.curves[-1]["development_r2"] > 0.6

    network = plan.method.network([0]).eval()
    network.load_state_dict(last.weights)
    bags = plan.method.inputs(examinations)
    heat = torch.cat([grad_cam(network.members[0], bags, case, [0], [0])[0] for case in range(8)])
    assert heat.shape == (8, 2, 48, 48)
    assert heat[..., 8:40, 8:40].mean() > heat.mean() > 0

    attention = plan.method.explain(network, examinations, np.eye(1, 64)).tables["attention"]["attention"]
    assert attention[:3].tolist() == [0.5, 0.5, 0]
    assert not plan.method.input_warnings(examinations)
    lone = replace(
        examinations, cohort=examinations.cohort.without(examinations.cohort.recordings.index == 0)
    )
    assert plan.method.input_warnings(lone)[0].endswith("no other of its view: E000-1.")
