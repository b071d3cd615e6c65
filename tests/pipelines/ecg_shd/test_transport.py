import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from chordae.cli.commands import import_, transport
from chordae.core.errors import InputError
from chordae.evaluation.calibration_offset import InterceptDecomposition, calibration_intercept
from chordae.evaluation.delong import NormalEstimate
from chordae.evaluation.recalibration import Prior
from chordae.model.saved import load_model
from chordae.operations.transport.recalibration import recalibrated
from chordae.tasks.binary.operating_point import OperatingPoint
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tracking.lookup import download_model
from chordae_pipelines.ecg_shd import pipeline
from chordae_pipelines.ecg_shd.synthetic.cohort import synthesise
from pipelines.ecg_shd.files import ADULT, REFERENCE, microvolts, write_wfdb


@pytest.fixture(scope="module")
def transported(checkpoint, tmp_path_factory):
    """The released network, on a synthetic MIMIC with two labels, beside a table of source predictions."""
    folder = tmp_path_factory.mktemp("transport")
    synthesise(folder / "mimic", patients=60)
    for name in ("dvc.yaml", "params.yaml"):
        (folder / name).touch()
    text = pipeline.definitions["mimic-iv"].read_text()
    (folder / "two.yaml").write_text(text.partition("  lvwt_gte_13:")[0])
    source = {
        "patient_id": range(60),
        "y_shd": [0, 1] * 30,
        "p_shd": np.linspace(0.2, 0.8, 60),
        "sex": "male",
    }
    pd.DataFrame(source).to_csv(folder / "source.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for _ in range(2):
            import_(checkpoint, "ecg-shd", "mini")
        options = {"definitions": folder / "two.yaml", "source": folder / "source.csv", "bootstrap": 50}
        transport(
            "mini@champion",
            folder / "mimic",
            folder / "out",
            "mimic-iv",
            register="prior_shift",
            **options,
        )
        yield folder / "out"


def figure(out, **keys):
    metrics = pd.read_csv(out / "metrics.csv")
    keys = {"split": "target", "label": "shd", "calibration": "none", "subgroup": "all"} | keys
    return metrics[(metrics[list(keys)] == pd.Series(keys)).all(axis=1)]["value"].item()


def test_the_figures_are_those_of_the_predictions(transported):
    rows = pd.read_csv(transported / "predictions.csv")
    y, raw = rows["y_shd"], rows["p_shd"]
    assert figure(transported, metric="auroc") == pytest.approx(roc_auc_score(y, raw))
    shifted = expit(logit(raw) + logit(REFERENCE["training_prevalence"][-1]))
    assert figure(transported, metric="cil", calibration="prior_shift") == pytest.approx(
        y.mean() - shifted.mean()
    )
    assert abs(figure(transported, metric="cil", calibration="platt")) < 0.05
    assert figure(transported, metric="mean_predicted", split="source") == pytest.approx(0.5)
    analyses = pd.read_csv(transported / "sensitivity.csv").query("metric == 'auroc' and label == 'shd'")
    near, window = rows[rows["days_to_echo"] <= 30], analyses.set_index("name").loc["Within 30 days"]
    assert window["n"] == len(near) < len(rows)
    assert window["value"] == pytest.approx(roc_auc_score(near["y_shd"], near["p_shd"]))


def test_the_fill_rule_changes_the_scores(transported):
    analyses = (
        pd.read_csv(transported / "sensitivity.csv").set_index(["analysis", "label", "metric"]).sort_index()
    )
    state = load_model(download_model("mini/1")).ensemble.network.members[0].network.state_dict()
    constants = REFERENCE["tabular"]
    change = constants["median_after_scaling"][2] + constants["mean"][2] / constants["scale"][2]
    raw = pd.read_csv(transported / "predictions.csv")["p_lvef_lte_45"]
    expected = expit(logit(raw) + change * state["output.weight"][0, 256 + 3].item()).mean()
    found = analyses.loc[("Model input", "lvef_lte_45", "mean_predicted"), "value"]
    assert np.ravel(found) == pytest.approx([expected], rel=1e-4)


def test_every_ecg_is_accounted_for_and_the_report_names_no_one(transported):
    flow, rows = pd.read_csv(transported / "flow.csv"), pd.read_csv(transported / "predictions.csv")
    assert (flow["recordings"].iloc[0], flow["recordings"].iloc[-1], len(rows)) == (61, 49, 49)
    assert len(pd.read_csv(transported / "exclusions.csv")) == 2
    page = re.sub(r"base64,[^\"]*", "", (transported / "report.html").read_text())
    assert "bridged in 1 of the recordings" in page
    assert "ynthetic" in page
    assert "--split" not in page
    assert not any(str(name) in page for name in (*rows["patient_id"], *rows["exam_id"], transported.parent))


def test_importing_twice_is_one_version_and_recalibrating_moves_no_alias(transported):
    assert not load_model(download_model("mini@champion")).calibrators
    shift = load_model(download_model("mini/2")).calibrators["aortic_stenosis"]
    assert shift.risk(0.5) == pytest.approx(REFERENCE["training_prevalence"][2])


def test_a_recalibration_starts_from_raw_scores_and_keeps_every_call():
    rng = np.random.default_rng(0)
    raw = expit(rng.normal(size=4000))
    frame = pd.DataFrame({"patient_id": np.arange(4000).astype(str), "p_a": raw})
    target = Predictions.of(frame.assign(y_a=rng.random(4000) < expit(-1 + 2 * logit(raw))))
    before = OperatingPoint(intercept=-3, slope=0.5, threshold=0.4, sensitivity=0.9)
    plan = EvaluationOptions(frozen={"a": before}, priors={"a": Prior(0.1)})
    shifted, fitted = (
        recalibrated(method, target.targets, target, plan)["a"] for method in ("prior_shift", "platt")
    )
    assert shifted.risk(0.5) == pytest.approx(0.1)
    assert (fitted.intercept, fitted.slope) == pytest.approx((-1, 2), abs=0.15)
    assert (shifted.decide(raw) == before.decide(raw)).all()
    assert (fitted.decide(raw) == before.decide(raw)).all()


def test_the_calibration_intercept_is_that_of_statsmodels():
    rng = np.random.default_rng(0)
    log_odds, patient = np.repeat(rng.normal(size=200), 2), np.repeat(np.arange(200), 2)
    y = np.repeat(rng.random(200) < expit(log_odds[::2] - 1), 2).astype(float)
    glm = sm.GLM(y, np.ones(400), sm.families.Binomial(), offset=log_odds)
    theirs = glm.fit(cov_type="cluster", cov_kwds={"groups": patient, "use_correction": False})
    ours = calibration_intercept(y, log_odds, patient)
    assert (ours.value, ours.standard_error) == pytest.approx((theirs.params[0], theirs.bse[0]), rel=1e-5)


@pytest.mark.parametrize(
    ("target", "source", "owner"),
    [
        (-2, NormalEstimate(-1.9, 0.05), "the model"),
        (-2, NormalEstimate(-2.6, 0.05), "the model"),
        (-2, NormalEstimate(-1.6, 0.05), "mostly the model"),
        (-2, NormalEstimate(-1, 0.05), "both the model and the new site"),
        (-2, NormalEstimate(0.1, 0.05), "the new site"),
        (-2, NormalEstimate(-1, 0.8), "unsettled"),
        (-2, None, "unsettled"),
        (0.15, NormalEstimate(0.1, 0.05), "no clear offset"),
    ],
)
def test_whose_miscalibration_it_is(target, source, owner):
    assert InterceptDecomposition(NormalEstimate(target, 0.05), source).owner == owner


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({}, "no column is one of the model's labels"),
        ({"label": ["shd=absent"]}, "absent"),
        ({"label": ["sdh=sick"]}, "'sdh'"),
        ({"label": ["shd=sick"], "split": "test"}, "split"),
        ({"label": ["shd=sick"], "by": ["path"]}, "a meaning of its own"),
        ({"label": ["shd=sick"], "prior": ["shd=2"]}, "between 0 and 1"),
        ({"label": ["shd=sick"], "register": "platt"}, "give --name"),
    ],
)
def test_bad_options_write_nothing(released_folder, tmp_path, options, fault):
    write_wfdb(tmp_path / "a", microvolts())
    pd.DataFrame([{"patient_id": 1, "path": "a", "sick": 1} | ADULT]).to_csv(tmp_path / "m.csv", index=False)
    with pytest.raises(InputError, match=fault):
        transport(str(released_folder), tmp_path / "m.csv", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
