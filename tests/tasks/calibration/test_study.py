"""One study of three members, whose report, table, `predict` and reference must tell of the same model."""

import json
from contextlib import chdir
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from chordae.cli.commands import evaluate as evaluate_command
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.files import write_json
from chordae.core.workspace import Workspace
from chordae.model.ensemble import Ensemble
from chordae.model.file_scoring import score_files
from chordae.model.saved import load_model
from chordae.operations.gate.scoring import score_versions
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae.study.stages import evaluate, ingest, predict, prepare, split
from chordae.study.stages.prepare_outputs import load_prepared
from chordae.study.workspace.presets import SYNTHETIC, commented_yaml, preset_params
from chordae.tables.reading import read_table
from chordae.tasks.drift_reference import load_reference
from chordae.tasks.gate import Gate
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.echo_hmil import pipeline

NAME, CLASSES = "echo", ["Normal", "VSD", "ASD", "PDA"]
FIGURE = ["label", "metric"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Its context and what `predict` said. Training is in this process, after a search of twenty trials."""
    workspace = Workspace(tmp_path_factory.mktemp("study"))
    pipeline.synthesise.load()(workspace.data(NAME), patients=44, seed=0)
    params = preset_params(pipeline, "small", SYNTHETIC) | {"search": {}, "variants": {}}
    params["prepare"].update(size=32, frames=2)
    params["model"].update(frames=2, clips=2)
    params["train"].update(epochs=2, fold_models=None, patience=None, learning_rate=0.003)
    params["split"].update(folds=3, test_share=0.3)
    params["evaluate"] = {"bootstrap": 100}
    commented_yaml().dump({NAME: params}, workspace.params)
    with chdir(workspace.root):
        context = Context(workspace, load_study(workspace.params, NAME))
        for stage in (ingest, split, prepare):
            stage.run(context)
        recipe = context.study.recipe({})
        development = load_prepared(context, [recipe]).in_split(DEVELOPMENT).examinations(recipe)
        problem = TrainingPlan.of(pipeline.method.load(), recipe, development)
        *_, trained = train_in_process(problem)
        ensemble = Ensemble.of(pipeline, recipe, problem.method.layout, [0, 1, 2], trained.weights)
        problem.conclude(ensemble.network)
        ensemble.save(context.results / "train" / "main")
        write_json(context.results / "train" / "main" / "curves.json", trained.curves)
        best = trained.curves[-1]["development_auroc"]
        with context.output("tune") as out:
            write_json(out / "chosen.json", {})
            write_json(
                out / "trials.json",
                [{"curves": [{"development_auroc": best - 0.005 * place}]} for place in range(20)],
            )
        said = predict.run(context)
        with patch.object(evaluate, "_provenance", return_value={}):  # it would cite DVC, which has not run
            evaluate.run(context)
        yield context, said


@pytest.fixture(scope="module")
def table(study):
    return pd.read_csv(study[0].results / "predictions" / "predictions.csv", index_col="exam_id")


@pytest.fixture(scope="module")
def given(study, table):
    """What users get for the test patients, from their files."""
    context, _ = study
    manifest = read_table(context.data / "manifest.csv")
    tested = manifest.text("patient_id").isin(table["patient_id"][table["split"] == "test"])
    manifest = type(manifest)(manifest.path, manifest.frame[tested])
    return score_files(load_model(context.results / "model"), manifest, context.data).predictions


def figures(folder, calibration):
    metrics = pd.read_csv(folder / "metrics.csv")
    metrics = metrics[metrics["split"].isin(["test", "all"]) & (metrics["subgroup"] == "all")]
    own = metrics[metrics["calibration"].isin(["none", calibration])]
    own = own.assign(raw=own["calibration"] == "none")
    return own.set_index([*FIGURE, "raw"])["value"].sort_index()


def test_the_report_its_table_and_predict_give_the_same_figures(study, given, tmp_path):
    results = study[0].results
    reported = figures(results / "report", "platt_development")
    assert {("abnormal", "brier", False), ("diagnosis_VSD", "brier", False)} <= set(reported.index)
    evaluate_command(str(results / "predictions" / "predictions.csv"), tmp_path / "table", bootstrap=20)
    pd.testing.assert_series_equal(figures(tmp_path / "table", "platt_development"), reported, atol=1e-6)
    given.to_csv(tmp_path / "scores.csv", index=False)
    evaluate_command(str(tmp_path / "scores.csv"), tmp_path / "scores", sensitivity=0.95, bootstrap=20)
    kept = reported.drop("calibration_slope", level="metric")  # it magnifies the rounding of weak scores
    pd.testing.assert_series_equal(figures(tmp_path / "scores", "registered")[kept.index], kept, atol=1e-4)


def test_only_development_rows_state_their_noise(table):
    assert ((table["noise_abnormal"] > 0) == (table["split"] == "development")).all()


def test_the_diagnosis_risks_are_the_product_of_the_two_heads_and_its_call_is_the_reports(given, table):
    risks = given[[f"p_diagnosis_{name}" for name in CLASSES]].to_numpy()
    lesion, subtypes = given[["p_abnormal"]].to_numpy(), given[[f"p_subtype_{name}" for name in CLASSES[1:]]]
    assert risks == pytest.approx(np.hstack([1 - lesion, lesion * subtypes.to_numpy()]))
    assert not np.allclose(given["p_subtype_VSD"], given["raw_subtype_VSD"], atol=1e-3)
    assert given["call_diagnosis"].tolist() == table["call_diagnosis"][given["exam_id"]].tolist()


def test_the_gate_sees_the_risks_and_calls_that_users_get(study, given):
    context, _ = study
    cohort = load_prepared(context, [context.study.recipe({})]).in_split("test").cohort
    challenger = score_versions(context, cohort, context.results / "model", {}).challenger
    outputs = {
        each.name: each for target in challenger.targets for each in Gate.of(target).outputs(challenger)
    }
    given = given.set_index("exam_id").loc[challenger.rows["exam_id"]]
    for name in CLASSES:
        assert outputs[f"diagnosis {name}"].risk == pytest.approx(given[f"p_diagnosis_{name}"], abs=1e-5)
        assert (outputs[f"diagnosis {name}"].called == (given["call_diagnosis"] == name)).all()


def test_the_reference_is_below_the_chosen_trials_auroc(study):
    results = study[0].results
    stated = load_reference(results / "model", "the model").outcomes["abnormal"]["auroc"]["value"]
    assert stated < json.loads((results / "metrics.json").read_text())["development_abnormal_auroc"] - 0.01


def test_the_terminal_and_the_report_say_that_its_cases_are_too_few(study):
    context, said = study
    assert "abnormal: too few cases" in said
    assert "abnormal: too few cases" in (context.results / "report" / "report.html").read_text()


def test_the_studys_table_says_that_it_holds_raw_scores(study):
    table = pd.read_csv(study[0].results / "predictions" / "predictions.csv")
    assert set(table["meaning_of_p"]) == {"raw score"}
