"""The containers beside MP4 and AVI."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import chordae
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError
from recordings.samples import SAMPLES
from recordings.videos import drifting_frames, overwrite, packet_spans, write_video

VIDEOS, FRAMES = SAMPLES / "video", drifting_frames(30)
KINDS = {
    "h264.mov": "libx264",
    "mpeg4.3gp": "mpeg4",
    "h264.mkv": "libx264",
    "mpeg4.mkv": "mpeg4",
    "vp8.webm": "libvpx",
    "wmv2.wmv": "wmv2",
    "mpeg4.asf": "mpeg4",
    "h264.flv": "libx264",
    "vp8.ogv": "libvpx",
    "mpeg1.mpg": "mpeg1video",
    "mpeg2.vob": "mpeg2video",
    "h264.mpg": "libx264",
    "mpeg2.ts": "mpeg2video",
    "h264.m2ts": "libx264",
    "mpeg2.m2v": "mpeg2video",
    "h264.h264": "libx264",
    "hevc.hevc": "libx265",
}


def reordered(stream):
    if stream.codec_context.name.startswith("mpeg"):
        stream.codec_context.max_b_frames = 2


def order_of(frames):
    """Which of FRAMES each one is nearest to."""
    return [int(np.abs(FRAMES - frame.astype(np.int16)).sum(axis=(1, 2, 3)).argmin()) for frame in frames]


@pytest.mark.parametrize("name", ["gif", "mpeg1", "mpeg2", "wmv", "webm", "mkv"])
def test_a_sample_equals_its_twin(name):
    (clip,) = (VIDEOS / name).glob("clip.*")
    assert (probe(clip).frames, probe(clip).frame_rate, probe(clip).pixel_aspect) == (8, 25, 1)
    np.testing.assert_allclose(
        read_frames(clip), read_frames(VIDEOS / name / "expected.avi").astype(int), atol=3
    )


def test_a_manifest_lists_quicktime(tmp_path):
    folder = VIDEOS / "mov"
    chordae.manifest(folder / "scans", labels=folder / "labels.csv", on="patient_id", out=tmp_path / "m.csv")
    assert all(name in (tmp_path / "m.csv").read_text() for name in ("P001.mov", "P002.mp4"))


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_comes_once_in_order_and_at_the_true_rate(tmp_path, name):
    path = write_video(tmp_path / name, FRAMES, KINDS[name], adjust=reordered, rate=Fraction(30000, 1001))
    assert probe(path) == RecordingFacts(30, 48, 64, pytest.approx(30000 / 1001, abs=1e-3))
    assert order_of(read_frames(path)) == list(range(30))


@pytest.mark.parametrize("name", ["h264.mkv", "vp8.webm", "wmv2.wmv", "h264.flv", "h264.m2ts"])
def test_a_frame_that_is_held_is_repeated(tmp_path, name):
    path = write_video(tmp_path / name, FRAMES[:6], KINDS[name], times=[0, 1, 2, 5, 6, 7])
    assert (order_of(read_frames(path)), probe(path).frame_rate) == ([0, 1, 2, 2, 2, 3, 4, 5], 25)


@pytest.mark.parametrize("name", ["mpeg2.vob", "mpeg2.ts", "h264.mkv"])
def test_interlaced_video_keeps_its_frames_and_its_aspect(tmp_path, name):
    def as_pal(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)  # which makes the picture 16:9
        stream.options = {"flags": "+ildct+ilme"}

    path = write_video(tmp_path / name, FRAMES, KINDS[name], adjust=as_pal)
    assert probe(path) == RecordingFacts(30, 48, 64, 25, stated_aspect=4 / 3)
    assert order_of(read_frames(path)) == list(range(30))


def test_theoras_empty_packets_repeat_the_frame_before():
    """libtheora's own encoder wrote it, from the frames of `drifting_frames(10)` in this order."""
    expected = drifting_frames(10)[[0, 1, 2, 2, 2, 3, 4, 4, 4, 4]]
    assert (
        np.abs(read_frames(VIDEOS / "theora" / "held.ogv") - expected.astype(int)).mean((1, 2, 3)).max() < 4
    )


def test_a_bare_stream_that_states_no_rate_is_given_none(tmp_path):
    def untimed(stream):
        stream.options = {"x265-params": "log-level=none:vui-timing-info=0"}

    assert (
        probe(write_video(tmp_path / "bare.hevc", FRAMES[:3], "libx265", adjust=untimed)).frame_rate is None
    )


def test_a_hidden_frame_of_vp8_is_not_counted(tmp_path):
    path = write_video(tmp_path / "vp8.webm", FRAMES[:6], "libvpx")
    tag = packet_spans(path)[-1][0] + 4  # after the block's track, time and flags
    overwrite(path, tag, bytes([path.read_bytes()[tag] & ~0x10]))
    assert order_of(read_frames(path)) == list(range(5))


def test_matroska_is_turned_as_displayed(tmp_path):
    path = write_video(tmp_path / "turned.mkv", FRAMES, adjust=lambda stream: stream.set_display_rotation(90))
    assert order_of(np.rot90(read_frames(path), -1, axes=(1, 2))) == list(range(30))


def test_a_live_recording_that_states_no_length_is_counted_and_its_cut_is_found(tmp_path):
    path = write_video(tmp_path / "live.webm", FRAMES, "libvpx", live="1")
    assert probe(path).frames == 30
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(UnreadableRecordingError, match="truncated"):
        probe(path)


