"""Cross-validated tables, as anyone may bring them to `evaluate` and `compare`."""

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score, brier_score_loss, recall_score, roc_auc_score

import chordae
from chordae.evaluation.bootstrap import bootstrap_roc, roc_band
from chordae.evaluation.discrimination import auroc
from chordae.evaluation.folds import ranks_within_folds, standardised_within_folds
from chordae.evaluation.results import Group
from chordae.report.formatting import estimate
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.tasks.binary.report.screening_target import screening_sections
from chordae.tasks.binary.screening_target import ScreeningTarget
from chordae.tasks.comparison import compare_variants
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions, read_predictions

RANKING = ["auroc", "auprc", "auprc_normalised", "specificity_at_90_sensitivity"]
OPTIONS = EvaluationOptions(bootstrap=200)


def folded(patients=80, folds=5, seed=0):
    """Every fold has as many cases as controls."""
    rng, number = np.random.default_rng(seed), np.arange(patients)
    y = number // folds % 2
    score = rng.normal(1.2 * y - 0.6)
    keys = {"patient_id": [f"P{each:03}" for each in number], "exam_id": number, "fold": number % folds}
    own = {"call_tb": (score > -0.5).astype(int), "risk_tb": expit(1.2 * score)}
    return pd.DataFrame(
        keys | {"y_tb": y, "p_tb": expit(score), "sex": rng.choice(["F", "M"], patients)} | own
    )


def distorted(frame, columns=("p_tb",)):
    return frame.assign(**{name: frame[name].mask(frame["fold"] == 1, frame[name] ** 8) for name in columns})


def results(frame, **options):
    return evaluate(Predictions.of(frame), EvaluationOptions(bootstrap=200, **options)).results


def whole(frame, **options):
    return next(iter(results(frame, **options).values()))


def read(frame, folder, **options):
    frame.to_csv(folder / "table.csv", index=False, **options)
    return read_predictions(folder / "table.csv")


def test_in_like_folds_the_auroc_is_their_mean_and_the_auprc_is_that_of_their_ranks():
    frame = folded()
    each = [roc_auc_score(rows["y_tb"], rows["p_tb"]) for _, rows in frame.groupby("fold")]
    result, ranks = whole(frame), frame.groupby("fold")["p_tb"].rank()
    assert result.get("auroc").value == pytest.approx(np.mean(each))
    assert result.folds["value"].tolist() == pytest.approx(each)
    assert result.get("auprc").value == pytest.approx(average_precision_score(frame["y_tb"], ranks))


def test_distorting_one_fold_changes_no_ranking_figure_curve_or_test():
    frame = folded(160).assign(fold=np.random.default_rng(1).integers(4, size=160))
    before, after = (results(each, by=["sex"]) for each in (frame, distorted(frame)))
    for group, result in before.items():
        assert [result.get(name) for name in RANKING] == [after[group].get(name) for name in RANKING]
        for name in result.tables.keys() & {"roc", "capacity.csv"}:
            pd.testing.assert_frame_equal(result.tables[name], after[group].tables[name])
    both = pd.concat(
        [frame.assign(variant="main"), distorted(frame).assign(variant="other")], ignore_index=True
    )
    contrasts = compare_variants(Predictions.of(both), [("main", "other")], OPTIONS).contrasts
    assert {(c.difference.value, c.p) for c in contrasts if c.metric in RANKING} == {(0, 1)}
    assert contrasts[0].a == before[Group("main", "all", "tb")].get("auroc").value


def test_a_pipelines_bootstrap_agrees_with_the_report():
    frame = distorted(folded(200))
    scored, found = (frame["y_tb"], frame["p_tb"], frame["patient_id"]), whole(frame).get("auroc")
    areas = bootstrap_roc(*scored, resamples=200, folds=frame["fold"]).auroc
    assert areas.observed[0] == pytest.approx(found.value)
    assert np.quantile(areas.values[0], [0.025, 0.975]) == pytest.approx(
        [found.lower, found.upper], abs=0.003
    )
    band = roc_band(*scored, resamples=200, folds=frame["fold"])
    assert np.trapezoid(band.mean, band.false_positive_rate) == pytest.approx(found.value, abs=0.01)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 8), st.integers(1, 8)), min_size=2, max_size=6), st.integers(0, 99))
def test_in_any_folds_a_perfect_model_stays_perfect_and_a_reversed_one_mirrors(sizes, seed):
    y = np.concatenate([np.arange(cases + controls) < cases for cases, controls in sizes])
    fold, rng = np.repeat(np.arange(len(sizes)), np.sum(sizes, axis=1)), np.random.default_rng(seed)
    assert auroc(y, ranks_within_folds(y, 10 * fold + y + rng.random(len(y)), fold)) == 1
    score = rng.integers(5, size=len(y))  # the mirror is why a useless model averages 0.5
    assert sum(auroc(y, ranks_within_folds(y, each, fold)) for each in (score, -score)) == pytest.approx(1)


