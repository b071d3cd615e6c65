import weakref

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations
from chordae.study.loading import parse_study
from chordae.study.workspace.presets import preset_params
from chordae.tasks.masks.annotations import Annotation
from chordae_pipelines.echo_seg import inference, label_maps, pipeline
from chordae_pipelines.echo_seg.clips import Clips, as_seen, clip_frames
from chordae_pipelines.echo_seg.measurement.measuring import measure
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.series import Series, series_of
from support.phantoms import DATA, tiny


def segmenter(**changes):
    """With its branches opened, as after training."""
    torch.manual_seed(0)
    member = Segmenter(tiny(**changes))
    for module in member.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.ones_(module.weight)
            module.momentum = None
    member.network(torch.rand(2, 3, 64, 64))
    return member.eval()


@pytest.mark.parametrize(
    ("changes", "reach"),
    [
        ({}, 4),
        ({"stg": False}, 2),
        ({"tsg": False}, 2),
        ({"tsg": False, "stg": False}, 0),
        ({"network": "u-net"}, 0),
    ],
)
def test_a_frame_is_changed_by_just_the_frames_within_reach(changes, reach):
    network, clip = segmenter(**changes).network, torch.rand(1, 11, 64, 64, requires_grad=True)
    network(clip)[0, 5].sum().backward()
    assert clip.grad[0].flatten(1).any(dim=1).tolist() == [abs(frame - 5) <= reach for frame in range(11)]
    assert getattr(network, "reach", 0) == reach


def test_unlabelled_frames_change_the_output_and_add_nothing_to_the_loss():
    member, labelled = segmenter(), torch.tensor([[[True, False, False, True]]])
    pixels, masks = torch.rand(1, 1, 4, 64, 64), (torch.rand(1, 1, 4, 1, 64, 64) > 0.5).float()

    def loss(pixels, masks):
        return member({"pixels": 255 * pixels, "masks": 255 * masks, "labelled": labelled}).loss.item()

    p, y = member.network(pixels[0])[0, [0, 3]].sigmoid(), masks[0, 0, [0, 3]]
    overlap = np.mean([(2 * (a * b).sum() / (a.sum() + b.sum())).item() for a, b in zip(p, y, strict=True)])
    assert loss(pixels, masks) == pytest.approx(
        0.8 * F.binary_cross_entropy(p, y).item() + 1.2 * (1 - overlap), 1e-5
    )
    elsewhere = ~labelled[..., None, None]
    assert loss(pixels, masks.where(~elsewhere[..., None], 1 - masks)) == loss(pixels, masks)
    assert loss(pixels.where(~elsewhere, 0), masks) != pytest.approx(loss(pixels, masks), 1e-5)


def test_a_video_in_chunks_gets_the_masks_that_it_gets_whole(phantoms, monkeypatch):
    members, series = [segmenter(largest_part=False)], series_of(phantoms)[0][0]
    whole = np.stack(list(inference.segment(members, series)))
    monkeypatch.setattr(label_maps, "FRAMES_AT_ONCE", 3)
    assert whole.shape == (14, 96, 80)
    assert 0.02 < whole.mean() < 0.98
    assert (
        np.stack(list(inference.segment(members, series))) != whole
    ).sum() <= 2  # rounding, at a logit of 0


def test_a_long_video_is_held_a_chunk_at_a_time(phantoms):
    member, first, chunks, masks = segmenter(), series_of(phantoms)[0][0].first, [], []
    video = Series(
        [first._replace(frames=100)], {first.sha256: phantoms.arrays[first.sha256].repeat(8, axis=0)}
    )
    member.network.register_forward_pre_hook(lambda _, clips: chunks.append(clips[0].shape[1]))

    def watched():
        for mask in inference.segment([member], video):
            masks.append(weakref.ref(mask))
            assert sum(each() is not None for each in masks) <= 2
            yield mask

    assert len(measure(video, watched()).areas) == 100
    assert chunks == [36, 40, 40, 8]


def test_the_largest_part_is_kept_with_its_holes_filled():
    mask = np.zeros((9, 9), bool)
    mask[0:5, 0:5], mask[7:, 7:] = True, True
    expected = mask & (np.arange(9) < 5)
    mask[2, 2] = False
    assert np.array_equal(label_maps.tidied(mask[None], [True]), expected)


def test_the_paper_preset_is_near_the_published_size():
    params = parse_study("paper", preset_params(pipeline, "paper", "camus")).recipe({}).model
    network = Segmenter(params).network.eval()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.rand(1, 1, 224, 224))
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(38.5e6, rel=0.02)
    assert params.frames * counter.get_total_flops() / 2 == pytest.approx(78.6e9, rel=0.02)


@given(st.integers(1, 60), st.integers(2, 12), st.data())
def test_a_clip_is_distinct_frames_in_order_with_the_labelled_ones_among_them(total, length, data):
    wanted = data.draw(st.lists(st.integers(0, total - 1), min_size=1, max_size=2, unique=True))
    frames = clip_frames(total, length, wanted, np.random.default_rng(data.draw(st.integers(0, 9))))
    assert len(frames) == min(total, length)
    assert (np.diff(frames) > 0).all()
    assert set(wanted) <= set(frames) <= set(range(total))


def test_masks_follow_their_frames_through_augmentation(phantoms):
    params, cases = tiny(rotation=40, flip=0.5, zoom=0.15), np.arange(16)[None]
    clips = Clips(phantoms, params)

    def seen(draws):
        return as_seen({name: each[0] for name, each in clips(cases, draws).items()}, params)

    (pixels, masks), labelled = seen(cases + 1), clips(cases, cases + 1)["labelled"][0]
    assert labelled.sum(dim=-1).unique().tolist() == [2]
    assert not masks[~labelled].any()
    blood = pixels[labelled][masks[labelled][:, 0] > 0.9]
    assert blood.mean() * 255 == pytest.approx(22, abs=4)
    assert not torch.allclose(pixels * 255, clips(cases, cases + 1)["pixels"][0].float(), atol=9)
    assert torch.equal(seen(cases + 1)[0], pixels)
    assert not torch.equal(seen(cases + 2)[0], pixels)


def test_a_stills_place_in_a_training_clip_does_not_tell_its_phase():
    """ED is drawn bright and ES dark."""
    stills = pd.DataFrame(
        {"sha256": ["ED", "ES"], "phase": ["ED", "ES"], "exam_id": "1", "view": "4CH"}
    ).assign(
        frames=1,
        height=64,
        width=64,
        row_mm=1.0,
        column_mm=1.0,
        annotation=Annotation((64, 64), {0: [0, 9]}, {}).text(),
    )
    arrays = {phase: np.full((1, 64, 64, 1), level, np.uint8) for phase, level in (("ED", 255), ("ES", 0))}
    clips = Clips(Examinations(Cohort(stills[["exam_id"]][:1], stills), arrays, DATA), tiny())
    cases = np.zeros((1, 200), int)
    is_ed = clips(cases, np.arange(200)[None])["pixels"][0, :, 0, :, 32, 32] > 127
    assert is_ed.float().mean(dim=0).tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert (is_ed[:, 0] == is_ed[:, 1]).float().mean() == pytest.approx(0.2, abs=0.1)
    assert clips(cases[:, :1])["pixels"][0, 0, 0, :, 32, 32].tolist() == [255, 0]