@pytest.mark.parametrize("name", ["mpeg2.vob", "mpeg2.ts"])
def test_streams_that_were_joined_follow_one_another(tmp_path, name):
    flags = {"mpegts_flags": "initial_discontinuity"} if name.endswith(".ts") else {}
    parts = [
        write_video(tmp_path / name, part, KINDS[name], **flags).read_bytes() for part in np.split(FRAMES, 2)
    ]
    (tmp_path / name).write_bytes(b"".join(parts))
    assert order_of(read_frames(tmp_path / name)) == list(range(30))


def test_frames_that_refer_to_one_before_the_start_are_not_counted(tmp_path):
    path = write_video(tmp_path / "open.m2v", FRAMES, "mpeg2video", adjust=reordered)
    path.write_bytes((content := path.read_bytes())[content.index(b"\0\0\1\xb3", 4) :])
    assert len(packet_spans(path)) > probe(path).frames
    assert order_of(read_frames(path)) == list(range(12, 30))


@pytest.mark.parametrize("name", ["mpeg1.mpg", "mpeg2.vob", "mpeg2.ts", "h264.m2ts"])
def test_a_stream_that_is_cut_within_a_packet_is_refused(tmp_path, name):
    content = (path := write_video(tmp_path / name, FRAMES, KINDS[name])).read_bytes()
    for length in range(1001, len(content), 1000):
        path.write_bytes(content[:length])
        with pytest.raises(UnreadableRecordingError, match="truncated"):
            probe(path)


@pytest.mark.parametrize("name", ["h264.mkv", "vp8.webm", "h264.flv", "vp8.ogv", "wmv2.wmv", "mpeg2.ts"])
def test_a_lost_sector_is_refused_and_not_taken_for_a_pause(tmp_path, name):
    path = write_video(tmp_path / name, FRAMES, KINDS[name])
    overwrite(path, packet_spans(path)[20][0], bytes(512))
    with pytest.raises(UnreadableRecordingError, match=r"damaged|missing"):
        read_frames(path, 1)


@pytest.mark.parametrize("disposal", [1, 2])
def test_a_gif_is_composed_as_pillow_does_and_over_black(tmp_path, disposal):
    pixels = np.zeros((3, 20, 30, 4), np.uint8)
    for number, frame in enumerate(pixels):
        frame[4:12, 5 * number : 5 * number + 9] = 200, 50 * number, 90, 255
    first, *rest = map(Image.fromarray, pixels)
    first.save(path := tmp_path / "clear.gif", append_images=rest, duration=40, disposal=disposal)
    with Image.open(path) as gif:
        shown = np.stack([frame.convert("RGBA") for frame in ImageSequence.Iterator(gif)])
    np.testing.assert_array_equal(read_frames(path), shown[..., :3] * (shown[..., 3:] > 0))


@pytest.mark.parametrize(
    ("delays", "shown", "rate"),
    [
        ([40, 120, 40, 80], [0, 1, 1, 1, 2, 3, 3], 25),
        ([30, 30, 40, 30], [0, 1, 2, 3], 30),
        ([0, 0, 0], [0, 1, 2], 10),  # as browsers play it
        ([0], [0], None),
    ],
)
def test_a_gifs_delays_give_its_rate(tmp_path, delays, shown, rate):
    first, *rest = map(Image.fromarray, FRAMES[: len(delays)])
    first.save(path := tmp_path / "timed.gif", append_images=rest, duration=delays if rest else 0)
    assert (order_of(read_frames(path)), probe(path).frame_rate) == (shown, rate)


def test_a_quicktime_reference_does_not_lead_to_another_file(tmp_path):
    content = write_video(tmp_path / "other.mov", FRAMES).read_bytes()
    alias = bytes(130) + b"\0\1\0\1" + bytes(16) + b"\0\2\0\x0aother.mov\0" + b"\xff\xff\0\0"
    entry, at = (12 + len(alias)).to_bytes(4) + b"alis" + bytes(4) + alias, content.index(b"dref") + 12
    (path := tmp_path / "reference.mov").write_bytes(content[:at] + entry + content[at + 12 :])
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        start = content.index(box, content.rindex(b"moov")) - 4
        overwrite(path, start, (int.from_bytes(content[start : start + 4]) + len(alias)).to_bytes(4))
    with av.open(path, options={"enable_drefs": "1"}) as followed:
        assert len(list(followed.decode(video=0))) == 30
    with pytest.raises(UnreadableRecordingError, match="frames missing"):
        probe(path)


@pytest.mark.slow
def test_every_pocus_video_validates(real_data):
    assert "Valid: 112 recordings" in chordae.validate(real_data / "pocus" / "manifest.csv")[0]


@pytest.mark.slow
@pytest.mark.long
def test_every_pocus_video_has_the_frames_of_a_plain_decode(real_data):
    for path in (real_data / "pocus" / "videos").iterdir():
        with av.open(path) as container:
            decoded = container.decode(video=0)
            first, count = next(decoded).to_ndarray(format="rgb24"), 1 + sum(1 for _ in decoded)
        assert probe(path).frames - probe(path).repeats == count
        assert np.array_equal(read_frames(path, 2)[0], first), path.name