def test_the_correlation_without_offsets_is_near_the_partial_one_given_the_fold():
    rng, fold = np.random.default_rng(0), np.arange(200) % 5
    truth = rng.normal(size=200)
    frame = pd.DataFrame({"truth": truth, "estimate": truth + rng.normal(size=200) + 3 * fold, "fold": fold})
    partial = pingouin.rm_corr(frame, x="truth", y="estimate", subject="fold")["r"].item()
    aligned = standardised_within_folds(truth, frame["estimate"].to_numpy(), fold)
    assert np.corrcoef(truth, aligned)[0, 1] == pytest.approx(partial, abs=0.01)


def test_folds_without_a_case_do_not_raise_the_figures_that_depend_on_the_prevalence():
    frame = folded(200).assign(y_tb=lambda rows: rows["y_tb"].mask(rows["fold"] > 1, 0))
    flat = whole(frame.assign(p_tb=0.3))
    assert [flat.get(name).value for name in RANKING] == pytest.approx([0.5, 0.2, 0, 0])
    assert flat.tables["capacity.csv"]["ppv"].to_numpy() == pytest.approx(0.2)
    mixed = frame[frame["fold"] <= 1]  # whose 40 controls stand for 160
    ranks, weights = mixed.groupby("fold")["p_tb"].rank(), 4 - 3 * mixed["y_tb"]
    expected = average_precision_score(mixed["y_tb"], ranks, sample_weight=weights)
    assert whole(frame).get("auprc").value == pytest.approx(expected)
    compared = chordae.compare(frame, frame.drop(columns="fold").assign(p_tb=0.3), bootstrap=200).comparison
    assert compared.set_index("metric").loc["auprc", ["a", "b"]].tolist() == pytest.approx([expected, 0.2])


def test_calls_and_risks_are_each_folds_own_and_never_the_registered_models():
    frame = folded().assign(split="test")
    result = whole(frame, registered={"tb": OperatingPoint(3, 1, 0.99, 0.9)})
    assert (result.calibration, result.calibrations) == ("fold", ["none", "fold"])
    assert result.get("sensitivity").value == pytest.approx(recall_score(frame["y_tb"], frame["call_tb"]))
    assert result.get("brier", "fold").value == pytest.approx(
        brier_score_loss(frame["y_tb"], frame["risk_tb"])
    )
    given_threshold = whole(frame, thresholds={"tb": 0.7}).get("sensitivity").value
    assert given_threshold == pytest.approx(recall_score(frame["y_tb"], frame["p_tb"] >= 0.7))
    bare = whole(frame.drop(columns=["call_tb", "risk_tb"]))
    assert bare.calibrations == ["none"]
    assert np.isnan(bare.get("sensitivity").value)


def test_intervals_are_wider_than_a_held_out_sets_except_the_prevalences():
    frame = folded(200)
    wide, plain = whole(frame), whole(frame.drop(columns="fold"))
    assert wide.get("prevalence") == plain.get("prevalence")
    for name in ("auroc", "brier", "calibration_slope"):
        ours, theirs = wide.get(name), plain.get(name)
        assert 1.1 < (ours.upper - ours.lower) / (theirs.upper - theirs.lower) < 1.5


def test_folds_of_development_rows_or_one_fold_change_nothing(tmp_path):
    frame = folded().assign(split=np.where(np.arange(80) < 40, "development", "test"))
    expected = evaluate(read(frame.drop(columns="fold"), tmp_path), OPTIONS).results
    for of_test in (np.nan, -1):
        table = read(frame.assign(fold=frame["fold"].mask(frame["split"] == "test", of_test)), tmp_path)
        found = evaluate(table, OPTIONS).results
        assert not table.is_cross_validated
        assert [str(each.estimates) for each in found.values()] == [
            str(e.estimates) for e in expected.values()
        ]


def test_folds_may_be_spelt_in_any_way(tmp_path):
    frame = distorted(folded())
    odd = np.arange(80) % 2 == 1
    named = ("Fold " + frame["fold"].astype(str)).mask(odd, "fold" + frame["fold"].astype(str))
    for folds in (named, frame["fold"].astype(str).mask(odd, frame["fold"].astype(str) + ",0")):
        table = read(frame.drop(columns="fold").assign(FOLD=folds), tmp_path, sep=";")
        assert next(iter(evaluate(table, OPTIONS).results.values())).get("auroc") == whole(frame).get("auroc")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(fold=f["fold"].mask(f.index == 3)), r"row 5 \(empty\): missing, although other"),
        (lambda f: f.replace({"P001": "P000"}), r"row 2 .* row 3 .*the same patient is in two folds"),
        (
            lambda f: pd.concat([f, f.assign(fold=f["fold"].to_numpy()[::-1])]),
            "was repeated, name each repeat",
        ),
        (lambda f: f.assign(call_tb=f["call_tb"].mask(f.index == 0)), r"'call_tb', row 2 .*missing"),
        (lambda f: f.assign(risk_tb=100 * f["risk_tb"]), "'risk_tb', row 2 .*outside 0 to 1"),
    ],
)
def test_a_faulty_table_is_refused_by_row(change, message, tmp_path):
    with pytest.raises(chordae.InputError, match=message):
        read(change(folded()), tmp_path)


