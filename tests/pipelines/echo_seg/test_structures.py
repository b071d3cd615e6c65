"""Several structures: the loss, the tidying, and what is measured, drawn and exported of each."""

import shutil

import nibabel
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary as medpy
from PIL import Image
from torch.nn import functional as F

from chordae.cohort.manifest import read_manifest
from chordae.model.method import Examinations, Pictures
from chordae.tasks.data import Data
from chordae.tasks.drift_observations import ACCURACY
from chordae.tasks.masks.loss import likeliest, probabilities, softmax_cross_entropy
from chordae.tasks.masks.params import Masks
from chordae.tasks.masks.scores import MasksScores
from chordae.tasks.observations import Observations
from chordae_pipelines.echo_seg.label_maps import tidied
from chordae_pipelines.echo_seg.measurement.exports import measure_and_export
from chordae_pipelines.echo_seg.measurement.measuring import measure
from chordae_pipelines.echo_seg.measurement.simpson import atrial_discs, volume
from chordae_pipelines.echo_seg.measurement.tables import tables_of
from chordae_pipelines.echo_seg.measurement.warnings import measurement_warnings
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.params import Preparation
from chordae_pipelines.echo_seg.report import function_section
from chordae_pipelines.echo_seg.series import series_of
from chordae_pipelines.echo_seg.structures import Structures
from chordae_pipelines.echo_seg.synthetic.cohort import draw_heart, synthesise
from chordae_pipelines.echo_seg.synthetic.phantom import SPACING
from support.phantoms import cohort_in, tiny

