import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary as medpy
from scipy import ndimage, stats

from chordae.cli.commands import compare, evaluate
from chordae.core.errors import InputError
from chordae.evaluation.means import Means
from chordae.evaluation.overlap import frame_metrics
from chordae.evaluation.resampling import Bootstrap
from chordae.tasks.masks.scores import MasksScores

spacings = st.tuples(st.floats(0.1, 2), st.floats(0.1, 2))


def blobs(seed):
    """In several parts, with holes, and touching the picture's edge."""
    fields = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 40, 56)), (0, 3, 3))
    return [field > np.quantile(field, 0.7) for field in fields]


def frames(patients=40, seed=0, gain=0.0):
    rng, noise = np.random.default_rng(0), np.random.default_rng(seed + 1)
    rows = pd.MultiIndex.from_product(
        [[f"{number:03}" for number in range(patients)], ["2CH", "4CH"], ["ED", "ES"]],
        names=["patient_id", "view", "phase"],
    ).to_frame(index=False)
    dice = rng.normal(0.88, 0.02, patients).repeat(4) + noise.normal(gain, 0.01, len(rows))
    return rows.assign(frame=0, dice=dice, hd95_mm=40 * (1 - dice), assd_mm=15 * (1 - dice))


def evaluated(table, folder):
    table.to_csv(folder / "frames.csv", index=False)
    evaluate(str(folder / "frames.csv"), folder / "out", bootstrap=500)
    return pd.read_csv(folder / "out" / "metrics.csv").set_index(["level", "metric"])


@given(st.integers(0, 999), spacings)
def test_the_metrics_match_medpy(seed, spacing):
    a, b = blobs(seed)
    expected = {"dice": medpy.dc(a, b), "failed": 0}
    for unit, scale in {"mm": spacing, "px": None}.items():
        expected |= {f"hd95_{unit}": medpy.hd95(a, b, scale), f"assd_{unit}": medpy.assd(a, b, scale)}
    assert frame_metrics(a, b, spacing) == pytest.approx(expected, rel=1e-9)


@given(st.integers(0, 999), spacings, st.sampled_from([0, -1]), st.sampled_from([0, -1]))
def test_an_empty_prediction_is_worse_than_any_other(seed, spacing, row, column):
    truth, corner = blobs(seed)[0], np.zeros((40, 56), bool)
    empty = frame_metrics(corner, truth, spacing)
    corner[row, column] = True
    assert (empty["dice"], empty["failed"]) == (0, 1)
    assert min(empty["hd95_mm"], empty["assd_mm"]) > frame_metrics(corner, truth, spacing)["hd95_mm"]


def test_one_frame_without_a_spacing_puts_all_in_pixels():
    rows = pd.DataFrame(frame_metrics(*blobs(0), spacing) for spacing in ((1, 2), None))
    assert [list(MasksScores.finished(own).filter(like="hd95")) for own in (rows[:1], rows)] == [
        ["hd95_mm"],
        ["hd95_px"],
    ]


def test_intervals_resample_patients_and_subgroups_come_unasked(tmp_path):
    table = frames()
    found, by_patient = evaluated(table, tmp_path), table.groupby("patient_id")["dice"].mean().to_numpy()
    rng = np.random.default_rng(0)
    resampled = [by_patient[rng.integers(40, size=40)].mean() for _ in range(500)]
    assert found.loc[("all", "dice"), ["value", "lower", "upper", "n"]].tolist() == pytest.approx(
        [table["dice"].mean(), *np.quantile(resampled, [0.025, 0.975]), 160]
    )
    assert found.loc[("ES", "hd95_mm"), "value"] == pytest.approx(
        table["hd95_mm"][table["phase"] == "ES"].mean()
    )
    assert "2CH" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize("spelling", [np.nan, np.inf, 0, -1])
def test_a_failure_never_improves_a_mean_however_it_is_written(tmp_path, spelling):
    table = frames()
    rest = table["hd95_mm"].nsmallest(159).mean()
    table.loc[table["hd95_mm"].idxmax(), ["dice", "hd95_mm", "assd_mm"]] = 0, spelling, spelling
    found = evaluated(table, tmp_path)
    assert found.loc[[("all", "hd95_mm"), ("all", "assd_mm")], "value"].isna().all()
    assert found.loc[("all", "hd95_mm_where_segmented"), ["value", "n"]].tolist() == pytest.approx(
        [rest, 159]
    )
    assert found.loc[("all", "failure_rate"), ["value", "events"]].tolist() == [1 / 160, 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"dice": 91.0}, "not per cent"), ({"dice": None}, "missing"), ({"phase": "ED"}, "a duplicate frame")],
)
def test_a_doubtful_table_is_refused(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        evaluated(frames().assign(**change), tmp_path)


@pytest.mark.parametrize(("patients", "test"), [(12, "t"), (60, "bootstrap")])
def test_a_comparison_pairs_frames_by_name_and_agrees_with_the_paired_t_test(tmp_path, patients, test):
    a, b = frames(patients, gain=0.003), frames(patients, seed=1)
    a.to_csv(tmp_path / "a.csv", index=False)
    b.assign(view=b["view"].str.lower()).sample(frac=1, random_state=0).to_csv(
        tmp_path / "b.csv", index=False, sep=";", decimal=","
    )
    compare(str(tmp_path / "a.csv"), str(tmp_path / "b.csv"), tmp_path / "out")
    found = pd.read_csv(tmp_path / "out" / "comparison.csv").set_index("metric").loc["dice"]
    expected = stats.ttest_rel(*(own.groupby("patient_id")["dice"].mean() for own in (a, b)))
    assert (found["test"], found["n"]) == (test, 4 * patients)
    assert found[["lower", "upper"]].tolist() == pytest.approx(
        expected.confidence_interval(), abs=1e-9 if test == "t" else 3e-4
    )


@pytest.mark.parametrize("patients", [8, 50])
def test_intervals_cover_the_mean_although_a_patients_frames_agree(patients):
    rng, patient, covered = np.random.default_rng(0), np.arange(patients, dtype=np.int32).repeat(6), []
    for _ in range(400):
        means = Means(
            patient, {"dice": rng.normal(size=patients)[patient] + rng.normal(0, 0.3, len(patient))}
        )
        found, _ = means.estimate("dice", Bootstrap(patients, 400).resampled([means])[0]["dice"])
        covered.append(found.lower < 0 < found.upper)
    assert 0.92 <= np.mean(covered) <= 0.98
