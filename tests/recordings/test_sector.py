from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pydicom import uid

from chordae.features.clips import decode_clip
from chordae.features.params import Preparation
from chordae.recordings.burned_in_text.captions import find_captions
from chordae.recordings.burned_in_text.sector import find_scan
from chordae.recordings.reading import probe, read_frames
from chordae.recordings.recording import UnreadableRecordingError
from chordae_pipelines.echo_hmil.cine_files import write_dicom
from recordings.screens import ANATOMIES, COLOURS, FONTS, PROBES, Screen, scan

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
    found = find_scan(screen(frames, black=black)).kept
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


@pytest.mark.parametrize(
    ("frames", "cause"), [(1, "a still with no scan sector"), (3, "a video with no scan sector")]
)
def test_a_page_of_text_has_no_sector(tmp_path, frames, cause):
    write_dicom(tmp_path / "page", screen(frames) * ~SECTOR[..., None], uid.ExplicitVRLittleEndian)
    with pytest.raises(UnreadableRecordingError, match=cause):
        decode_clip(tmp_path / "page", Preparation())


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
    path = real_data / "dicom" / f"{name}.dcm"
    found = find_scan(read_frames(path, 8), probe(path).region).kept
    assert found[tissue].all()
    assert not any(found[place].any() for place in text)


def test_a_real_header_goes_from_an_export_that_has_no_region(real_data):
    frames = read_frames(real_data / "dicom" / "OBXXXX1A_rle_2frame.dcm")
    assert not find_scan(frames).kept[:58][frames[0, :58].min(axis=-1) > 200].any()


def shares_kept(screen):
    return screen.scores(find_scan(screen.frames).kept)


@pytest.mark.parametrize("kind", PROBES)
@pytest.mark.parametrize("anatomy", ANATOMIES)
def test_a_screen_with_no_text_is_left_alone(kind, anatomy):
    rng = np.random.default_rng(0)
    for each in (scan(rng, kind, anatomy), scan(rng, kind, anatomy, 3), scan(rng, kind, anatomy).as_jpeg(75)):
        assert find_scan(each.frames).kept.all()


@pytest.mark.parametrize("kind", PROBES)
@pytest.mark.parametrize("anatomy", ANATOMIES)
def test_text_in_the_corners_goes_in_any_font_colour_and_size(kind, anatomy):
    rng = np.random.default_rng(0)
    for font, colour, size in zip(FONTS * 2, COLOURS, (8, 10, 12, 14, 17, 20), strict=False):
        each = scan(rng, kind, anatomy).written((2, 2), "DOE, JANE", size, colour, font)
        each = each.written((275, 218), "15 cm", size, colour, font)
        for tissue, text in map(shares_kept, (each, each.as_jpeg(75))):
            assert tissue >= 0.98
            assert text == 0


@pytest.mark.parametrize("quality", [None, 60])
@pytest.mark.slow
def test_text_goes_from_wherever_there_is_room_for_it(quality):
    """Between the A-lines and in the effusion too, and as near as 3 pixels to the tissue."""
    rng, shares = np.random.default_rng(0), []
    for kind, anatomy, frames in product(PROBES, ANATOMIES, (1, 3)):
        each = scan(rng, kind, anatomy, frames).scattered(rng, int(rng.integers(8, 24)))
        shares.append(shares_kept(each.as_jpeg(quality) if quality else each))
    tissue, text = np.mean(shares, axis=0)
    assert tissue > 0.995
    assert text < 0.005


@pytest.mark.parametrize(("ground", "ink"), [((40, 60, 110), (255, 255, 0)), ((220, 220, 220), (0, 0, 0))])
@pytest.mark.parametrize("kind", PROBES)
def test_a_banner_goes_though_it_touches_the_tissue(kind, ground, ink):
    each = scan(np.random.default_rng(0), kind)
    each.frames[:, :29] = ground
    kept = find_scan(each.written((5, 8), "DOE, JANE   ID 0038271", 13, ink).as_jpeg(85).frames).kept
    assert not kept[:29].any()
    assert kept[each.tissue].mean() >= 0.98


