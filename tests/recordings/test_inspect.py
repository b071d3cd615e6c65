import numpy as np
import pytest

from chordae.cli.recordings import inspect
from chordae.errors import InputError
from recordings.videos import drifting_frames, write_video


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "clip.avi", drifting_frames(), "ffv1", "bgr0")


def test_inspect_describes_a_video_and_saves_it_under_the_given_name(video, tmp_path, capsys):
    inspect(video, npy=tmp_path / "new" / "frames")
    assert "frames 12 height 48 width 64 frame rate 25" in " ".join(capsys.readouterr().out.split())
    np.testing.assert_array_equal(np.load(tmp_path / "new" / "frames"), drifting_frames(), strict=True)


def test_inspect_names_the_file_and_the_cause(video):
    video.write_bytes(video.read_bytes()[:-500])
    with pytest.raises(InputError, match=r"clip\.avi: truncated video"):
        inspect(video)


def test_inspect_never_overwrites_the_recording(video):
    content = video.read_bytes()
    with pytest.raises(InputError, match="the recording itself"):
        inspect(video, npy=video)
    assert video.read_bytes() == content
