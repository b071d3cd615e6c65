import base64
import csv
import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from chordae.cli.commands import evaluate
from chordae.core.errors import InputError
from chordae.report import formatting
from chordae.report.blocks import Chart, Paragraph, Section, Table
from chordae.study.reports.sections import verdict
from chordae.study.reports.study import write_study_report
from chordae.tasks import evaluation as analysis
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from evaluation import cohorts

HOSTILE = ["<script>alert(1)</script>", "=1+1", "$\\frac{$ 心\x07", "../.."]


def charts(html):
    return [
        base64.b64decode(data).decode() for data in re.findall(r"data:image/svg\+xml;base64,([^\"]+)", html)
    ]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    extra = Section(
        "<b>Extra</b>",
        [
            Paragraph("<i>text</i>"),
            Table(["<u>"], [["<s>"]]),
            Chart(lambda figure: figure.add_subplot(), '"><p>'),
        ],
    )
    record, out = cohorts.study(sections=[extra], by=["sex", "site"]), tmp_path_factory.mktemp("study")
    frame = record.predictions.assign(site=np.tile(HOSTILE, 200))
    record = replace(record, predictions=frame, covariates=["age", "site"])
    tracked = write_study_report(record, out)
    return record, out, tracked, (out / "report.html").read_text()


def test_headline_metrics_are_those_of_the_registered_model(written):
    record, _, tracked, html = written
    test = record.predictions.query("variant == 'main' and split == 'test'")
    y, raw = test["y_disease"], test["p_disease"]
    assert tracked["test_auroc_lower"] < tracked["test_auroc"] == pytest.approx(roc_auc_score(y, raw))
    assert tracked["test_brier"] == pytest.approx(
        brier_score_loss(y, record.options.registered["disease"].risk(raw))
    )
    assert tracked["test_brier_raw"] == pytest.approx(brier_score_loss(y, raw))
    women = test["sex"] == "F"
    assert tracked["subgroup/sex/F/test_auroc"] == pytest.approx(roc_auc_score(y[women], raw[women]))
    assert f"AUROC of {tracked['test_auroc']:.3f}" in html


def test_tracked_names_are_safe_and_distinct(written):
    tracked = written[2]
    assert all(re.fullmatch(r"(\w[\w.-]*/)*[\w.-]+", name, re.ASCII) for name in tracked)
    assert all(map(math.isfinite, tracked.values()))
    assert sum(bool(re.fullmatch("subgroup/site/.*/test_auroc", name)) for name in tracked) == len(HOSTILE)


def test_a_study_fits_nothing_on_the_test_split_and_scores_no_fit_on_its_own_rows(written):
    metrics = pd.read_csv(written[1] / "metrics.csv")
    assert metrics.groupby("split")["calibration"].agg(set).to_dict() == {
        "test": {"none", "platt_development"},
        "development": {"none", "platt"},
    }
    assert set(metrics.query("metric == 'sensitivity'")["split"]) == {"test"}
    assert set(pd.read_csv(written[1] / "comparison.csv")["split"]) == {"test"}


def test_the_verdict_comes_first_with_its_warnings(written):
    opening, _ = written[3].split("<nav")
    for expected in ("Synthetic data.", "biased by selection", "Possible shortcut", "baseline"):
        assert expected in opening
    titles = re.findall(r"<h2><span>\d+</span> (.*)</h2>", written[3])
    assert [titles[0], *titles[-2:]] == ["Cohort", "Provenance", "Model card"]


def test_names_stay_text(written):
    _, out, _, html = written
    assert not re.search(r"<(script|b|i|u|s)>|\"><p>", html)
    assert "&lt;script&gt;alert(1)&lt;/script&gt;" in html
    for chart in charts(html):
        assert not [node for node in ElementTree.fromstring(chart).iter() if node.tag.endswith("script")]
    cells = {
        cell
        for path in out.glob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    }
    assert [cell for cell in cells if "=1+1" in cell] == ["'=1+1"]


def test_the_report_stands_alone_labels_every_chart_and_names_no_patient(written):
    _, out, _, html = written
    assert not re.search(r"""(src|href)="(?!data:|#)|url\(|@import""", html)
    assert len(charts(html)) > 4
    assert all("SYNTHETIC DATA" in chart for chart in charts(html))
    for text in [*charts(html), *(path.read_text() for path in out.iterdir())]:
        assert not re.search(r"(patient|exam)\d{5}", text)


def test_thirteen_test_patients_get_named_intervals_and_the_same_bytes_every_time(tmp_path):
    record = cohorts.study(63, 13, by=[], synthetic=False)
    for name in "ab":
        write_study_report(record, tmp_path / name)
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "ab")
    assert first == second
    html = first["report.html"].decode()
    assert "Newcombe score interval" in html
    assert "Synthetic data" not in html
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r'base64,[^"]+', "", html))


