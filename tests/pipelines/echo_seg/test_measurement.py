from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chordae.model.method import Examinations
from chordae_pipelines.echo_seg.datasets import camus
from chordae_pipelines.echo_seg.measurement.beats import jitter, largest_jump, typical_beat
from chordae_pipelines.echo_seg.measurement.cardiac_function import Contraction, chambers_in, volumes_and_ef
from chordae_pipelines.echo_seg.measurement.measuring import reference_contraction
from chordae_pipelines.echo_seg.measurement.simpson import discs_of, volume
from chordae_pipelines.echo_seg.series import series_of
from chordae_pipelines.echo_seg.synthetic.cohort import systole
from support.phantoms import DATA, cohort_in


def half_ellipse(length, half_width, angle=0.0, spacing=(0.5, 0.5)):
    down, across = (np.arange(-100, 100, step) for step in spacing)
    place = (down[:, None] + 1j * across) * np.exp(1j * angle)
    return discs_of((np.hypot(place.real / length, place.imag / half_width) < 1) & (place.real < 0), spacing)


@given(
    st.floats(60, 95), st.floats(16, 28), st.floats(16, 28), st.floats(-3.2, 3.2), st.sampled_from([0.3, 0.7])
)
def test_discs_give_half_an_ellipsoids_volume_however_it_lies(length, a, b, angle, across):
    views = half_ellipse(length, a, angle, (0.5, across)), half_ellipse(length, b)
    assert volume(*views) == pytest.approx(2 / 3 * np.pi * a * b * length, rel=0.025)
    assert volume(views[0]) == pytest.approx(2 / 3 * np.pi * a * a * length, rel=0.025)


def test_without_a_spacing_there_is_a_fraction_and_no_volume():
    four = Contraction(4, half_ellipse(80, 25), half_ellipse(72, 18), in_mm=True)
    two = Contraction(2, half_ellipse(80, 22), half_ellipse(72, 17), in_mm=True)
    in_pixels = Contraction(2, two.ed.scaled(3), two.es.scaled(3), in_mm=False)
    measured, unscaled = volumes_and_ef([four, two]), volumes_and_ef([four, in_pixels])
    assert measured["method"] == "biplane"
    assert measured["edv_ml"] == pytest.approx(2 / 3 * np.pi * 80 * 25 * 22 / 1000, rel=0.02)
    assert measured["ef_percent"] == pytest.approx(100 * (1 - 72 * 18 * 17 / (80 * 25 * 22)), abs=1)
    assert unscaled["ef_percent"] == pytest.approx(measured["ef_percent"], abs=0.01)
    assert np.isnan(unscaled["edv_ml"])
    assert [volumes_and_ef(views)["method"] for views in ([four, four], [])] == ["single plane, 4CH", "none"]
    unnamed = replace(four, chambers=None)
    assert [volumes_and_ef([unnamed] * count)["method"] for count in (1, 2)] == [
        "single plane, view not stated",
        "none",
    ]


def test_only_apical_views_are_measured():
    views = {
        "4CH": 4,
        "A4C": 4,
        "ap4": 4,
        "Apical 4 chamber view": 4,
        "2-ch": 2,
        "PLAX": None,
        "A3C": None,
        "4": None,
    }
    assert {view: chambers_in(view) for view in views} == views


@pytest.mark.slow
def test_the_experts_masks_give_the_reference_ejection_fraction(real_data):
    folder = real_data / "camus-224"
    cohort = cohort_in(camus.read(folder).table, folder)
    contractions = (map(reference_contraction, own) for own in series_of(Examinations(cohort, {}, DATA)))
    ours = pd.DataFrame(
        [volumes_and_ef(list(filter(None, own))) for own in contractions], cohort.examinations["patient_id"]
    )
    errors = ours["ef_percent"] - pd.read_csv(folder / "ef_from_masks.csv", index_col="patient_id")["ef"]
    print(f"within 3 points: {(errors.abs() <= 3).sum()} of {len(errors)}; mean error {errors.mean():.2f}")
    assert len(errors) == 459
    assert (errors.abs() <= 3).mean() >= 0.95


@given(st.integers(10, 60), st.integers(0, 59), st.integers(3, 12))
def test_a_long_video_is_measured_at_a_typical_beat_despite_stray_frames(period, start, beats):
    period, frames = 2 * (period // 2), period * beats + period
    areas = np.round(3000 - 1000 * systole(frames, start, period)).astype(int)
    areas[frames // 2], areas[frames // 3] = 9000, 0
    beat = typical_beat(areas)
    assert (areas[beat.ed], areas[beat.es]) == pytest.approx((3000, 2000), abs=100)
    assert 0 < beat.es - beat.ed < period
    assert abs(beat.beats - beats) <= 2


def test_half_a_beat_runs_from_its_largest_frame_to_its_smallest():
    areas = np.linspace(3000, 2000, 17).astype(int)
    found = [vars(typical_beat(own)) for own in (areas, areas[::-1])]
    assert found == [{"ed": 0, "es": 16, "beats": 0}, {"ed": 16, "es": 0, "beats": 0}]
    assert typical_beat(np.array([0, 0, 40])) is None


def test_a_loop_of_one_beat_from_end_diastole_is_a_whole_contraction():
    assert vars(typical_beat((3000 - 1000 * systole(30, 0, 30)).astype(int))) == {
        "ed": 0,
        "es": 15,
        "beats": 1,
    }


def test_a_short_shadow_is_not_taken_for_the_only_beat_and_shows_as_a_jump():
    areas = (3000 - 600 * systole(150, 0, 30)).astype(int)
    assert largest_jump(areas) < 0.05
    areas[70:74] = 0.45 * areas[70:74]
    beat = typical_beat(areas)
    assert (areas[beat.ed], areas[beat.es]) == (3000, 2400)
    assert largest_jump(areas) == pytest.approx(0.55, abs=0.02)


def test_a_clip_that_starts_after_end_diastole_is_measured_from_its_largest_frame():
    areas = (3000 - 1000 * systole(39, 0, 30)).astype(int)[3:]
    beat = typical_beat(areas)
    assert (areas[beat.ed], areas[beat.es], beat.beats) == (3000, 2000, 0)


def test_a_cavity_that_hardly_tapers_has_its_apex_up():
    down, across = np.mgrid[-80:80, -40:40]
    capsule = np.hypot(np.maximum(abs(down) - 40, 0), across) < 25
    for notch in (-30, 30):  # too small to make a taper, and it shows which end the discs start from
        diameters = discs_of(capsule & ((abs(down - notch) > 4) | (across < 21)), (1.0, 1.0)).diameters
        assert (diameters[3:14].argmin() < 5) == (notch > 0)


def test_jitter_is_zero_for_a_steady_change():
    assert jitter(np.arange(100, 200, 10)) == 0
    assert jitter(np.array([95, 105] * 5)) == pytest.approx(0.1)
