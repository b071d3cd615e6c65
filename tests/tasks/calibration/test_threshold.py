"""The threshold keeps its promise to new patients, and gives nothing away."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, ndtr

from chordae.cli.commands import compare, evaluate
from chordae.evaluation.names import MAIN
from chordae.tasks import evaluation as analysis
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tasks.evaluation import EvaluatedModel
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions, read_predictions


@pytest.mark.parametrize(
    ("cases", "missed"), [(9, 0), (10, 0), (18, 0), (19, 1), (20, 1), (69, 6), (200, 19)]
)
def test_it_misses_as_many_cases_as_the_order_statistics_allow_and_no_more(cases, missed):
    """The k-th lowest of n cases is expected to miss k / (n + 1) of new ones."""
    y = np.arange(2 * cases) % 2 == 1
    raw = np.linspace(0.01, 0.99, len(y))
    point = fit_operating_point(y, raw, 0.9)
    assert (~point.decide(raw[y])).sum() == missed
    assert (missed + 1) / (cases + 1) <= 0.1 < (missed + 2) / (cases + 1)


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), max_size=60), st.floats(0.05, 1))
def test_no_other_threshold_is_better_on_one_count_and_as_good_on_the_other(rows, target):
    y, raw = map(np.array, zip((True, 0.5), (False, 0.5), *rows, strict=True))

    def counts(threshold):
        return np.array([(raw[y] >= threshold).sum(), (raw[~y] < threshold).sum()])

    own = counts(fit_operating_point(y, raw, target).threshold)
    assert own[0] >= target * y.sum() - 1e-9
    assert not any((counts(other) >= own).all() and (counts(other) > own).any() for other in raw)


def test_with_separated_classes_it_lies_in_the_middle_of_the_gap():
    raw = np.append(np.linspace(0.001, 0.1, 50), np.linspace(0.99, 0.999, 50))
    point = fit_operating_point(raw > 0.5, raw, 0.9)
    assert logit(point.threshold) == pytest.approx((logit(0.1) + logit(0.99)) / 2)


@pytest.mark.parametrize("visits", [[4], [1, 1, 1, 8]])
def test_patients_with_several_examinations_are_no_more_patients(visits):
    found = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        patient = np.repeat(np.arange(100), rng.choice(visits, 100))
        y = patient < 25
        score = y + 0.96 * rng.normal(size=100)[patient] + 0.28 * rng.normal(size=len(y))
        rows = {"patient_id": patient, "split": "development", "y_a": y.astype(int), "p_a": expit(score)}
        model = EvaluatedModel(Predictions.of(pd.DataFrame(rows)), EvaluationOptions(), MAIN)
        point = model.development_fit("a")["a"]
        found.append(ndtr(1 - logit(point.threshold)))
    assert 0.9 <= np.mean(found) < 0.98


def written(folder, cases, labels=1, **columns):
    rng, patients = np.random.default_rng(0), 4 * cases + 400
    development = np.arange(patients) < 4 * cases
    y = np.where(development, np.arange(patients) < cases, np.arange(patients) % 2)
    columns |= {"patient_id": range(patients), "split": np.where(development, "development", "test")}
    for label in range(labels):
        columns |= {f"y_l{label}": y, f"p_l{label}": expit(rng.normal(y))}
    pd.DataFrame(columns).to_csv(folder / "table.csv", index=False)
    return str(folder / "table.csv")


def test_evaluate_reaches_the_target_over_many_labels_of_ten_cases(tmp_path):

    table = read_predictions(tmp_path / written(tmp_path, 10, labels=60))
    results = analysis.evaluate(table, EvaluationOptions(split="test", bootstrap=20)).leading.values()
    assert np.mean([result.get("sensitivity").value for result in results]) >= 0.89


@pytest.mark.parametrize(("cases", "target", "said"), [(8, None, True), (9, None, False), (9, 0.95, True)])
def test_the_report_and_the_terminal_say_when_cases_are_too_few(tmp_path, capsys, cases, target, said):
    table = written(tmp_path, cases, **{"target_sensitivity": target} if target else {})
    evaluate(table, tmp_path / "evaluated", split="test", bootstrap=20)
    compare(table, table, tmp_path / "compared", bootstrap=20)
    words = f"too few cases ({cases} patients’ worth)"
    assert capsys.readouterr().out.count(words) == 3 * said
    for folder in ("evaluated", "compared"):
        assert (words in (tmp_path / folder / "report.html").read_text()) == said