def test_a_rerun_removes_its_stale_tables_but_no_other_file_and_a_failure_changes_nothing(tmp_path):
    record = cohorts.study(63, 13, by=[])
    (tmp_path / "confusion.csv").write_text("the user's own")
    write_study_report(record, tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="'absent'"):
        write_study_report(replace(record, contrasts=[("main", "absent")]), tmp_path)
    assert before == {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    write_study_report(replace(record, contrasts=[]), tmp_path)
    assert before.keys() - {path.name for path in tmp_path.iterdir()} == {
        "comparison.csv",
        "comparison_notes.csv",
    }


def test_a_study_of_several_labels_and_of_classes(tmp_path):
    record, classes = cohorts.study(by=["sex"]), cohorts.class_predictions(400).filter(like="_dx")
    tracked = write_study_report(replace(record, predictions=record.predictions.join(classes)), tmp_path)
    aurocs = [tracked[f"test_{label}_auroc"] for label in ("disease", "dx_Normal", "dx_ASD", "dx_VSD")]
    assert tracked["test_macro_auroc"] == pytest.approx(np.mean(aurocs))
    assert 0 < tracked["subgroup/sex/F/test_dx_macro_f1"] < 1
    assert (
        pd.read_csv(tmp_path / "confusion.csv").query("variant == 'main' and split == 'test'")["n"].sum()
        == 100
    )
    assert pd.read_csv(tmp_path / "shortcuts.csv")["label"].nunique() == 4


def test_the_report_says_which_prior_training_saw(tmp_path):
    cohorts.predictions(60).to_csv(tmp_path / "table.csv", index=False)
    evaluate(str(tmp_path / "table.csv"), tmp_path, prior=["disease=0.1"], bootstrap=20)
    assert (
        "Q = 0.5 supposes that the model was trained with balanced class weights"
        in (tmp_path / "report.html").read_text()
    )


@pytest.mark.parametrize(
    "frame",
    [
        cohorts.predictions(1),
        cohorts.predictions(40).assign(y_disease=0, age=np.nan),
        cohorts.predictions(40).assign(p_disease=0.0, y_other=[1] + [np.nan] * 39, p_other=1.0),
        cohorts.predictions(40).assign(
            split=["test"] * 9 + ["val"] * 31, y_disease=[np.nan] * 9 + [0, 1] * 15 + [0]
        ),
        cohorts.class_predictions(40).replace("VSD", "ASD").assign(age=1),
    ],
    ids=["one row", "one class", "one score", "no test label", "absent class"],
)
def test_a_degenerate_table_gets_a_report_that_says_so(frame, tmp_path, capsys):
    frame.to_csv(tmp_path / "table.csv", index=False)
    evaluate(str(tmp_path / "table.csv"), tmp_path, by=["sex", "age"], bootstrap=20)
    assert "one class only, or no label" in capsys.readouterr().out.lower()


def warnings_for(frame, **options):
    return " ".join(
        verdict(
            analysis.evaluate(Predictions.of(frame), EvaluationOptions(bootstrap=200, **options))
        ).warnings
    )


def test_a_sound_model_has_no_warning():
    assert warnings_for(cohorts.predictions(1000), by=["sex"]) == ""


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"p_disease": lambda f: 1 - f["p_disease"]}, "worse than chance"),
        ({"p_disease": lambda f: f["p_disease"] ** 0.3}, "too high"),
        ({"p_disease": lambda f: f["p_disease"] / 3}, "too low"),
        (
            {"p_disease": lambda f: f["p_disease"].where(f["sex"] == "F", 0.3)},
            "lower in some subgroups: sex M",
        ),
        ({"split": lambda f: np.where(f.index % 2, "test", "train")}, "Leakage"),
        ({"split": lambda f: np.where(f.index == 0, "tset", "test")}, "'tset'"),
    ],
)
def test_warnings(change, expected):
    assert expected in warnings_for(cohorts.predictions(600, repeats=2).assign(**change), by=["sex"])


def test_a_development_auroc_below_chance_is_said():
    frame = cohorts.study().predictions.assign(p_disease=lambda f: 1 - f["p_disease"])
    rows = frame.query("variant == 'main' and split == 'development'")
    point = fit_operating_point(rows["y_disease"], rows["p_disease"], 0.9)
    assert "below chance" in warnings_for(frame, registered={"disease": point})


def test_a_narrow_interval_is_never_printed_with_zero_width():
    assert formatting.interval(0.00021, 0.00014, 0.00033) == "0.0002 (0.0001 to 0.0003)"
    assert formatting.interval(0.5, math.nan, math.nan) == "0.500"
