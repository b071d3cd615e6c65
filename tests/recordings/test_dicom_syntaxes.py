"""Transfer syntaxes, as DCMTK and FFmpeg write them, and data sets with no preamble."""

import shutil
import subprocess

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from chordae.cohort.dicom_tags import read_tags
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.files import looks_like_recording
from chordae.recordings.reading import open_recording, probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES
from recordings.videos import drifting_frames, write_video

TWIN = SAMPLES / "dicom/expected.dcm"
SPACES = [
    ("MONOCHROME2", 8),
    ("MONOCHROME2", 12),
    ("MONOCHROME2", 16),
    ("RGB", 8),
    ("RGB", 16),
    ("YBR_FULL", 8),
]


def converted(path, command):
    program, *options = command.split()
    if not shutil.which(program):
        pytest.skip("needs DCMTK")
    subprocess.run([program, *options, path, out := path.with_name("IM0001")], check=True)
    return out


def stored(path):
    with open_recording(path) as recording:
        return np.stack(list(recording.stored_values(range(recording.facts.frames)))).astype(int)


@pytest.fixture
def noise(edited):
    def write(space="MONOCHROME2", bits=8):
        shape = (2, 21, 33) if space == "MONOCHROME2" else (2, 21, 33, 3)
        values = np.random.default_rng(0).integers(2**bits, size=shape).astype("u1" if bits == 8 else "u2")
        values[:, 0, 0] = 0  # the largest difference from what is predicted
        return edited(TWIN, lambda dataset: dataset.set_pixel_data(values, space, bits))

    return write


@pytest.mark.parametrize("name", ["lossless-jpeg-sv1", "lossless-jpeg-predictor-6", "jpeg-ls", "no-preamble"])
def test_a_sample_equals_its_twin(name):
    path = TWIN.with_stem(name)
    assert probe(path) == probe(TWIN)
    assert np.array_equal(read_frames(path), read_frames(TWIN))


@pytest.mark.parametrize(("space", "bits"), SPACES)
@pytest.mark.parametrize("command", ["dcmcjpeg +e1", "dcmcjpls +il"])
def test_lossless_is_exact(noise, space, bits, command):
    path = noise(space, bits)
    assert np.array_equal(stored(converted(path, command)), stored(path))


@pytest.mark.parametrize(
    "command",
    [
        *(f"dcmcjpeg +el +sv {predictor}" for predictor in range(2, 8)),
        "dcmcjpeg +e1 +fs 1 -ot",  # several fragments a frame, and no table of offsets
        "dcmcjpls +in",
        "dcmcjpls +is",
        "dcmconv -F +ti",
        "dcmconv -F +te",
        "dcmconv -F +tb",
        "dcmconv -F +ti +g -e",
    ],
)
def test_every_predictor_interleaving_and_bare_encoding(noise, command):
    path = noise("RGB")
    assert np.array_equal(stored(converted(path, command)), stored(path))


@pytest.mark.parametrize(
    ("there", "back", "bits"), [("dcmcjpls +en +md 3", "dcmdjpls", 8), ("dcmcjpeg +ee +bt", "dcmdjpeg", 12)]
)
def test_near_lossless_and_twelve_bits_are_as_dcmtk_decodes_them(noise, there, back, bits):
    path = converted(noise(bits=bits), there)
    assert np.abs(stored(path) - stored(converted(path, back))).max() <= (bits == 12)


@pytest.mark.parametrize("name", ["lossless-jpeg-sv1", "jpeg-ls"])
def test_a_frame_that_lacks_its_middle_is_refused(edited, name):
    def change(dataset):
        frames = generate_frames(dataset.PixelData, number_of_frames=4)
        dataset.PixelData = encapsulate([frame[: len(frame) // 2] + frame[-20:] for frame in frames])

    with pytest.raises(UnreadableRecordingError, match="damaged") as refusal:
        read_frames(edited(TWIN.with_stem(name), change))
    # The guard against a stall in CharLS goes by these words, since its errors carry no code.
    assert name != "jpeg-ls" or "structural problem" in str(refusal.value.__cause__)


def test_compressed_pixels_in_a_bare_data_set_are_not_taken_for_plain_ones(noise):
    with pytest.raises(UnreadableRecordingError, match="no transfer syntax"):
        probe(converted(converted(noise(), "dcmcjpeg +e1"), "dcmconv -F"))


def test_a_scan_of_a_folder_knows_bare_data_sets(tmp_path):
    path = shutil.copyfile(TWIN.with_stem("no-preamble"), tmp_path / "IM0001")
    assert looks_like_recording(path)
    assert read_tags(path) == read_tags(TWIN)
    path.write_bytes(np.array([8, 5, 10, 0] * 400, "<i2").tobytes())  # a signal that starts like a tag
    assert not looks_like_recording(path)


def test_a_bare_waveform(tmp_path):
    dataset = pydicom.dcmread(whole := SAMPLES / "ecg/padding-zero.dcm")
    dataset.preamble, dataset.file_meta = None, pydicom.FileMetaDataset()
    pydicom.dcmwrite(tmp_path / "ECG1", dataset, implicit_vr=True, little_endian=True)
    assert np.array_equal(read_ecg(tmp_path / "ECG1").millivolts, read_ecg(whole).millivolts)


def test_the_sample_of_h264():
    path, twin = TWIN.with_stem("h264"), TWIN.with_name("expected-h264.avi")
    assert (probe(path).frames, probe(path).frame_rate) == (8, 25)
    assert np.abs(read_frames(path).astype(int) - read_frames(twin)).max() <= 3


def holding(edited, video, syntax=uid.MPEG4HP41, **tags):
    def change(dataset):
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encapsulate(
            [video.read_bytes()], 3 if "Fragmentable" in syntax.name else 1, False
        )

    stated = {"Rows": 48, "Columns": 64, "NumberOfFrames": 12, "FrameTime": 20, "PixelSpacing": [0.3, 0.4]}
    return edited(TWIN.with_stem("h264"), change, SequenceOfUltrasoundRegions=[], **stated | tags)


@pytest.mark.parametrize(
    ("syntax", "name", "codec"),
    [
        (uid.MPEG2MPML, "clip.m2v", "mpeg2video"),
        (uid.MPEG2MPHLF, "clip.mpg", "mpeg2video"),
        (uid.MPEG4HP41F, "clip.mp4", "libx264"),
        (uid.MPEG4HP422D, "clip.ts", "libx264"),
        (uid.HEVCMP51, "clip.mp4", "libx265"),
    ],
)
def test_a_video_has_the_data_sets_rate_and_spacing(tmp_path, edited, syntax, name, codec):
    video = write_video(tmp_path / name, drifting_frames(), codec)
    path = holding(edited, video, syntax)
    assert (probe(path).frame_rate, probe(path).spacing) == (50, (0.3, 0.4))
    assert np.array_equal(read_frames(path), read_frames(video))


@pytest.mark.parametrize(
    ("tags", "cause"), [({"NumberOfFrames": 13}, "fewer frames"), ({"Rows": 96}, "size")]
)
def test_a_video_must_be_what_the_data_set_describes(tmp_path, edited, tags, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        probe(holding(edited, write_video(tmp_path / "clip.mp4", drifting_frames()), **tags))
