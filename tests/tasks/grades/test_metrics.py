"""The metrics of grades and classes against scikit-learn and SciPy, on anyone's table."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, spearmanr
from sklearn import metrics as reference

import chordae
from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap
from chordae.tasks.metrics import Metrics
from chordae.tasks.task import Target
from tasks.grades.simulation import GRADES, NAMES, Population, coverage

ORDER = {"mr": GRADES}
SCORES = [f"p_mr_{grade}" for grade in GRADES]
CUTS = [f"mr_at_least_{grade}" for grade in GRADES[1:]]


def positions(column):
    return pd.Index(GRADES).get_indexer(column)


def kappa(one, other):
    return reference.cohen_kappa_score(one, other, labels=range(len(GRADES)), weights="quadratic")


def expected(table):
    truth, scores = positions(table["y_mr"]), table[SCORES].to_numpy()
    called = positions(table["call_mr"]) if "call_mr" in table else scores.argmax(axis=1)
    return {
        ("mr", "kappa_quadratic"): kappa(truth, called),
        ("mr", "within_one"): np.mean(abs(truth - called) <= 1),
        ("mr", "spearman"): spearmanr(truth, scores @ np.arange(4)).statistic,
        ("mr", "accuracy"): reference.accuracy_score(truth, called),
        ("mr", "balanced_accuracy"): reference.balanced_accuracy_score(truth, called),
        ("mr", "macro_auroc"): reference.roc_auc_score(truth, scores, multi_class="ovr"),
        **{
            (cut, "auroc"): reference.roc_auc_score(truth > k, scores[:, k + 1 :].sum(1))
            for k, cut in enumerate(CUTS)
        },
        **{(cut, "sensitivity"): reference.recall_score(truth > k, called > k) for k, cut in enumerate(CUTS)},
    }


def figures(result):
    return result.metrics.query(f"subgroup == 'all' and calibration == '{RAW}'").set_index(
        ["label", "metric"]
    )


@pytest.fixture(scope="module")
def table():
    return Population(rows=3).table(40)


@pytest.fixture(scope="module")
def evaluated(table):
    return chordae.evaluate(table, grades=ORDER, bootstrap=100)


def test_each_metric_equals_its_reference_and_has_an_interval(table, evaluated):
    wanted = expected(table)
    found = figures(evaluated).loc[list(wanted)]
    assert found["value"].tolist() == pytest.approx(list(wanted.values()))
    assert ((found["lower"] < found["value"]) & (found["value"] < found["upper"])).all()
    assert list(dict.fromkeys(evaluated.metrics["label"])) == ["mr", *CUTS]


def test_the_verdict_leads_with_kappa_and_gives_the_cuts_one_sentence(evaluated):
    page = evaluated.html
    verdict = page[page.index("In 40 patients") : page.index("Confusion matrix")]
    assert verdict.index("quadratic kappa") < verdict.index("At the cuts between grades")
    assert "at_least_moderate: AUROC" not in page
    assert page.index("Confusion matrix") < page.index("How well the scores rank")


@pytest.mark.slow
def test_without_an_order_they_are_classes_and_without_a_call_the_likeliest_is_called(table):
    uncalled = table.drop(columns="call_mr")
    found, wanted = figures(chordae.evaluate(uncalled, bootstrap=50))["value"], expected(uncalled)
    for name in ("balanced_accuracy", "macro_auroc"):
        assert found["mr", name] == pytest.approx(wanted["mr", name])
    assert ("mr", "kappa_quadratic") not in found


def test_models_are_compared_by_the_order_that_one_table_states_whatever_the_order_of_columns(table):
    other = Population(rows=3).table(40, model=1)
    stating = table.assign(grades_mr=", ".join(GRADES)).sort_index(axis=1)
    found = chordae.compare(stating, other.iloc[::-1, ::-1], bootstrap=100).comparison
    assert found["metric"][0] == "kappa_quadratic"
    found, ours, theirs = found.drop_duplicates(["label", "metric"]), expected(table), expected(other)
    found = found.set_index(["label", "metric"])["difference"]
    for key in [*(("mr", name) for name in NAMES[:3]), (CUTS[0], "auroc")]:
        assert found[key] == pytest.approx(ours[key] - theirs[key])
    classes = chordae.compare(table, other, bootstrap=100).comparison.query("label == 'mr'")
    assert classes["metric"].tolist() == ["accuracy", "macro_f1", "balanced_accuracy", "macro_auroc"]
    assert classes["p"].iloc[2:].between(0, 1).all()


@pytest.mark.slow
def test_numeric_grades_match_in_any_spelling_and_one_may_be_absent(table):
    numbers = dict(zip(GRADES, ("-1", "1", "1.5", "10"), strict=True))
    rows = table.query("y_mr != 'moderate'")
    spelt = rows.replace({"none": "-1.0", "mild": "1,0", "moderate": "1.50", "severe": "10"})
    spelt = spelt.rename(columns={f"p_mr_{name}": f"p_mr_{number}" for name, number in numbers.items()})
    result = chordae.evaluate(spelt, grades={"MR": [-1, 1, 1.5, 10]}, bootstrap=50)
    found = figures(result)["value"]
    assert found["mr", "kappa_quadratic"] == pytest.approx(
        kappa(*map(positions, (rows["y_mr"], rows["call_mr"])))
    )
    assert np.isnan(found["mr", "balanced_accuracy"])
    assert "have the grade 1.5" in result.html


@pytest.mark.parametrize(
    ("grades", "change", "message"),
    [
        ("mr=none,mild,severe", {}, "Each grade needs one column"),
        ("mr=none,mild,mild,severe", {}, "two or more different grades"),
        ("ef=1,2", {}, "has no column 'y_ef'"),
        ("none,mild", {}, "expected LABEL=A,B,C"),
        (ORDER, {"y_mr": "sevre"}, r"row \d+ \('sevre'\).*not one of the grades"),
        (None, {"grades_mr": "mild, none"}, "differs between rows"),
    ],
)
def test_a_wrong_order_or_grade_is_refused(table, grades, change, message):
    rows = table.assign(grades_mr=", ".join(GRADES))
    rows.loc[5, list(change)] = list(change.values())
    with pytest.raises(chordae.InputError, match=message):
        chordae.evaluate(rows, grades=grades)


def test_grades_are_not_ignored_for_a_label_of_another_kind():
    rows = pd.DataFrame({"patient_id": ["a", "b"], "y_mr": [1, 2], "estimate_mr": [1.2, 1.7]})
    with pytest.raises(chordae.InputError, match="needs a column p_mr_<grade> for each grade"):
        chordae.evaluate(rows, grades="mr=1,2")


def intervals_of(truth, called):
    columns = {"truth": truth, "called": called, "scores": 0.1 + 0.6 * np.eye(len(GRADES))[called]}
    sample = Metrics.of(Target("mr", "grades", GRADES)).together(
        np.arange(len(truth), dtype="int32"), columns
    )
    bootstrap, statistic = Bootstrap(len(truth), 20), sample.statistic()
    return sample.estimates(bootstrap.observed(statistic), *bootstrap.resampled([statistic]))


def test_two_errors_in_a_hundred_give_no_wider_an_interval_than_the_exact_one():
    truth = np.arange(100) % 4
    found = intervals_of(truth, np.r_[2, 3, truth[2:]])
    assert found[RAW, "within_one"].lower == pytest.approx(binomtest(98, 100).proportion_ci().low)
    assert all(
        found[RAW, name].lower > 0.75 for name in ("kappa_quadratic", "balanced_accuracy", "macro_auroc")
    )


def test_a_constant_call_has_a_kappa_of_zero_and_no_interval_of_rounding_errors():
    kappa = intervals_of(np.arange(100) % 4, np.ones(100, int))[RAW, "kappa_quadratic"]
    assert kappa.value == 0
    assert kappa.lower < -0.1 < 0.1 < kappa.upper


def test_tables_that_state_different_orders_are_not_compared(table):
    a, b = (table.assign(grades_mr=", ".join(order)) for order in (GRADES, GRADES[::-1]))
    with pytest.raises(chordae.InputError, match="Give the right order with --grades"):
        chordae.compare(a, b)


def test_the_models_agreement_stands_beside_the_readers(table):
    truth, generator = positions(table["y_mr"]), np.random.default_rng(0)
    ann, bo = ((truth + generator.integers(-1, 2, len(truth))).clip(0, 3) for _ in range(2))
    calls = pd.concat(
        table[["exam_id"]].assign(reader=name, call=np.take(GRADES, called))[:rows]
        for name, called, rows in (("Ann", ann, 120), ("Bo", bo, 90))
    )
    result, model = chordae.compare(table, calls, grades=ORDER, bootstrap=50), positions(table["call_mr"])
    found = result.tables["agreement"].set_index(["rater_a", "rater_b"])
    with_readers = (kappa(model[:90], ann[:90]) + kappa(model[:90], bo[:90])) / 2
    wanted = {
        ("model", "truth"): kappa(model, truth),
        ("reader Bo", "truth"): kappa(bo[:90], truth[:90]),
        ("model", "reader Ann"): kappa(model, ann),
        ("reader Ann", "reader Bo"): kappa(ann[:90], bo[:90]),
        ("difference", "readers"): with_readers - kappa(ann[:90], bo[:90]),
    }
    assert found["value"][list(wanted)].tolist() == pytest.approx(list(wanted.values()))
    assert ((found["lower"] < found["value"]) & (found["value"] < found["upper"])).all()
    first = result.comparison.iloc[0]
    assert first["difference"] == pytest.approx(kappa(model, truth) - kappa(ann, truth))
    assert not {"spearman", "auroc"} & set(result.comparison["metric"])


@pytest.mark.slow
def test_folds_with_their_own_scales_change_no_ranking_figure(table):
    folds = table.assign(split="test", fold=table["patient_id"].str[1:].astype(int) % 4)
    found = figures(chordae.evaluate(folds, bootstrap=50))["value"]
    assert found["mr", "macro_auroc"] == pytest.approx(np.mean([found[f"mr_{g}", "auroc"] for g in GRADES]))
    risks = folds.assign(**{name.replace("p_", "risk_"): 0.25 for name in SCORES})
    found = chordae.evaluate(risks, grades=ORDER, bootstrap=50).metrics.set_index(
        ["label", "metric", "calibration"]
    )
    assert found["value"][CUTS[0], "mean_predicted", "fold"] == 0.75
    assert found["value"]["mr", "spearman", RAW] == pytest.approx(expected(table)["mr", "spearman"], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("patients", [4, 25])
def test_perfect_calls_still_get_an_interval(patients):
    rows = Population().table(patients, seed=1)
    found = figures(chordae.evaluate(rows.assign(call_mr=rows["y_mr"]), grades=ORDER, bootstrap=50)).loc["mr"]
    assert found["lower"]["kappa_quadratic"] < found["upper"]["kappa_quadratic"] == 1
    assert found["lower"]["within_one"] < 1


@pytest.mark.slow
def test_intervals_hold_their_level_with_six_rows_a_patient():
    assert coverage(Population(rows=6), patients=30, cohorts=400, resamples=20).between(0.92, 0.99).all()
