"""What each pipeline makes of burned-in text and of pixels that are not square, from files."""

import shutil
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydicom import uid

from chordae.features.clips import decode_clip
from chordae.features.params import Preparation
from chordae.model.method import Examinations, Pictures
from chordae.model.saved import load_model
from chordae.recordings.reading import read_frames
from chordae.study.loading import load_study
from chordae.tables.reading import table_of
from chordae.tasks.masks.params import Masks
from chordae_pipelines.echo_hmil.cine_files import write_dicom
from chordae_pipelines.echo_seg import params as seg
from chordae_pipelines.echo_seg.grey_frames import decode
from chordae_pipelines.echo_seg.measurement.exports import measure_and_export
from chordae_pipelines.echo_seg.measurement.simpson import volume
from chordae_pipelines.echo_seg.series import series_of
from chordae_pipelines.echo_seg.structures import Structures
from recordings.samples import SAMPLES
from recordings.screens import scan
from recordings.videos import write_video
from support.phantoms import DATA, cohort_in

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
UNRESIZED = Preparation(size=320)  # a screen of 240 by 320 then lies in rows 40 to 280


def save(path, frames, aspect=Fraction(1)):
    """In the format that the name gives, which states the shape of a pixel in its own way."""
    grey = frames[..., 0]
    match path.name:
        case "clip.mp4" | "clip.avi":
            codec = ("libx264", "yuv420p") if path.suffix == ".mp4" else ("mpeg4", "yuv420p")
            write_video(
                path, frames, *codec, lambda own: setattr(own.codec_context, "sample_aspect_ratio", aspect)
            )
        case "still.png" | "still.jpg":
            Image.fromarray(frames[0]).save(path, dpi=(127 * aspect.denominator, 127 * aspect.numerator))
        case "ratio.dcm":
            ratio = [aspect.denominator, aspect.numerator]
            write_dicom(path, frames, uid.ExplicitVRLittleEndian, PixelAspectRatio=ratio)
        case "spacing.dcm":
            write_dicom(path, frames, uid.JPEGBaseline8Bit, PixelSpacing=[0.5, float(aspect) / 2])
        case "clip.nii.gz":
            image = nibabel.Nifti1Image(grey.T, np.diag([float(aspect) / 2, 0.5, 1, 1]))
            image.header.set_xyzt_units("mm")
            image.to_filename(path)
        case "clip.mha":
            sides = " ".join(map(str, grey.shape[::-1]))
            header = f"ObjectType = Image\nNDims = 3\nDimSize = {sides}\nElementType = MET_UCHAR\n"
            header += f"ElementSpacing = {float(aspect) / 2} 0.5 1\nElementDataFile = LOCAL\n"
            path.write_bytes(header.encode() + grey.tobytes())
    return path


every_format = pytest.mark.parametrize(
    "name",
    ["clip.mp4", "clip.avi", "still.png", "still.jpg", "ratio.dcm", "spacing.dcm", "clip.nii.gz", "clip.mha"],
)


@pytest.fixture(scope="module")
def named():
    screen = scan(np.random.default_rng(0), "convex", "effusion", frames=3)
    return screen.written((3, 3), "DOE, JANE", 14).written((270, 220), "15 cm", 14)


def series_in(path):
    manifest = table_of(pd.DataFrame({"patient_id": ["1"], "path": [path.name]}), "manifest")
    return series_of(Examinations(cohort_in(manifest, path.parent), {}, DATA))[0][0]


@pytest.mark.parametrize("name", ["sector-effusion", "sector-thin-lines"])
def test_a_still_keeps_its_wall_and_its_a_lines(name):
    masked = decode_clip(SAMPLES / name / "still.dcm", UNRESIZED)[:, 40:280]
    np.testing.assert_array_equal(masked, read_frames(SAMPLES / name / "expected.png"))


@every_format
def test_every_format_loses_its_text_and_keeps_its_tissue(name, named, tmp_path):
    path = save(tmp_path / name, named.frames)
    masked = decode_clip(path, UNRESIZED)[:, 40:280]
    assert not masked[:, named.text].any()
    assert (masked == read_frames(path))[:, named.tissue].mean() > 0.999
    assert not decode(path, seg.Preparation(size=64))[:, :5, :16].any()


def test_a_frame_is_masked_alike_whatever_else_is_read(named, tmp_path, monkeypatch):
    path = save(tmp_path / "clip.avi", np.concatenate([named.frames] * 5))
    every = decode_clip(path, Preparation(size=320, frames=15))
    np.testing.assert_array_equal(decode_clip(path, Preparation(size=320, frames=1))[0], every[7])
    monkeypatch.setattr("chordae.recordings.masking._BYTES_HELD", 0)  # as for a long video
    np.testing.assert_array_equal(decode_clip(path, Preparation(size=320, frames=15)), every)


def test_a_background_that_is_not_black_shows_no_trace_of_the_text(named, tmp_path):
    path = save(tmp_path / "still.png", np.maximum(named.frames, 16))
    assert (decode_clip(path, UNRESIZED)[0, 40:280][~named.tissue & named.text] == 16).all()


