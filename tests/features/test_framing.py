"""The released echo models' frames, against torch's resizing, which is OpenCV's."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from chordae.features.framing import FRAMINGS
from chordae.features.params import Preparation
from chordae.features.sampling import decode_clip, sample_frames
from recordings.videos import drifting_frames, write_video

SHAPES = [(90, 120), (121, 67), (20, 20)]


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)


@pytest.mark.parametrize(("height", "width"), SHAPES)
def test_panecho_averages_areas_and_keeps_the_centre(height, width):
    frame = noise(height, width)
    rows = frame.repeat(32, axis=0).reshape(32, height, width, 3).mean(axis=1)
    expected = rows.repeat(32, axis=1).reshape(32, 32, width, 3).mean(axis=2)[2:-2, 2:-2]
    np.testing.assert_allclose(FRAMINGS["panecho"].square(frame, 28, "nearest", 1), expected, atol=0.501)


@pytest.mark.parametrize(
    ("shape", "aspect", "kept"),
    [
        ((90, 120), 1, np.s_[9:81, 24:96]),
        ((120, 60), 1, np.s_[36:84, 6:54]),
        ((100, 100), 2, np.s_[10:90, 30:70]),
    ],
)
def test_echoprime_zooms_into_the_central_square(shape, aspect, kept):
    frame = noise(*shape)
    planes = torch.tensor(frame[kept]).permute(2, 0, 1)[None].float()
    expected = F.interpolate(planes, (56, 56), mode="bicubic")[0].permute(1, 2, 0).clamp(0, 255)
    np.testing.assert_allclose(
        FRAMINGS["echoprime"].square(frame, 56, "nearest", aspect), expected, atol=0.51
    )


@pytest.mark.parametrize(("framing", "stride"), [("panecho", 1), ("echoprime", 2)])
def test_a_short_video_keeps_its_pace_and_its_clip_is_filled(tmp_path, framing, stride):
    video = write_video(tmp_path / "short.mp4", drifting_frames(count=6))
    preparation = Preparation(framing=framing, size=32, clip="real", clip_stride=stride)
    frames, rows = sample_frames(video, preparation, clips=True, interpolation="nearest")
    (clip,), real = frames[rows], decode_clip(video, preparation)[::stride]
    assert len(clip) == 16
    np.testing.assert_array_equal(clip[: len(real)], real)
    assert (clip[len(real) :] == (real[-1] if framing == "panecho" else (29, 28, 29))).all()
