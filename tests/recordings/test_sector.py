import numpy as np
import pytest
from PIL import Image, ImageDraw
from pydicom import uid

from chordae.features.clips import decode_clip
from chordae.features.params import Preparation
from chordae.recordings.reading import UnreadableRecordingError, read_frames
from chordae.recordings.sector import find_sector, sector_of
from chordae_pipelines.echo_hmil.cine_files import write_dicom

DOWN, ACROSS = np.mgrid[:240, :320]
FROM_APEX = DOWN - 30 + 1j * (ACROSS - 160)
SECTOR = (abs(np.angle(FROM_APEX)) < 0.7) & (abs(FROM_APEX) < 190)


def screen(frames, name="DOE, JANE", black=0):
    """Speckle with a black chamber, under a banner and beside text."""
    graphics = Image.new("RGB", (320, 240), (black,) * 3)
    pen = ImageDraw.Draw(graphics)
    pen.rectangle((0, 0, 320, 22), (40, 60, 110))
    for place in ((4, 5), (4, 40), (250, 60), (4, 225)):
        pen.text(place, name, "white")
    speckle = np.random.default_rng(0).integers(40, 160, (frames, 240, 320, 1), np.uint8)
    return np.where((SECTOR & (abs(FROM_APEX - 120) > 40))[..., None], speckle, np.asarray(graphics))


@pytest.mark.parametrize("frames", [1, 6])
@pytest.mark.parametrize("black", [0, 16])
def test_the_sector_is_found_with_its_chamber(frames, black):
    found = find_sector(screen(frames, black=black))
    assert (found & SECTOR).sum() / (found | SECTOR).sum() > 0.98


def test_a_cine_whose_black_is_stored_as_0_127_127(tmp_path):
    stored = np.stack([np.asarray(Image.fromarray(frame).convert("YCbCr")) for frame in screen(4)])
    stored[stored[..., 0] == 0] = (0, 127, 127)
    write_dicom(tmp_path / "cine", stored, uid.ExplicitVRLittleEndian, PhotometricInterpretation="YBR_FULL")
    assert read_frames(tmp_path / "cine")[0, 120, 0].tolist() == [0, 1, 0]
    clip = decode_clip(tmp_path / "cine", Preparation(size=320))[:, 40:280]
    assert (clip.any(axis=(0, 3)) == SECTOR).mean() > 0.99


@pytest.mark.parametrize(("mask", "same"), [({}, True), ({"mask": "none"}, False)])
def test_by_default_a_burned_in_name_changes_no_pixel(tmp_path, mask, same):
    for name in ("DOE, JANE", "VSD clinic"):
        write_dicom(tmp_path / name, screen(3, name), uid.JPEGBaseline8Bit)
    assert np.array_equal(*(decode_clip(path, Preparation(**mask)) for path in tmp_path.iterdir())) == same


def test_a_page_of_text_has_no_sector():
    with pytest.raises(UnreadableRecordingError, match="no scan sector"):
        find_sector(screen(1) * ~SECTOR[..., None])


@pytest.mark.parametrize(
    ("name", "tissue", "text"),
    [
        ("examples_ybr_color", np.s_[60:190, 130:220], [np.s_[:40, :45], np.s_[:, 290:], np.s_[220:]]),
        ("examples_rgb_color", np.s_[60:165, 25:295], [np.s_[:52], np.s_[175:]]),
        ("examples_palette", np.s_[100:125, 370:550], [np.s_[:58], np.s_[:, :310]]),
        ("OBXXXX1A_rle_2frame", np.s_[100:400, 370:550], [np.s_[:58], np.s_[:270, :110], np.s_[:105, :280]]),
    ],
)
def test_real_screens_keep_their_tissue_and_lose_their_text(real_data, name, tissue, text):
    found = sector_of(real_data / "dicom" / f"{name}.dcm", "dicom")
    assert found[tissue].all()
    assert not any(found[place].any() for place in text)
