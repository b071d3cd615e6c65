import numpy as np
import pytest
from PIL import Image

from chordae.cli.commands import inspect
from chordae.core.errors import InputError
from recordings.samples import SAMPLES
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


@pytest.mark.parametrize("option", ["npy", "png"])
def test_inspect_never_overwrites_the_recording(video, option):
    content = video.read_bytes()
    with pytest.raises(InputError, match="the recording itself"):
        inspect(video, **{option: video})
    assert video.read_bytes() == content


@pytest.mark.parametrize("name", ["sector-effusion", "sector-thin-lines"])
def test_masked_frames_are_saved_and_drawn_at_their_own_size(name, tmp_path):
    inspect(SAMPLES / name / "still.dcm", masked=True, npy=tmp_path / "out.npy", png=tmp_path / "out")
    expected = np.asarray(Image.open(SAMPLES / name / "expected.png").convert("RGB"))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected[None], strict=True)
    np.testing.assert_array_equal(Image.open(tmp_path / "out"), expected)


def test_a_video_is_drawn_as_nine_frames_from_first_to_last(video, tmp_path):
    inspect(video, png=tmp_path / "out.png")
    tiles = np.asarray(Image.open(tmp_path / "out.png")).reshape(3, 48, 3, 64, 3).swapaxes(1, 2)
    np.testing.assert_array_equal(
        tiles.reshape(9, 48, 64, 3), drifting_frames()[[0, 1, 3, 4, 6, 7, 8, 10, 11]]
    )


def test_a_picture_is_drawn_with_square_pixels_and_saved_as_stored(tmp_path, capsys):
    Image.fromarray(drifting_frames()[0]).save(tmp_path / "wide.png", dpi=(127, 254))
    inspect(tmp_path / "wide.png", npy=tmp_path / "out.npy", png=tmp_path / "out.png")
    assert "2 times as wide" in capsys.readouterr().out
    assert Image.open(tmp_path / "out.png").size == (128, 48)
    assert np.load(tmp_path / "out.npy").shape == (1, 48, 64, 3)


def test_an_ecg_is_drawn_as_twelve_traces(tmp_path):
    inspect(SAMPLES / "ecg" / "expected.hea", png=tmp_path / "out.png")
    dark = np.asarray(Image.open(tmp_path / "out.png").convert("L")) < 150
    traces_crossed = (dark[1:] & ~dark[:-1]).sum(axis=0)
    assert np.median(traces_crossed) == 12 + 2  # and the frame


def test_the_two_outputs_cannot_share_a_name(video, tmp_path):
    with pytest.raises(InputError, match="a name each"):
        inspect(video, npy=tmp_path / "out", png=tmp_path / "out")
