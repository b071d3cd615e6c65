"""A report says what would otherwise flatter a model, and gives each figure one interval."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from chordae.core.errors import InputError
from chordae.evaluation.concordance import matched_auroc
from chordae.evaluation.estimate import Estimate
from chordae.evaluation.small_sample import auroc_score
from chordae.study.loading import parse_study
from chordae.study.reports.overfitting import overfitting_warnings
from chordae.study.reports.sections import verdict
from chordae.study.reports.study import write_study_report
from chordae.study.workspace.presets import preset_params
from chordae.tasks import evaluation as analysis
from chordae.tasks.binary.report.screening_target import target_verdict
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae_pipelines.lung_mil import pipeline
from evaluation import cohorts


def warnings_for(frame, **options):
    return " ".join(
        verdict(analysis.evaluate(Predictions.of(frame), EvaluationOptions(bootstrap=20, **options))).warnings
    )


def lung_study(**evaluate):
    params = preset_params(pipeline, "small", "manifest")
    params["data"]["labels"] = ["disease"]
    params["evaluate"].update(evaluate)
    return parse_study("lungs", params)


def words_of(folder):
    return html.unescape(re.sub(r"<[^>]+>", "", (folder / "report.html").read_text()))


def test_calls_that_do_not_beat_the_majority_class_are_said():
    binary = cohorts.predictions(200, prevalence=0.2)
    accuracy = ((binary["p_disease"] >= 0.05) == binary["y_disease"]).mean()
    expected = f"majority class: {accuracy:.3f} against 0.800 for disease"
    assert expected in warnings_for(binary, thresholds={"disease": 0.05})
    assert "majority" not in warnings_for(cohorts.predictions(200, auroc=0.95), thresholds={"disease": 0.5})
    classes = cohorts.class_predictions(300)
    assert "majority" not in warnings_for(classes)
    assert "against 0.900 for dx" in warnings_for(
        classes.assign(y_dx=classes["y_dx"].where(classes.index < 45, "ASD"))
    )


@pytest.mark.parametrize(
    ("aurocs", "losses", "expected"),
    [
        ([0.6, 0.85, 0.8, 0.78, 0.7], [0.5] * 5, "development AUROC is 0.700, against 0.850 at epoch 2"),
        ([0.8] * 5, [0.4, 0.5, 0.7, 0.9, 1.2], "held-out loss is 1.200, against 0.400 at epoch 1"),
        ([0.6, 0.7, 0.8, 0.9, 0.8], [0.7, 0.6, 0.5, 0.3, 0.5], None),
        ([0.99, 1, 1, 0.99, 0.98], [0.01, 0.02, 0.03, 0.03, 0.04], None),
    ],
    ids=["ranking fell", "loss rose", "one epoch's wobble", "too little to matter"],
)
def test_an_epoch_far_past_its_best_is_said(aurocs, losses, expected):
    curves = pd.DataFrame({"epoch": range(1, 6), "development_auroc": aurocs, "held_out_loss": losses})
    found = list(overfitting_warnings("main", curves.to_dict("records"), {"development_auroc": "AUROC"}))
    assert [expected in each for each in found] == [True] * bool(expected)


def test_a_model_that_is_solved_at_once_has_no_best_epoch():
    assert not list(
        overfitting_warnings(
            "clinical", [{"epoch": 1, "development_auroc": 0.8}], {"development_auroc": "AUROC"}
        )
    )


@pytest.mark.parametrize("patients", [14, 200])
@pytest.mark.parametrize("repeats", [1, 3])
def test_matching_on_nothing_gives_the_aurocs_own_interval(patients, repeats):
    frame = cohorts.predictions(patients, repeats=repeats)
    scored = (
        frame["y_disease"].to_numpy(bool),
        frame["p_disease"].to_numpy(),
        frame["patient_id"].factorize()[0],
    )
    matched, _ = matched_auroc(*scored, np.zeros(len(frame), int))
    assert vars(matched) == pytest.approx(vars(auroc_score(*scored)))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The device varies in development alone."""
    record, out = cohorts.study(300, 150, by=[]), tmp_path_factory.mktemp("study")
    facts = record.acquisition[["device"]].copy()
    facts.iloc[:150] = "probe 1"
    targets = lung_study(targets={"disease": "who-tuberculosis"}).evaluate.targets
    return write_study_report(replace(record, acquisition=facts, screening_targets=targets), out), out


def test_the_aurocs_and_their_difference_each_have_one_interval(written):
    tracked, out = written
    words, difference = words_of(out), pd.read_csv(out / "comparison.csv")["difference"][0]
    figures = (
        f"{tracked['test_auroc']:.3f}",
        f"{tracked['variant/baseline/test_auroc']:.3f}",
        f"+{difference:.3f}",
    )
    for figure in figures:
        assert len(set(re.findall(re.escape(figure) + r" \((\S+ to \S+)\)", words))) == 1
    audit = pd.read_csv(out / "shortcuts.csv").set_index(["split", "fact", "metric"]).sort_index()
    assert audit.loc[
        ("test", "device", "auroc_matched"), ["value", "lower", "upper"]
    ].tolist() == pytest.approx([tracked[f"test_auroc{end}"] for end in ("", "_lower", "_upper")])


def test_the_who_target_is_shown_where_a_study_asks_for_it(written):
    assert "Against the WHO’s tuberculosis target: disease" in words_of(written[1])
    assert "60% specificity at 90% sensitivity" in words_of(written[1])


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        ({"tb": "who-tuberculosis"}, "'tb' is not among data.labels"),
        ({"disease": "who"}, "write who-tuberculosis"),
    ],
)
def test_a_mistaken_target_is_refused_before_training(targets, cause):
    with pytest.raises(InputError, match=cause):
        lung_study(targets=targets)


@pytest.mark.parametrize(
    ("figures", "expected"),
    [((0.8, 0.6, 0.9), "met"), ((0.793, 0.268, 0.923), "above, not resolved"), ((0.3, 0.1, 0.59), "missed")],
)
def test_a_target_is_met_only_by_the_whole_interval(figures, expected):
    assert target_verdict(Estimate(*figures), 0.6) == expected