HEART = Masks(
    structures={"cavity": 1, "myocardium": 2, "atrium": 3}, unions={"epicardium": ["cavity", "myocardium"]}
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    synthesise(folder := tmp_path_factory.mktemp("phantom"), patients=1)
    return folder


def views(folder, masks):
    """Each with its reference as a prediction: that of the nearer labelled frame."""
    data = Data(labels=(), masks=masks)
    (runs,) = series_of(Examinations(cohort_in(read_manifest(folder), folder, data), {}, data))
    for series in runs:
        nearest = [min(series.beat(), key=lambda known: abs(known - at)) for at in range(len(series))]
        yield series, [series.annotation.labels(frame) for frame in nearest]


def tables(folder, masks, predicted=lambda labels: labels):
    found = [
        measure(series, map(predicted, maps), Structures(masks)) for series, maps in views(folder, masks)
    ]
    return tables_of([("p", found)])


@pytest.mark.parametrize("structures", [1, 3])
def test_the_loss_is_that_of_a_softmax_with_a_background(structures):
    torch.manual_seed(0)
    logits, truth = torch.randn(2, structures, 8, 8), torch.randn(2, structures + 1, 8, 8).softmax(1)
    every = F.pad(logits, (0, 0, 0, 0, 1, 0))
    torch.testing.assert_close(
        softmax_cross_entropy(logits, truth[:, 1:]).mean(), F.cross_entropy(every, truth)
    )
    torch.testing.assert_close(probabilities(logits), every.softmax(1)[:, 1:])
    assert torch.equal(likeliest(logits), F.one_hot(every.argmax(1)).movedim(-1, 1)[:, 1:].bool())


def test_in_training_a_rightly_absent_structure_has_no_dice():
    masks = torch.zeros(1, 1, 2, 3, 8, 8)
    masks[..., 0, :4, :], masks[0, 0, 0, 1, 4:, :] = 1, 1
    member = Segmenter(tiny(), lambda _: 2 * masks[0] - 1, HEART)
    batch = {
        "pixels": torch.zeros(1, 1, 2, 8, 8),
        "masks": 255 * masks,
        "labelled": torch.ones(1, 1, 2, dtype=bool),
    }
    assert member(batch).scores[0].tolist() == pytest.approx([1, 1, np.nan, np.nan], nan_ok=True)


def test_a_wall_keeps_its_hole_and_its_pieces_and_loses_its_specks():
    radius, columns = np.hypot(*np.mgrid[-20:20, -20:20]), np.arange(-20, 20)
    cavity, ring = radius < 6, (radius > 9) & (radius < 14)
    for wall in (ring, ring & (abs(columns) > 1)):
        found = np.stack([cavity & (radius > 2), wall])
        found[0, 0, 0] = found[1, -1, -1] = True
        assert np.array_equal(tidied(found, [True, False]), cavity + 2 * wall)
    assert np.array_equal(tidied(np.stack([ring, cavity]), [True, False]) == 2, cavity)


@given(st.floats(18, 32), st.floats(15, 28), st.floats(15, 28), st.floats(-np.pi, np.pi), st.floats(0.3, 0.6))
def test_discs_give_an_ellipsoidal_atriums_volume_however_it_lies(half_length, a, b, angle, across):
    """It may be round, or wider than it is long."""
    down, aside = np.mgrid[-250:250, -300:300] * np.reshape([0.4, across], (2, 1, 1))
    place = (down + 1j * aside) * np.exp(1j * angle)
    cavity = (np.hypot(place.real / 80, place.imag / 24) < 1) & (place.real < 0)
    atria = (np.hypot(place.real / half_length - 1, place.imag / width) < 1 for width in (a, b))
    found = volume(*(atrial_discs(atrium, cavity, (0.4, across)) for atrium in atria))
    assert found == pytest.approx(4 / 3 * np.pi * half_length * a * b, rel=0.025)


def test_each_structure_and_union_has_medpys_metrics_and_its_areas(folder):
    frames, others = tables(folder, HEART, lambda labels: np.roll(labels, 2, axis=1))
    truth = np.asarray(Image.open(folder / "masks" / "phantom0001_4CH_ES.png"))
    rows = frames.query("view == '4CH' and phase == 'ES'").set_index("structure")
    areas = others["areas"].query("view == '4CH' and frame == @rows.frame.max()").set_index("structure")
    for name, values in {"cavity": [1], "myocardium": [2], "atrium": [3], "epicardium": [1, 2]}.items():
        pair = np.roll(np.isin(truth, values), 2, axis=1), np.isin(truth, values)
        expected = [medpy.dc(*pair), medpy.hd95(*pair, SPACING), medpy.assd(*pair, SPACING)]
        assert rows.loc[name, ["dice", "hd95_mm", "assd_mm"]].tolist() == pytest.approx(expected)
        assert areas.loc[name, "area_cm2"] == pytest.approx(pair[0].sum() * np.prod(SPACING) / 100)


def test_the_phantom_has_its_atrial_volume_and_the_fraction_of_its_cavity_alone(folder):
    rng = np.random.default_rng([0, 0])
    heart = draw_heart(rng, str(rng.choice(["good", "medium", "poor"])))
    found, alone = (tables(folder, masks)[1]["examinations"].iloc[0] for masks in (HEART, Masks()))
    assert found[["atrial_volume_ml", "reference_atrial_volume_ml"]].tolist() == pytest.approx(
        [heart.atrial_ml] * 2, rel=0.05
    )
    assert found[alone.index].equals(alone)


def test_a_site_that_outlines_only_the_cavity_judges_no_other_structure_or_union(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    for path in (tmp_path / "masks").iterdir():
        Image.fromarray((np.asarray(Image.open(path)) == 1).astype(np.uint8)).save(path)
    pairs = zip(views(tmp_path, HEART), views(folder, HEART), strict=True)
    raw = tables_of([("p", [measure(series, maps, Structures(HEART)) for (series, _), (_, maps) in pairs])])
    frames = MasksScores.finished(raw[0])
    assert frames.dropna(subset="dice").groupby("structure")["dice"].mean().to_dict() == {"cavity": 1}
    assert frames["absent"].tolist() == (frames["structure"] != "cavity").tolist()
    assert not frames["failed"].any()
    targets = Data(labels=(), masks=HEART).targets
    watched = [
        each.name for each in targets if len(Observations.of(each).observe(frames, raw, raw)[ACCURACY])
    ]
    assert watched == ["cavity"]
    assert MasksScores.finished(tables(folder, HEART)[0])["dice"].tolist() == [1] * 16


def test_no_other_structure_gives_an_ejection_fraction(folder):
    examinations = tables(folder, Masks(structures={"atrium": 3}, others=(1, 2)))[1]["examinations"]
    assert list(examinations.filter(regex="ef|_ml|frame$")) == []
    assert "none of the model's structures is called `cavity`" in measurement_warnings(examinations)[0]
    assert "Not measured" in function_section(examinations, evaluate=None).blocks[0].text


def test_a_view_that_loses_its_atrium_leaves_no_atrial_volume(folder):
    frames, others = tables(folder, HEART, lambda labels: labels % 3)
    assert frames.groupby("structure")["failed"].sum().to_dict() == dict.fromkeys(HEART.parts, 0) | {
        "atrium": 4
    }
    assert others["examinations"][["ef_percent", "atrial_volume_ml"]].isna().iloc[0].tolist() == [False, True]
    assert "No atrial volume" in " ".join(measurement_warnings(others["examinations"]))


def test_exported_masks_have_the_studys_values_and_each_structure_its_colour(folder, tmp_path):
    masks = Masks(structures={"atrium": 3, "cavity": 1})
    series, maps = next(views(folder, masks))
    measure_and_export(series, maps, Structures(masks), Pictures(tmp_path, "", folder, Preparation(size=64)))
    (out,) = tmp_path.iterdir()
    truth = np.asarray(Image.open(folder / "masks" / "phantom0001_2CH_ED.png"))
    assert np.array_equal(nibabel.load(out / "masks.nii.gz").get_fdata().T[0], truth * (truth != 2))
    colours = {colour for _, colour in Image.open(out / "ES.png").crop((0, 0, 448, 430)).getcolors(2**16)}
    assert {(255, 140, 0), (60, 200, 255)} <= colours
