"""TIFF, BMP, WebP and animated PNG, and NIfTI's other shapes."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor, wait

import imagecodecs
import nibabel
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import AppendingTiffWriter

from chordae.recordings.reading import open_recording, probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES
from recordings.videos import drifting_frames, overwrite

FRAMES = np.asarray(drifting_frames(4))
GREY = FRAMES[..., 0]


def saved(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=bool(rest), append_images=rest, **options)
    return path


def stored(path):
    with open_recording(path) as recording:
        return np.stack(list(recording.stored_values(range(recording.facts.frames))))


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("still.bmp", "expected.png"),
        ("still.tif", "expected.png"),
        ("rgb.nii.gz", "expected.png"),
        ("pages.tif", "expected.nii.gz"),
        ("x-y-1-t.nii.gz", "expected.nii.gz"),
    ],
)
def test_a_sample_equals_its_twin(name, twin):
    assert np.array_equal(*(read_frames(SAMPLES / "stills" / each) for each in (name, twin)))


@pytest.mark.parametrize(
    ("step", "unit", "rate"), [(0.04, "sec", 25), (20, "msec", 50), (1, "sec", None), (0.04, "unknown", None)]
)
def test_niftis_fourth_axis_gives_a_rate(tmp_path, step, unit, rate):
    image = nibabel.Nifti1Image(GREY.T[:, :, None], np.eye(4))
    image.header.set_zooms((1, 1, 1, step))
    image.header.set_xyzt_units("mm", unit)
    nibabel.save(image, tmp_path / "scan.nii")
    assert probe(tmp_path / "scan.nii").frame_rate == rate


@pytest.mark.parametrize("compression", ["raw", "packbits", "tiff_lzw", "tiff_adobe_deflate", "zstd", "jpeg"])
def test_a_stack_in_any_compression(tmp_path, compression):
    frames = read_frames(saved(tmp_path / "stack.tif", FRAMES, compression=compression))
    assert np.abs(frames.astype(int) - FRAMES).mean() <= (3 if compression == "jpeg" else 0)


@pytest.mark.parametrize("dtype", ["u2", "i2", "f4"])
def test_compressed_big_endian_numbers(tmp_path, dtype):
    content = imagecodecs.tiff_encode(GREY.astype(dtype), compression="lzw", byteorder=">")
    (tmp_path / "stack.tif").write_bytes(content)
    assert np.array_equal(read_frames(tmp_path / "stack.tif")[..., 0], GREY)


def test_thumbnails_are_no_frames_and_other_sizes_are_refused(tmp_path):
    def write(mark):
        with AppendingTiffWriter(tmp_path / "stack.tif", new=True) as file:
            for frame, kind in (
                (GREY[0, ::4, ::4], mark),
                (GREY[0], 0),
                (GREY[0, ::2, ::2], mark),
                (GREY[1], 2),
            ):
                Image.fromarray(frame).save(file, "TIFF", tiffinfo={Tag.NewSubfileType: kind})
                file.newFrame()
        return tmp_path / "stack.tif"

    assert np.array_equal(read_frames(write(1))[..., 0], GREY[:2])
    with pytest.raises(UnreadableRecordingError, match="different sizes"):
        probe(write(0))


@pytest.mark.parametrize(
    ("lines", "rate", "spacing"),
    [
        ("frames=4\nunit=mm\nfinterval=0.04", 25, (0.2, 0.25)),
        ("frames=4\nunit=cm\nfinterval=20\ntunit=ms", 50, (2, 2.5)),
        ("channels=4\nmode=grayscale", None, None),
        ("slices=4\nunit=inch\nfps=7", None, None),
    ],
)
def test_imagej_states_the_rate_and_the_spacing(tmp_path, lines, rate, spacing):
    text = f"ImageJ=1.54f\nimages=4\n{lines}\n"
    facts = probe(saved(tmp_path / "stack.tif", GREY, description=text, x_resolution=4, y_resolution=5))
    assert (facts.frame_rate, facts.spacing, facts.pixel_aspect) == (rate, spacing, 1.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ImageJ=1.54f\nimages=5", "frames missing"),
        ("ImageJ=1.54f\nchannels=2\nframes=2", "several channels"),
        ('<OME><Pixels SizeC="1" SizeT="2" SizeZ="2"/></OME>', "both slices and frames"),
    ],
)
def test_pages_that_are_not_one_sequence_are_refused(tmp_path, text, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        probe(saved(tmp_path / "stack.tif", GREY, description=text))


@pytest.mark.parametrize("frames", [GREY, FRAMES], ids=["grey", "colour"])
@pytest.mark.parametrize("bits", [12, 16])
def test_a_deep_stack_is_scaled_from_its_real_depth(tmp_path, frames, bits):
    values = frames.astype(np.uint16) << bits - 8 | 1
    (path := tmp_path / "deep.tif").write_bytes(imagecodecs.tiff_encode(values))
    assert np.array_equal(read_frames(path)[..., 0], GREY)
    assert np.array_equal(stored(path), values)


@pytest.mark.parametrize("values", [GREY, GREY.astype(np.uint16) * 257], ids=["8", "16"])
def test_white_is_zero_is_shown_inverted_and_keeps_its_values(tmp_path, values):
    (path := tmp_path / "white.tif").write_bytes(imagecodecs.tiff_encode(values, photometric="miniswhite"))
    assert np.array_equal(read_frames(path)[..., 0], 255 - GREY)
    assert np.array_equal(stored(path), values)


@pytest.mark.parametrize("name", ["palette.tif", "palette.bmp"])
def test_a_palette_gives_colours_and_a_mask_its_numbers(tmp_path, name):
    image = Image.frombytes("P", (3, 1), bytes([2, 0, 1]))
    image.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 255])
    image.save(tmp_path / name)
    assert read_frames(tmp_path / name)[0, 0].tolist() == [[0, 0, 255], [255, 0, 0], [0, 255, 0]]
    assert stored(tmp_path / name).tolist() == [[[2, 0, 1]]]


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_every_page_is_turned(tmp_path, compression):
    path = saved(tmp_path / "turned.tif", GREY, tiffinfo={Tag.Orientation: 6}, compression=compression)
    assert (probe(path).height, probe(path).width) == (64, 48)
    assert np.array_equal(read_frames(path)[..., 0], np.rot90(GREY, -1, (1, 2)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_pixels_are_turned_as_pillow_turns_others(tmp_path, orientation):
    (exif := Image.Exif())[Tag.Orientation] = orientation
    plain, deep = (
        read_frames(saved(tmp_path / "turned.png", each[:1], exif=exif))
        for each in (GREY, GREY.astype(np.uint16) * 257)
    )
    assert np.array_equal(plain, deep)


def test_a_bmp_whose_fourth_bytes_are_all_zero_is_not_black(tmp_path):
    content = imagecodecs.bmp_encode(np.dstack([FRAMES[0], 0 * GREY[0]]))
    (path := tmp_path / "still.bmp").write_bytes(content)
    assert Image.open(path).mode == "RGBA"
    assert np.array_equal(read_frames(path), FRAMES[:1])


@pytest.mark.parametrize("name", ["clip.png", "clip.webp"])
def test_an_animation_keeps_its_rate_and_the_frames_that_its_writer_merged(tmp_path, name):
    frames = FRAMES[[0, 1, 1, 2, 3, 3]]
    path = saved(tmp_path / name, frames, duration=40, lossless=True)
    assert (probe(path).frame_rate, probe(path).repeats) == (25, 2)
    assert np.array_equal(read_frames(path), frames)
    assert np.array_equal(read_frames(path, 2), frames[[0, -1]])


def test_the_picture_that_stands_in_for_an_animated_png_is_no_frame(tmp_path):
    path = saved(tmp_path / "clip.png", FRAMES, duration=40, default_image=True)
    assert np.array_equal(read_frames(path), FRAMES[1:])


@pytest.mark.parametrize(
    ("frames", "options", "at"),
    [(1, {}, 26), (1, {"lossless": True}, 21), (2, {}, 24)],
    ids=["VP8", "L", "X"],
)
def test_a_huge_webp_is_refused_by_its_header(tmp_path, frames, options, at):
    path = saved(tmp_path / "huge.webp", FRAMES[:frames], **options)
    assert read_frames(path).shape == FRAMES[:frames].shape
    overwrite(path, at, b"\xff\x3f")
    with pytest.raises(UnreadableRecordingError, match="8,192 pixels"):
        probe(path)


@pytest.mark.parametrize("name", ["stills/pages.tif", "stills/rgb.nii.gz", "masks/mask.nrrd"])
def test_other_threads_are_heard_while_one_reads(name, capfd, caplog):
    probe(SAMPLES / name)
    with ThreadPoolExecutor(1) as pool:
        reading, lines = pool.submit(lambda: [read_frames(SAMPLES / name) for _ in range(10)]), 0
        while wait([reading], 0.0005).not_done:
            os.write(2, b"#")
            logging.getLogger("PIL.TiffImagePlugin").warning("of another program")
            lines += 1
    assert (len(reading.result()), capfd.readouterr().err.count("#"), len(caplog.records)) == (
        10,
        lines,
        lines,
    )