def test_the_report_says_how_it_read_the_table_and_shows_each_fold(tmp_path):
    frame = folded().assign(target_sensitivity=0.99, call_tb=lambda rows: rows["p_tb"] > 0.6)
    frame = frame[(frame["fold"] != 4) | (frame["y_tb"] == 0)]
    found = chordae.evaluate(frame, by=["fold"], bootstrap=200, out=tmp_path)
    page, aurocs = (tmp_path / "report.html").read_text(), found.metrics.query("metric == 'auroc'")
    assert "cross-validated: each of 72 patients is tested once, in 5 folds" in page
    assert "64 of 72 for tb" in page
    assert aurocs["n"].iloc[0] == 64
    assert "own fold’s call" in page
    assert "falls short of the 99% sensitivity" in page
    assert "Platt" not in page
    each = pd.read_csv(tmp_path / "folds.csv")["value"]
    assert each[:4].tolist() == pytest.approx(aurocs["value"].iloc[1:5].tolist())
    assert np.isnan(each[4])


def test_leave_one_out_is_pooled_with_a_warning_and_names_no_patient(tmp_path):
    frame = folded(40).assign(fold=lambda rows: rows["patient_id"])
    found = chordae.evaluate(frame, bootstrap=200, out=tmp_path).metrics.set_index("metric")["value"]
    assert found["auroc"] == pytest.approx(roc_auc_score(frame["y_tb"], frame["p_tb"]))
    assert "Most folds have one patient" in (tmp_path / "report.html").read_text()
    assert not any("P00" in file.read_text() for file in tmp_path.iterdir())


def test_folds_that_each_have_one_class_give_no_ranking(tmp_path):
    frame = folded().assign(fold=lambda rows: rows["y_tb"] + 2 * (rows["fold"] > 2))
    found = chordae.evaluate(frame, bootstrap=200, out=tmp_path).metrics.set_index("metric")["value"]
    assert found[RANKING].isna().all()
    assert found["sensitivity"] > 0
    assert "cannot be judged" in (tmp_path / "report.html").read_text()
    compared = chordae.compare(frame, distorted(frame), bootstrap=200).comparison.set_index("metric")
    assert compared.loc["auroc", ["a", "p"]].isna().all(axis=None)


def test_a_comparison_judges_each_table_in_its_own_folds_and_by_its_own_calls(tmp_path):
    a = distorted(folded(160))
    b = folded(160, seed=1).assign(fold=np.random.default_rng(0).integers(3, size=160))
    for other, warning in ((b, "in different folds"), (b.drop(columns="fold"), "is cross-validated, and")):
        found = chordae.compare(a, other, bootstrap=200, out=tmp_path).comparison.groupby("metric").first()
        assert warning in (tmp_path / "report.html").read_text()
        assert found.loc["auroc", ["a", "b"]].tolist() == pytest.approx(
            [whole(t).get("auroc").value for t in (a, other)]
        )
        assert found.loc["sensitivity", "a"] == pytest.approx(recall_score(a["y_tb"], a["call_tb"]))
        tested = found.dropna(subset="p").loc[["auroc", "auprc", "brier"]]
        assert ((tested["p"] < 0.05) == (tested["lower"] * tested["upper"] > 0)).all()


def test_readers_are_compared_with_each_folds_own_calls():
    frame = folded()
    readers = pd.DataFrame({"exam_id": frame["exam_id"], "reader": "R", "call": frame["call_tb"]})
    assert (chordae.compare(frame, readers, bootstrap=200).comparison["difference"] == 0).all()


def test_a_screening_target_is_judged_by_the_headlines_figures():
    frame = distorted(folded(200)).assign(split="test").query("fold != 4 or y_tb == 0")
    evaluation, target = (
        evaluate(Predictions.of(frame), OPTIONS),
        ScreeningTarget(sensitivity=0.9, specificity=0.6),
    )
    (result,), (section,) = evaluation.results.values(), screening_sections(evaluation, {"tb": target})
    (row,) = section.blocks[1].rows
    assert row[1:3] == [estimate(result.get(name)) for name in ("auroc", "specificity_at_90_sensitivity")]
    assert row[3].endswith(" of 80")


def test_a_source_site_keeps_its_folds_calls_beside_a_frozen_model():
    frame, point = folded().assign(split="source"), OperatingPoint(3, 1, 0.99, 0.9)
    found = whole(frame, frozen={"tb": point}, thresholds={"tb": point.threshold})
    assert str(found.estimates) == str(whole(folded()).estimates)
