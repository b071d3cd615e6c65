import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chordae.features.params import Preparation
from chordae.features.sampling import frame_indices


def test_the_papers_clip_is_one_frame_sixteen_times():
    assert frame_indices(9, Preparation(frames=3), clips=True).tolist() == [[0] * 16, [4] * 16, [8] * 16]


def test_real_clips_run_from_the_start_to_the_end():
    preparation = Preparation(frames=3, clip="real", clip_frames=2, clip_stride=3)
    assert frame_indices(10, preparation, clips=True).tolist() == [[0, 3], [3, 6], [6, 9]]


def test_a_video_shorter_than_a_clip_is_stretched_to_one():
    preparation = Preparation(clip="real", clip_frames=4)
    assert frame_indices(2, preparation, clips=True).tolist() == [[0, 0, 1, 1]]
    assert frame_indices(1, preparation, clips=True).tolist() == [[0, 0, 0, 0]]


@given(
    total=st.integers(1, 300),
    clips=st.booleans(),
    preparation=st.builds(
        Preparation,
        frames=st.integers(1, 40),
        clip=st.sampled_from(["repeated", "real"]),
        clip_stride=st.integers(1, 5),
    ),
)
def test_instances_are_distinct_in_order_and_inside_the_recording(total, clips, preparation):
    indices = frame_indices(total, preparation, clips)
    assert 1 <= len(indices) <= preparation.frames
    assert 0 <= indices.min() <= indices.max() < total
    assert (np.diff(indices, axis=0) > 0).all()
