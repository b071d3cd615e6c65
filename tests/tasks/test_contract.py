"""What every task in `TASKS` must do, from its label to the gate. A new task is tested with no edit here."""

import shutil
from contextlib import chdir
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import chordae
from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import DEVELOPMENT, TEST
from chordae.core.files import write_json
from chordae.core.workspace import Workspace
from chordae.evaluation.gate_verdict import Verdict
from chordae.model.ensemble import Ensemble
from chordae.operations.gate.checks import run_checks, unmet_preconditions
from chordae.operations.gate.scoring import score_versions
from chordae.pipeline import find_pipeline
from chordae.recordings.reading import read_frames
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae.study.stages import ingest, predict, prepare, split, validate
from chordae.study.stages.prepare_outputs import load_prepared
from chordae.study.workspace.presets import SYNTHETIC, commented_yaml, name_columns, preset_params
from chordae.tables.reading import read_table
from chordae.tasks.labels import FileLabels, Labels
from chordae.tasks.manifest import examine_manifest, label_faults
from chordae.tasks.metrics import Metrics
from chordae.tasks.scores import Scores
from chordae.tasks.search_goal import search_goal
from chordae.tasks.task import TASKS
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from support.dicom_results import errors_in, files_of, results_in, write_source
from tasks.cohorts import COLUMNS, write_cohort

NAME = "study"


def label_study(kind, folder):
    table = read_table(write_cohort(folder, patients=90) / "manifest.csv")
    column = next(column for column in COLUMNS if Labels.for_kind(kind).recognises(table, column))
    params = preset_params(find_pipeline("motion-map"), "small", SYNTHETIC)
    name_columns(params, table, [f"{column}:{kind}"])
    params["data"]["covariates"], params["model"]["width"] = ["sex"], 8
    params["train"].update(learning_rate=0.02, epochs=15)
    return params


def file_study(folder):
    pipeline = find_pipeline("echo-seg")
    pipeline.synthesise.load()(folder, patients=32, seed=0)
    params = preset_params(pipeline, "small", SYNTHETIC)
    params["variants"], params["evaluate"]["contrasts"] = {}, []
    params["model"].update(network="u-net", pretraining="none", unet_widths=[8, 16, 32], frames=2)
    params["train"].update(epochs=6, patience=None)
    return params


@pytest.fixture(scope="module", params=TASKS)
def context(request, tmp_path_factory):
    """A study of this task, trained in this process, with the model of its first epoch beside the last."""
    workspace = Workspace(tmp_path_factory.mktemp(request.param))
    in_files, folder = issubclass(Labels.for_kind(request.param), FileLabels), workspace.data(NAME)
    params = file_study(folder) if in_files else label_study(request.param, folder)
    params["split"].update(test_share=0.4, folds=3)
    params["train"]["fold_models"] = 2
    commented_yaml().dump({NAME: params}, workspace.params)
    with chdir(workspace.root):
        context = Context(workspace, load_study(workspace.params, NAME))
        for stage in (ingest, validate, split, prepare):
            stage.run(context)
        write_json(context.results / "tune" / "trials.json", [])
        plan = plan_of(context)
        for name, weights in (("untrained", plan.start()[0].state_dict()), ("trained", trained(plan))):
            folds, study = [member.fold for member in plan.members], context.study
            ensemble = Ensemble.of(study.pipeline, study.recipe({}), plan.method.layout, folds, weights)
            ensemble.save(context.results / "train" / "main")
            predict.run(context)
            shutil.copytree(context.results / "model", workspace.root / name / "model")
            shutil.copy(context.results / "predictions" / "predictions.csv", workspace.root / name)
        yield context


def plan_of(context):
    recipe = context.study.recipe({})
    development = load_prepared(context, [recipe]).in_split(DEVELOPMENT).examinations(recipe)
    return TrainingPlan.of(context.study.pipeline.method.load(), recipe, development)


def trained(plan):
    *_, state = train_in_process(plan)
    assert np.isfinite(state.curves[-1][search_goal(plan.method.predicted).name]), "a search needs it"
    return state.weights


@pytest.fixture
def target(context):
    (target,) = context.study.data.targets
    return target


def headline(table, target, **columns):
    """The row of a table of results that holds the task's first metric."""
    wanted = {"metric": Metrics.of(target).headline.name, "split": TEST, **columns}
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)].iloc[0]


def test_a_bad_label_is_refused_with_its_row(context, target, tmp_path):
    labels, data = Labels.of(target), context.study.data
    rows = pd.read_csv(context.data / "manifest.csv", dtype=str)
    in_files = isinstance(labels, FileLabels)
    column = labels.path_column(read_table(context.data / "manifest.csv")) if in_files else target.name
    rows.loc[2, column] = "perhaps"
    rows.to_csv(tmp_path / "manifest.csv", index=False)
    table = read_table(tmp_path / "manifest.csv")
    if in_files:
        faults = label_faults(examine_manifest(table, context.data, data, []), data)[target.name]
        assert len(faults.dropna()) == 1
    else:
        with pytest.raises(chordae.InputError, match=rf"row 4\b.*{column}|{column}.*row 4\b"):
            examine_manifest(table, context.data, data, [])


