from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.cli.commands import inspect
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES

CODECS = {"h264.mp4": "libx264", "mpeg4.mp4": "mpeg4", "h264.avi": "libx264", "mpeg4.avi": "mpeg4"}


def timed_video(path, starts, last, clock):
    """Frame n is flat, of level 6 n + 10. Times are in ticks of `clock` a second."""
    with av.open(path, "w") as container:
        stream = container.add_stream(CODECS[path.name], clock, width=32, height=32, pix_fmt="yuv420p")
        stream.codec_context.max_b_frames = 2 if path.suffix == ".mp4" else 0
        stream.options = {"qmin": "1", "qmax": "2"}
        packets = []
        for number, start in enumerate(starts):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32), 6 * number + 10, np.uint8), "gray")
            frame.pts, frame.time_base = int(start), Fraction(1, clock)
            packets += stream.encode(frame)
        durations = dict(zip(map(int, starts), [*np.diff(starts).tolist(), last], strict=True))
        for packet in [*packets, *stream.encode()]:
            packet.duration = durations[packet.pts]
            container.mux(packet)
    return path


def numbers_shown(path, count=None):
    return np.round((read_frames(path, count).mean(axis=(1, 2, 3)) - 10) / 6).astype(int).tolist()


def test_an_avis_empty_chunks_repeat_the_frame_before(tmp_path, capsys):
    inspect(SAMPLES / "avi-null-frames/clip.avi", npy=tmp_path / "out.npy")
    assert "20 a second, for 1.00 s" in capsys.readouterr().out
    assert np.array_equal(
        np.load(tmp_path / "out.npy"), read_frames(SAMPLES / "avi-null-frames/expected.avi")
    )


@pytest.mark.parametrize("name", CODECS)
@given(held=st.lists(st.integers(1, 4), min_size=1, max_size=6))
def test_held_frames_are_repeated_in_every_container(tmp_path_factory, name, held):
    held = [1, *held] + [1] * (name == "mpeg4.mp4")  # its writer loses the length of a reordered last frame
    path = timed_video(tmp_path_factory.getbasetemp() / name, np.cumsum([0, *held[:-1]]), held[-1], 25)
    expected = np.repeat(range(len(held)), held).tolist()
    assert (numbers_shown(path), probe(path).frame_rate) == (expected, 25)
    assert numbers_shown(path, 1) == [expected[len(expected) // 2]]


@pytest.mark.parametrize("name", ["h264.mp4", "mpeg4.avi"])
def test_a_clock_finer_than_the_frames_repeats_none(tmp_path, name):
    path = timed_video(tmp_path / name, np.arange(8) * 24, 24, 600)
    assert (numbers_shown(path), probe(path).frame_rate) == (list(range(8)), 25)


def test_jitter_repeats_nothing_and_a_dropped_frame_is_filled(tmp_path):
    starts = np.arange(30) * 40 + np.random.default_rng(0).integers(0, 9, 30)
    assert numbers_shown(timed_video(tmp_path / "h264.mp4", starts, 40, 1000)) == list(range(30))
    dropped = timed_video(tmp_path / "h264.mp4", np.delete(starts, 9), 40, 1000)
    assert numbers_shown(dropped) == sorted([*range(29), 8])


def test_a_change_of_rate_keeps_every_frame_at_its_time(tmp_path):
    starts = np.cumsum([0] + [30] * 18 + [42] * 18)
    path = timed_video(tmp_path / "h264.mp4", starts, 42, 1000)
    shown, tick = numbers_shown(path), 1000 / probe(path).frame_rate
    assert [shown.index(number) * tick for number in range(37)] == pytest.approx(starts, abs=tick)


def test_a_pause_of_hours_is_refused_and_not_filled(tmp_path):
    with pytest.raises(UnreadableRecordingError, match="100,000 frames"):
        probe(timed_video(tmp_path / "h264.mp4", [0, 1, 2, 3, 200_000], 1, 25))
