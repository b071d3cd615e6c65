import io
import os
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError
from recordings.videos import drifting_frames, overwrite

PIXELS = drifting_frames(1)[0]


def saved(path, image, **options):
    image.save(path, **options)
    return path


def test_a_png_is_one_exact_frame_whatever_its_name(tmp_path):
    path = saved(tmp_path / "still.jpg", Image.fromarray(PIXELS), format="PNG")
    assert probe(path) == RecordingFacts(1, 48, 64, None)
    np.testing.assert_array_equal(read_frames(path, 8), PIXELS[None])


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {}), ("RGB", {"progressive": True}), ("RGB", {"subsampling": 0}), ("L", {}), ("CMYK", {})],
)
def test_a_jpeg_is_close_to_what_was_saved(tmp_path, mode, options):
    image = Image.fromarray(PIXELS).convert(mode)
    frames = read_frames(saved(tmp_path / "still.jpg", image, quality=95, **options))
    assert np.abs(frames[0].astype(int) - np.asarray(image.convert("RGB"))).mean() < 2


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    path = saved(tmp_path / "deep.png", Image.fromarray(np.array([[0, 257, 100 * 257, 65535]], np.uint16)))
    assert read_frames(path)[0, 0].tolist() == [[value] * 3 for value in (0, 1, 100, 255)]


def test_a_palette_gives_its_colours(tmp_path):
    image = Image.frombytes("P", (3, 1), bytes([2, 0, 1]))
    image.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 255])
    path = saved(tmp_path / "palette.png", image, transparency=1)
    assert read_frames(path)[0, 0].tolist() == [[0, 0, 255], [255, 0, 0], [0, 0, 0]]


def test_what_is_transparent_is_black(tmp_path):
    pixels = np.array([[[200, 100, 50, alpha] for alpha in (255, 51, 0)]], np.uint8)
    path = saved(tmp_path / "alpha.png", Image.fromarray(pixels))
    assert read_frames(path)[0, 0].tolist() == [[200, 100, 50], [40, 20, 10], [0, 0, 0]]


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize(
    ("orientation", "expected"),
    [(2, PIXELS[:, ::-1]), (3, np.rot90(PIXELS, 2)), (6, np.rot90(PIXELS, -1)), (8, np.rot90(PIXELS))],
)
def test_a_still_is_read_as_displayed(tmp_path, suffix, orientation, expected):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(tmp_path / f"turned{suffix}", Image.fromarray(PIXELS), exif=exif, quality=95)
    assert (probe(path).height, probe(path).width) == expected.shape[:2]
    assert np.abs(read_frames(path)[0].astype(int) - expected).mean() < 2


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@given(share=st.floats(0, 1))
def test_probing_refuses_a_still_cut_anywhere(tmp_path_factory, kind, share):
    content = saved(io.BytesIO(), Image.fromarray(PIXELS), format=kind).getvalue()
    path = tmp_path_factory.getbasetemp() / "cut_still"
    path.write_bytes(content[: int(share * (len(content) - 8))])
    with pytest.raises(UnreadableRecordingError):
        probe(path)


@given(share=st.floats(0, 1, exclude_max=True), noise=st.binary(min_size=1, max_size=8))
def test_a_damaged_png_is_refused_or_unharmed(tmp_path_factory, share, noise):
    path = saved(tmp_path_factory.getbasetemp() / "noisy.png", Image.fromarray(PIXELS))
    overwrite(path, int(share * path.stat().st_size), noise)
    try:
        frames = read_frames(path)
    except UnreadableRecordingError:
        return
    np.testing.assert_array_equal(frames[0], PIXELS)


def test_a_jpeg_that_pillow_would_fill_with_grey_is_refused(tmp_path):
    content = saved(io.BytesIO(), Image.fromarray(PIXELS), format="JPEG", quality=95).getvalue()
    (tmp_path / "short.jpg").write_bytes(content[:-400] + content[-2:])
    assert (np.asarray(Image.open(tmp_path / "short.jpg"))[-1, -1] == 128).all()
    with pytest.raises(UnreadableRecordingError, match="damaged"):
        probe(tmp_path / "short.jpg")


def test_a_huge_still_is_refused_by_its_header(tmp_path):
    path = saved(tmp_path / "huge.png", Image.fromarray(PIXELS))
    header = b"IHDR" + (60_000).to_bytes(4) * 2 + path.read_bytes()[24:29]
    overwrite(path, 12, header + zlib.crc32(header).to_bytes(4))
    with pytest.raises(UnreadableRecordingError, match="8,192 pixels"):
        probe(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "missing file"),
        (lambda path: path.touch(), "empty file"),
        (lambda path: path.mkdir(), "not a file"),
        (os.mkfifo, "not a file"),
        (
            lambda path: path.write_text("patient,label"),
            "unknown format",
        ),
    ],
)
def test_what_is_no_recording_gets_a_cause_without_its_name(tmp_path, make, cause):
    make(tmp_path / "patient_7.png")
    with pytest.raises(UnreadableRecordingError, match=f"^{cause}$"):
        probe(tmp_path / "patient_7.png")
