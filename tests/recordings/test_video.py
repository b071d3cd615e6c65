import shutil

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError
from recordings.videos import drifting_frames, overwrite, packet_spans, write_video

FRAMES = drifting_frames()
LOSS = 4  # mean error of lossy compression, in grey levels
KINDS = {
    "h264.mp4": {},
    "faststart.mp4": {"movflags": "faststart"},
    "mpeg4.mp4": {"codec": "mpeg4"},
    "ten_bit.mp4": {"pixels": "yuv420p10le"},
    "vp9.mp4": {"codec": "libvpx-vp9"},
    "h264.avi": {},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "ffv1.avi": {"codec": "ffv1", "pixels": "bgr0"},
    "raw.avi": {"codec": "rawvideo", "pixels": "bgr24"},
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return {name: write_video(folder / name, FRAMES, **options) for name, options in KINDS.items()}


def error_of(frames, expected):
    assert frames.shape == expected.shape
    return np.abs(frames.astype(int) - expected).mean()


def test_the_allowed_loss_would_not_hide_a_shift_of_one_frame():
    assert error_of(FRAMES[1:], FRAMES[:-1]) > LOSS


@pytest.mark.parametrize("kind", KINDS)
def test_a_video_gives_back_what_was_written(videos, kind):
    frames = read_frames(videos[kind])
    assert probe(videos[kind]) == RecordingFacts(12, 48, 64, 25.0)
    assert frames.dtype == np.uint8
    assert error_of(frames, FRAMES) <= (0 if kind in {"ffv1.avi", "raw.avi"} else LOSS)


@pytest.mark.parametrize(("count", "indices"), [(1, [6]), (2, [0, 11]), (4, [0, 4, 7, 11]), (50, range(12))])
def test_sampled_frames_are_evenly_spaced_and_never_repeated(videos, count, indices):
    np.testing.assert_array_equal(read_frames(videos["ffv1.avi"], count), FRAMES[list(indices)])


@pytest.mark.parametrize("colour_range", [1, 2], ids=["limited", "full"])
@pytest.mark.parametrize("matrix", [1, 6], ids=["bt709", "bt601"])
@pytest.mark.parametrize("codec", ["libx264", "libvpx-vp9"])
def test_the_tagged_range_and_matrix_are_used(tmp_path, colour_range, matrix, codec):
    luma, blue, red = 90, 100, 180
    planes = np.stack([np.full((32, 32), value, np.uint8) for value in (luma, blue, red)])
    with av.open(tmp_path / "flat.mp4", "w") as container:
        stream = container.add_stream(codec, 25, {"crf": "1"}, width=32, height=32, pix_fmt="yuv444p")
        stream.codec_context.color_range, stream.codec_context.colorspace = colour_range, matrix
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")), *stream.encode()])
    # The equations of ITU-R BT.601 and BT.709.
    y, chroma = (luma, 1) if colour_range == 2 else ((luma - 16) * 255 / 219, 255 / 224)
    kr, kb = (0.2126, 0.0722) if matrix == 1 else (0.299, 0.114)
    r, b = y + 2 * (1 - kr) * (red - 128) * chroma, y + 2 * (1 - kb) * (blue - 128) * chroma
    expected = [r, (y - kr * r - kb * b) / (1 - kr - kb), b]
    np.testing.assert_allclose(read_frames(tmp_path / "flat.mp4")[0, 16, 16], expected, atol=1.5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_read_as_displayed(tmp_path, videos, turns, mirrored):
    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    path = write_video(tmp_path / "turned.mp4", FRAMES, adjust=turn)
    expected = np.rot90(FRAMES, turns, axes=(1, 2))[:, :, :: -1 if mirrored else 1]
    assert error_of(read_frames(path), expected) <= LOSS
    assert (probe(path).height, probe(path).width) == expected.shape[1:3]


def test_frames_trimmed_by_an_edit_list_are_left_out(tmp_path):
    path = write_video(tmp_path / "trimmed.mp4", FRAMES, first_pts=-3)
    assert probe(path).frames == 9
    assert error_of(read_frames(path), FRAMES[3:]) <= LOSS


def test_a_fragmented_video_has_its_frames_counted(tmp_path):
    path = write_video(tmp_path / "fragmented.mp4", FRAMES, movflags="frag_every_frame+empty_moov")
    assert error_of(read_frames(path), FRAMES) <= LOSS


@pytest.mark.parametrize("kind", ["h264.mp4", "faststart.mp4", "mjpeg.avi", "h264.avi"])
@given(share=st.floats(0, 1, exclude_max=True))
def test_probing_refuses_a_video_cut_anywhere(videos, kind, share):
    content, cut = videos[kind].read_bytes(), videos[kind].with_stem("cut")
    cut.write_bytes(content[: int(share * len(content))])
    with pytest.raises(UnreadableRecordingError):
        probe(cut)


def test_a_cut_between_frames_is_found_when_the_file_does_not_state_its_length(tmp_path, videos):
    content = videos["faststart.mp4"].read_bytes()
    path = tmp_path / "cut.mp4"
    path.write_bytes(content[: packet_spans(videos["faststart.mp4"])[8][0]])
    overwrite(path, content.index(b"mdat") - 4, bytes(4))
    with pytest.raises(UnreadableRecordingError, match="frames missing"):
        probe(path)


@pytest.mark.parametrize("kind", ["h264.mp4", "mpeg4.mp4", "h264.avi", "mjpeg.avi", "mpeg4.avi"])
@pytest.mark.parametrize("part", [1, 0.5], ids=["whole", "half"])
def test_a_lost_sector_is_refused_whichever_frames_are_asked_for(tmp_path, videos, kind, part):
    path = shutil.copy(videos[kind], tmp_path / kind)
    position, size = max(packet_spans(path)[1:], key=lambda span: span[1])
    overwrite(path, position + size - int(size * part), bytes(int(size * part)))
    with pytest.raises(UnreadableRecordingError, match="damaged"):
        read_frames(path, 1)


def test_a_frame_that_the_demuxer_would_skip_is_missed(tmp_path, videos):
    path = shutil.copy(videos["mjpeg.avi"], tmp_path / "gap.avi")
    position, size = packet_spans(path)[5]
    overwrite(path, position - 8, bytes(size + 8))
    with pytest.raises(UnreadableRecordingError, match="frames missing"):
        probe(path)


@pytest.mark.parametrize("kind", ["faststart.mp4", "mjpeg.avi"])
@given(share=st.floats(0, 1, exclude_max=True), noise=st.binary(min_size=1, max_size=16))
def test_damage_anywhere_gives_frames_or_a_cause_and_no_other_error(videos, kind, share, noise):
    path = shutil.copy(videos[kind], videos[kind].with_stem("noisy"))
    overwrite(path, int(share * path.stat().st_size), noise)
    try:
        outcome = len(read_frames(path)) == probe(path).frames
    except UnreadableRecordingError as error:
        outcome = "noisy" not in str(error)
    assert outcome


def test_sound_alone_is_no_recording(tmp_path):
    with av.open(tmp_path / "sound.mp4", "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*stream.encode(silence), *stream.encode()])
    with pytest.raises(UnreadableRecordingError, match="no video stream"):
        probe(tmp_path / "sound.mp4")


def test_an_unknown_codec_is_named_as_the_cause(tmp_path, videos):
    (tmp_path / "odd.avi").write_bytes(videos["ffv1.avi"].read_bytes().replace(b"FFV1", b"QQQQ"))
    with pytest.raises(UnreadableRecordingError, match="unknown video codec"):
        probe(tmp_path / "odd.avi")


def test_a_huge_frame_is_refused(tmp_path):
    path = write_video(tmp_path / "wide.avi", np.zeros((1, 2, 9000, 3), np.uint8), "ffv1", "bgr0")
    with pytest.raises(UnreadableRecordingError, match="8,192 pixels"):
        probe(path)


def test_a_playlist_does_not_lead_to_another_file(tmp_path, videos):
    shutil.copy(videos["h264.mp4"], tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with av.open(tmp_path / "list.mp4") as followed:
        assert len(list(followed.decode(video=0))) == 12
    with pytest.raises(UnreadableRecordingError, match="not read: Playlist"):
        read_frames(tmp_path / "list.mp4")


def test_real_videos_match_a_plain_decode(real_data):
    for path in sorted((real_data / "covid-blues" / "lus_videos").glob("*.mp4"))[::60]:
        with av.open(path) as container:
            expected = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        assert np.array_equal(read_frames(path), expected)
