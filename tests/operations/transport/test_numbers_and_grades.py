from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import linregress
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from chordae.core.errors import InputError
from chordae.evaluation.recalibration import patient_folds
from chordae.evaluation.resampling import patient_codes
from chordae.operations.transport.analysis import analyse
from chordae.operations.transport.recalibration import check_method, recalibrated
from chordae.tasks.calibration import fit_calibrators, with_calls
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.grades.cuts import at_least
from chordae.tasks.grades.scores import GradesScores
from chordae.tasks.number.recalibration import refitted
from chordae.tasks.predictions import Predictions
from chordae.tasks.transport import Site, Transport
from operations.drift.mixed_world import TARGETS, predictions, world

AGE, GRADE, AF = TARGETS


def rows_of(seed, patients, **changes):
    return predictions(world(np.random.default_rng(seed), patients, **changes))


@pytest.fixture(scope="module")
def options():
    fitted = fit_calibrators(rows_of(0, 1000), TARGETS, 0.9)
    fitted["age"] = replace(fitted["age"], cut_offs=("age<50",))
    return EvaluationOptions(frozen=fitted, bootstrap=100)


def site(options, rows, targets=TARGETS):
    table = Predictions.of(with_calls(options.frozen, rows), targets)
    return Site(name="a site", predictions=table, covariates=[])


def additions(kind, options, target, source=None):
    return Transport.for_kind(kind).additions(analyse(target, source, options, recalibrated=False))


@pytest.mark.parametrize(
    ("at_source", "at_target", "sentence"),
    [
        (0, 4, "The estimates are too high for age; that belongs to the new site."),
        (-4, -4, "The estimates are too low for age; that belongs to the model."),
        (0, 0, "No label’s estimates are shown to be too high or too low on average."),
    ],
)
def test_a_bias_is_laid_to_the_model_or_the_site(options, at_source, at_target, sentence):
    sites = [
        site(options, rows_of(seed, 400, bias=bias), [AGE]) for seed, bias in ((1, at_target), (2, at_source))
    ]
    assert additions("number", options, *sites).sentences == [sentence]


def test_a_line_is_judged_out_of_fold_by_patient_as_scikit_learn_does(options):
    rows = rows_of(3, 300, bias=5, scale=1.5)
    (figures,) = additions("number", options, site(options, rows, [AGE])).estimates.values()
    known = rows.dropna(subset="y_age")
    folds = PredefinedSplit(patient_folds(np.zeros(len(known)), patient_codes(known["patient_id"]), 0))
    fitted = cross_val_predict(LinearRegression(), known[["estimate_age"]], known["y_age"], cv=folds)
    assert figures["linear", "mae"].value == pytest.approx(abs(fitted - known["y_age"]).mean())
    assert figures["linear", "mae"].value < figures["offset", "mae"].value
    assert 0.87 < figures["linear", "interval_coverage"].value < 0.94


@pytest.mark.parametrize("patients", [30, 200])
def test_the_new_intervals_keep_their_promise_to_later_patients(patients):
    def arrays(rows):
        rows = rows.dropna(subset="y_age")
        return rows["y_age"].to_numpy(), rows["estimate_age"].to_numpy(), patient_codes(rows["patient_id"])

    truth, raw, patient = arrays(rows_of(4, 20_000, bias=8, scale=0.6))
    samples = (patient // patients == each for each in range(60))
    lines = [refitted("linear", truth[rows], raw[rows], patient[rows]) for rows in samples]
    coverage = np.mean([np.mean(abs(line.estimate(raw) - truth) <= line.half_width) for line in lines])
    assert 0.89 < coverage < (0.96 if patients < 100 else 0.93)


@settings(max_examples=20)
@given(st.floats(-100, 100), st.floats(0.01, 100))
def test_a_line_undoes_any_change_of_unit(offset, slope):
    rng = np.random.default_rng(0)
    truth = (raw := rng.normal(size=40)) + rng.normal(size=40)
    plain, other = (refitted("linear", truth, each, np.arange(40)) for each in (raw, offset + slope * raw))
    assert (plain.slope, plain.offset) == pytest.approx(linregress(raw, truth)[:2])
    assert other.estimate(offset + slope * raw) == pytest.approx(plain.estimate(raw), abs=1e-8)
    assert other.half_width == pytest.approx(plain.half_width)


def test_a_second_line_starts_from_the_networks_estimates_and_keeps_the_cut_offs(options):
    rows = rows_of(5, 200, bias=5)
    first = recalibrated("offset", TARGETS, site(options, rows).predictions, options)
    assert list(first) == ["age"]
    assert (first["age"].slope, first["age"].cut_offs) == (1, ("age<50",))
    assert first["age"].offset == pytest.approx((rows["y_age"] - rows["estimate_age"]).mean())
    again = replace(options, frozen=options.frozen | first)
    assert recalibrated("offset", TARGETS, site(again, rows).predictions, again) == first


def test_grades_keep_their_order_and_their_calls_at_a_site_that_lacks_one(options):
    rows = rows_of(6, 500, harsher=-0.7).query("y_grade != 'severe'")
    target = site(options, rows, [GRADE])
    assert "grade_at_least_mild" in " ".join(additions("binary", options, target).sentences)
    (new,) = recalibrated("platt", [GRADE], target.predictions, options).values()
    assert new.thresholds == options.frozen["grade"].thresholds
    known = rows.dropna(subset="y_grade")
    risks = at_least(np.exp(new.log_risk(GradesScores(GRADE).raw(known))))
    assert (np.diff(risks) <= 0).all()
    assert (
        pd.DataFrame(risks)
        .corrwith(1 - known["p_grade_none"].reset_index(drop=True), method="spearman")
        .min()
        > 0.9999
    )
    assert risks[:, 0].mean() == pytest.approx((known["y_grade"] != "none").mean(), abs=0.01)


def test_one_method_refits_every_kind_and_names_what_it_left(options, capsys):
    rows = rows_of(7, 200)
    assert list(recalibrated("platt", TARGETS, site(options, rows).predictions, options)) == [
        "age",
        "grade",
        "af",
    ]
    some = site(options, rows.drop(columns=["y_age", "y_grade"]), [AF]).predictions
    assert list(recalibrated("platt", TARGETS, some, options)) == ["af"]
    assert "age and grade." in "".join(capsys.readouterr())


def test_a_method_that_cannot_serve_says_why(options):
    with pytest.raises(InputError, match=r"another kind of label\. Give offset or linear or platt"):
        check_method("prior_shift", [AGE])
    with pytest.raises(InputError, match="Give platt"):
        check_method("linear", [GRADE])
    for rows in (rows_of(8, 15), rows_of(8, 100, scale=-1)):
        with pytest.raises(InputError, match="needs 20 patients with a label that rises"):
            recalibrated("linear", TARGETS, site(options, rows).predictions, options)