def test_a_blank_recording_is_not_excluded(tmp_path):
    blank = save(tmp_path / "ratio.dcm", np.zeros((2, 64, 64, 3), np.uint8))
    assert decode_clip(blank, Preparation(size=64)).shape == (2, 64, 64, 3)


@pytest.mark.parametrize("study", ["lung-mil", "echo-seg"])
def test_a_workspace_of_0_1_0_masks_its_videos(study, named, tmp_path):
    """Its parameters say `mask: dicom`, or nothing."""
    preparation = load_study(RELEASED / "workspace" / "params.yaml", study).prepare
    frames = (decode if study == "echo-seg" else decode_clip)(
        save(tmp_path / "clip.avi", named.frames), preparation
    )
    assert not frames[:, : preparation.size // 5, : preparation.size // 5].any()


@pytest.mark.parametrize("name", ["still.png", "clip.avi"])
def test_an_overlay_shows_no_name_even_for_a_model_of_0_1_0(name, named, tmp_path):
    series = series_in(save(tmp_path / name, named.frames))
    pictures = Pictures(tmp_path, "", tmp_path, load_model(RELEASED / "models" / "echo-seg").settings)
    measure_and_export(
        series, np.zeros((len(series), *series.shape), np.uint8), Structures(Masks()), pictures
    )
    drawn = read_frames(next(tmp_path.glob("*/overlay.*")))
    assert drawn[:, :30, :120].max() < 8 < drawn[:, 60:80, 200:240].mean()


def disc(aspect):
    """Round on the screen, where its picture is 120 by 160."""
    down, across = np.mgrid[:120, : round(160 / aspect)] + 0.5
    return np.hypot(down - 60, across * float(aspect) - 80) < 50


@every_format
@pytest.mark.parametrize("aspect", [Fraction(2), Fraction(4, 5)], ids=str)
def test_a_disc_stays_round(name, aspect, tmp_path):
    frames = np.broadcast_to(disc(aspect)[..., None] * np.uint8(200), (2, *disc(aspect).shape, 3)).copy()
    found = (
        decode_clip(save(tmp_path / name, frames, aspect), Preparation(size=160, mask="none"))[0, 20:140]
        > 100
    )
    assert (found[..., 0] == disc(1)).mean() > 0.99


def test_echo_seg_measures_and_draws_a_video_of_wide_pixels_as_it_does_its_square_twin(tmp_path):
    """Neither has a spacing, so only the video's sample aspect ratio tells their shapes."""
    results = []
    for aspect in (Fraction(1), Fraction(2)):
        (folder := tmp_path / str(aspect)).mkdir()
        down, across = np.mgrid[:120, : int(160 / aspect)] + 0.5
        place = (down - 90 + 1j * (across * float(aspect) - 90)) * np.exp(-0.5j)
        sizes = 0.85 + 0.15 * np.cos(np.linspace(-1, 5, 20))
        masks = [(np.hypot(place.real / 75, place.imag / 30) < size) & (place.real < 0) for size in sizes]
        path = save(folder / "clip.avi", (np.stack(masks) * np.uint8(200))[..., None].repeat(3, -1), aspect)
        pictures = Pictures(folder, "", folder, seg.Preparation())
        reading = measure_and_export(series_in(path), np.uint8(masks), Structures(Masks()), pictures)
        overlay = read_frames(next(folder.glob("*/overlay.mp4")), 1)
        results.append(
            (overlay.shape, volume(reading.contraction.ed), decode(path, seg.Preparation(size=64)))
        )
    square, wide = results
    assert wide[0] == square[0]
    assert wide[1] == pytest.approx(square[1], rel=0.03)
    assert abs(wide[2].astype(int) - square[2]).mean() < 1


@pytest.mark.parametrize(
    ("pipeline", "sums"),
    [("lung-mil", [6.22569, 6.17533]), ("echo-hmil", [28515, 28515]), ("echo-seg", [50721, 81686])],
)
def test_a_model_of_0_1_0_prepares_files_as_0_1_0_did(pipeline, sums, tmp_path):
    """The sums are that release's. It cut the A-lines, and left a PNG its text and its wide pixels."""
    still = SAMPLES / "sector-thin-lines" / "still.dcm"
    wide = save(tmp_path / "still.png", read_frames(still), Fraction(2))
    prepare = load_model(RELEASED / "models" / pipeline).prepare
    assert [abs(prepare(path)).sum(dtype=float) for path in (still, wide)] == pytest.approx(sums, rel=1e-4)


def test_a_registered_encoder_keeps_the_preparation_that_it_was_registered_with(named, tmp_path):
    from chordae.features.encoding import encode_recording
    from chordae.features.params import save_encoder_preparation
    from chordae.tracking.python_model import ChordaeEncoder

    path, later = save(tmp_path / "still.png", named.frames), tmp_path / "later"
    save_encoder_preparation(shutil.copytree(RELEASED / "models" / "lung-mil", later))
    for folder, mask in ((RELEASED / "models" / "lung-mil", "none"), (later, "all")):
        served = ChordaeEncoder()
        served.load_context(SimpleNamespace(artifacts={"model": folder}))
        expected = encode_recording(path, served.encoder, Preparation(mask=mask))
        np.testing.assert_array_equal(served.predict(None, pd.DataFrame({"path": [path]})), expected)