def test_an_unknown_label_teaches_nothing(context):
    plan = plan_of(context)
    cohort, labels = plan.development.cohort, list(context.study.data.labels)
    if not labels:
        pytest.skip("an examination without its file of labels is never trained on")
    table = cohort.examinations.copy()
    table[labels] = table[labels].mask(np.ones((len(table), len(labels)), bool))
    blind = replace(plan.development, cohort=replace(cohort, examinations=table))
    cases = np.tile(np.arange(4), (len(plan.members), 1))
    network, _ = plan.start()
    loss = network(plan.method.inputs(blind)(cases)).loss
    loss.sum().backward()
    assert not loss.any()
    assert not any(torch.any(each.grad) for each in network.parameters() if each.grad is not None)


def test_its_predictions_are_evaluated_and_reported(context, target, tmp_path):
    result = chordae.evaluate("trained/predictions.csv", by="sex", bootstrap=200, out=tmp_path / "report")
    figure = headline(result.metrics, target, subgroup="all")
    assert figure["lower"] <= figure["value"] <= figure["upper"]
    assert "sex" in set(result.metrics["subgroup"])
    page = (tmp_path / "report" / "report.html").read_text()
    assert Metrics.of(target).headline.title.casefold() in page.casefold()
    assert any(f"{figure['value']:.{digits}f}" in page for digits in (2, 3))


def test_training_improves_its_first_metric_in_a_paired_comparison(context, target):
    def gain(other):
        table = chordae.compare("trained/predictions.csv", f"{other}/predictions.csv", bootstrap=200)
        return Metrics.of(target).headline.direction * headline(table.comparison, target)["difference"]

    assert gain("trained") == 0
    assert gain("untrained") > 0


def test_the_saved_model_gives_the_studys_figure_at_another_site(context, target, tmp_path):
    tested = pd.read_csv("trained/predictions.csv").query("split == @TEST")["patient_id"]
    rows = pd.read_csv(context.data / "manifest.csv").query("patient_id in @tested")
    rows.to_csv(manifest := context.data / "tested.csv", index=False)
    assert set(chordae.load("trained/model").predict(manifest, log=False)["patient_id"]) == set(tested)
    in_study = chordae.evaluate("trained/predictions.csv", bootstrap=100).metrics
    elsewhere = chordae.transport(
        "trained/model", data=manifest, bootstrap=100, out=tmp_path / "site"
    ).metrics
    assert headline(elsewhere, target, split="target", subgroup="all")["value"] == pytest.approx(
        headline(in_study, target, subgroup="all")["value"], abs=1e-4
    )
    assert chordae.drift("trained/model", data=manifest, out=tmp_path / "drift").details["alarms"] == []


@pytest.mark.slow
def test_its_results_leave_as_dicom(context, target, tmp_path):
    first = pd.read_csv(context.data / "manifest.csv")["path"][0]
    source = write_source(tmp_path / "cine.dcm", read_frames(context.data / first), PatientID="P")
    row = chordae.predict("trained/model", source, dicom=tmp_path / "dicom", log=False).iloc[0]
    (report,) = files_of(tmp_path / "dicom", "SR")
    reported = {value for values in results_in(report).values() for value in values.values()}
    assert reported
    assert reported >= set(row.filter(Scores.of(target).score_columns))
    assert errors_in(*(tmp_path / "dicom").iterdir()) == []


@pytest.mark.parametrize(("challenger", "is_worse"), [("trained", False), ("untrained", True)])
def test_the_gate_refuses_a_worse_model_and_no_equal_one(context, challenger, is_worse):
    cohort, root = Cohort.load(context.results / "prepare"), context.workspace.root
    test = cohort.where(cohort.examinations["split"] == TEST)
    evidence = score_versions(context, test, root / challenger / "model", {"it": root / "trained" / "model"})

    def repeated(model):
        """Under other names, since so few patients would be refused a look."""
        copies = [model.rows.assign(patient_id=model.rows["patient_id"] + f"-{copy}") for copy in range(10)]
        return replace(model, rows=pd.concat(copies, ignore_index=True))

    champion = {"it": repeated(evidence.comparators["it"])}
    evidence = replace(evidence, challenger=repeated(evidence.challenger), comparators=champion, groups={})
    assert list(unmet_preconditions(evidence)) == []
    compared = [check for check in run_checks(evidence, 0.025) if check.name.endswith("against it")]
    assert compared
    assert (Verdict.REFUSED in {check.verdict for check in compared}) == is_worse
