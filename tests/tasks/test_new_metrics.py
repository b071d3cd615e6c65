"""A task that only declares its metrics is evaluated, compared, reported and tracked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_absolute_error

from chordae.core.errors import InputError
from chordae.core.parts import Part
from chordae.evaluation.metric import LOWER, NEITHER, Metric
from chordae.study.reports.comparison import Source, compare_tables
from chordae.study.reports.evaluation import evaluate_table
from chordae.study.reports.study import write_study_report
from chordae.tables.reading import table_of
from chordae.tasks import binary
from chordae.tasks.binary import metrics as binary_metrics
from chordae.tasks.metrics import Metrics
from chordae.tasks.scores import Scores
from chordae.tasks.task import TASKS
from evaluation import cohorts


class AmountScores(Scores):
    prefix = "guess_"


class AmountMetrics(Metrics):
    metrics = (
        Metric("mae", "MAE", LOWER, lambda s, w: w.mean(abs(s["predicted"] - s["truth"])), key=True),
        Metric("bias", "Bias", NEITHER, lambda s, w: w.mean(s["predicted"] - s["truth"]), signed=True),
    )
    columns_needed = "y_<label> and guess_<label>"


task = replace(
    binary.task,
    scores=Part(f"{__name__}:AmountScores"),
    metrics=Part(f"{__name__}:AmountMetrics"),
    report=Part("chordae.tasks.report:Report"),
)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(TASKS, "amount", Part(f"{__name__}:task"))


def guessed(frame, error):
    noise = np.random.default_rng(0).normal(size=len(frame))
    return frame.assign(y_years=frame["age"], guess_years=frame["age"] + error * noise)


def amounts(error, patients=200):
    return guessed(cohorts.predictions(patients).drop(columns=["y_disease", "p_disease"]), error)


def test_the_defaults_give_a_verdict_metrics_and_subgroups(tmp_path):
    frame = amounts(np.where(cohorts.predictions(200)["sex"] == "M", 10, 1))
    page = evaluate_table(table_of(frame, "rows"), tmp_path, by=["sex"], bootstrap=200)
    mae = mean_absolute_error(frame["y_years"], frame["guess_years"])
    found = pd.read_csv(tmp_path / "metrics.csv").set_index(["level", "metric"])
    assert found.loc[("all", "mae"), "lower"] < found.loc[("all", "mae"), "value"] == pytest.approx(mae)
    assert f"the MAE of the model for years is {mae:.3f} (95% interval" in page.verdict.summary
    assert "MAE is clearly higher in some subgroups: sex M" in " ".join(page.verdict.warnings)
    tables = {section.title: section.blocks[-1] for section in page.sections if section.blocks}
    assert tables["Performance"].header == ["", "n", "MAE", "Bias"]
    assert [row[0] for row in tables["Subgroups"].rows] == ["sex", "F", "M"]


def test_few_patients_get_no_bootstrap_interval(tmp_path):
    evaluate_table(table_of(amounts(1, patients=12), "rows"), tmp_path, bootstrap=20)
    assert pd.read_csv(tmp_path / "metrics.csv")[["lower", "upper"]].isna().all(axis=None)


def test_the_lower_error_is_ahead(tmp_path):
    a, b = (Source(table_of(amounts(error), name)) for name, error in (("near", 1), ("far", 5)))
    assert "near is ahead of far for years" in compare_tables(a, b, tmp_path, bootstrap=200).verdict.summary


@pytest.mark.parametrize("change", [{"p_years": 0.5}, {"y_other": 1}], ids=["two kinds", "none"])
def test_a_label_needs_the_predictions_of_one_task(tmp_path, change):
    with pytest.raises(InputError, match=r"needs the predictions of one kind.*guess_<label>"):
        evaluate_table(table_of(amounts(1).assign(**change), "rows"), tmp_path)


def test_a_study_of_two_kinds_has_the_sections_and_tracked_metrics_of_both(tmp_path, monkeypatch):
    def formula(sample, rates):
        return rates.mean(-np.log(np.where(sample.y, sample.score, 1 - sample.score)))

    added = Metric("log_loss", "Log loss", LOWER, formula)
    monkeypatch.setattr(binary_metrics, "METRICS", (*binary_metrics.METRICS, added))
    record = cohorts.study(by=["sex"], bootstrap=50)
    frame = guessed(record.predictions, 3)
    tracked = write_study_report(replace(record, predictions=frame), tmp_path)
    test = frame.query("variant == 'main' and split == 'test'")
    assert tracked["test_disease_log_loss"] == pytest.approx(log_loss(test["y_disease"], test["p_disease"]))
    assert tracked["test_years_mae"] == pytest.approx(mean_absolute_error(test["age"], test["guess_years"]))
    assert "subgroup/sex/F/test_years_mae" in tracked
    html = (tmp_path / "report.html").read_text()
    assert all(words in html for words in ("Discrimination", "Log loss", "MAE", "Subgroups for years"))
    assert set(pd.read_csv(tmp_path / "comparison.csv")["label"]) == {"disease", "years"}