@pytest.mark.parametrize(
    ("surround", "band", "ink", "sigma"),
    [
        pytest.param(0, [(0, 0, 0)] * 2, (200, 200, 200), 1.1, id="blurred"),
        pytest.param(60, [(60, 60, 60)] * 2, (0, 255, 0), 0, id="grey surround"),
        pytest.param(240, [(240, 240, 240)] * 2, (0, 0, 0), 0, id="white surround"),
        pytest.param(0, [(20, 30, 120), (130, 110, 20)], (255, 255, 255), 0, id="shaded band"),
    ],
)
def test_a_name_in_the_header_goes_on_any_plain_ground(surround, band, ink, sigma):
    rng = np.random.default_rng(0)
    for kind, name in product(PROBES, ("WU AO 55", "Moreno, Rosa", "SOSA OSCAR 03/08/1962")):
        each = scan(rng, kind, "effusion")
        each.frames[:, ~scan(rng, kind).tissue] = surround
        each.frames[:, :26] = np.linspace(*band, 26)[:, None]
        each = each.written((rng.integers(3, 100), 4), name, int(rng.integers(9, 17)), ink, rng.choice(FONTS))
        tissue, text = shares_kept(each.blurred(sigma).as_jpeg(rng.integers(50, 95)))
        assert tissue > 0.98
        assert text == 0


def test_blurred_text_goes_from_beside_the_tissue():
    rng = np.random.default_rng(0)
    screens = (scan(rng, *each).scattered(rng, 13).blurred(1.1) for each in product(PROBES, ANATOMIES))
    tissue, text = np.mean([shares_kept(each) for each in screens], axis=0)
    assert tissue > 0.99
    assert text < 0.03  # blur joins some words to the tissue


@pytest.mark.parametrize("kind", PROBES)
def test_a_wall_as_thin_as_a_line_of_text_is_not_taken_for_one(kind):
    each = scan(np.random.default_rng(0), kind, "effusion")
    each.frames[:, 48:90] = 0
    assert not find_captions(each.blurred(0.7).frames[0, ..., 0], 3).any()


def test_a_header_goes_though_only_some_frames_show_it():
    each = scan(np.random.default_rng(0), frames=4)
    each.frames[:, :26] = (40, 60, 110)
    each = each.written((5, 6), "DOE, JANE   ID 0038271", 13)
    each.frames[2:, :26] = 0
    assert shares_kept(each) == (pytest.approx(1, abs=0.01), 0)


def test_a_counter_goes_though_it_changes_and_the_video_starts_black():
    rng = np.random.default_rng(0)
    shots = [scan(rng).written((3, 3), str(number), 13) for number in (128, 357, 604)]
    frames = np.concatenate([0 * shots[0].frames, *(each.frames for each in shots)])
    assert shares_kept(Screen(frames, shots[0].tissue, np.any([each.text for each in shots], 0))) == (1, 0)


def test_a_frozen_cine_is_masked_as_its_still_is():
    still = scan(np.random.default_rng(0), "convex", "a-lines").written((3, 3), "DOE, JANE", 12)
    frozen = replace(still, frames=still.frames.repeat(6, axis=0))
    assert shares_kept(frozen) == shares_kept(still) == (pytest.approx(1, abs=0.01), 0)


@pytest.mark.parametrize(("ground", "ink"), [(0, 255), (50, 255), (255, 0)])
def test_a_ruled_table_of_measurements_holds_no_scan(ground, ink):
    page = Screen.of(np.full((1, 480, 640, 3), ground, np.uint8))
    for row in range(40, 440, 30):
        page.frames[:, row - 6, 30:610] = ink
        page = page.written((40, row), "LVIDd    4.8 cm    EF (Teich)    61 %    DOE, JANE", 16, (ink,) * 3)
    assert not find_scan(page.frames).kept.any()


def test_a_lines_with_no_wall_above_them_are_a_scan():
    lines = scan(np.random.default_rng(0), "phased", "a-lines").frames
    lines[:, :88] = 0
    assert shares_kept(Screen.of(lines).written((3, 3), "DOE, JANE", 12)) == (1, 0)


@pytest.mark.parametrize("frames", [1, 4])
def test_a_name_over_the_tissue_goes(frames):
    each = scan(np.random.default_rng(0), "linear", frames=frames, height=480)
    tissue, text = shares_kept(each.written((200, 200), "MILLER, HELEN", 16))
    assert tissue > 0.98
    assert text == 0


@pytest.mark.parametrize("pattern", ["covid-blues/lus_videos/*.mp4", "camus-224/*/*/*_E[DS].nii.gz"])
@pytest.mark.slow
def test_real_scans_keep_their_tissue_with_text_around_them_or_none(real_data, pattern):
    rng, paths = np.random.default_rng(0), sorted(real_data.glob(pattern))
    for path in paths[:: len(paths) // 6]:
        frames = read_frames(path, 3)
        assert shares_kept(Screen.of(frames))[0] > 0.999
        for shown in (frames, frames[-1:]):
            each = Screen.of(np.pad(shown, ((0, 0), (30, 30), (70, 70), (0, 0)))).scattered(rng, 14)
            tissue, text = shares_kept(each.as_jpeg(80))
            assert tissue > 0.98
            assert text < 0.01
